"""The one exception that users are meant to see."""

from collections.abc import Collection, Mapping
from typing import Any


class GloamingError(ValueError):
    """A fault that the user can mend. Its message names the cause and the remedy."""


def require_range(what: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:  # NaN fails too.
        raise GloamingError(f"{what} must be from {least:g} to {most:g}, not {value!r}.")


def require_limits(values: Mapping[str, Any], limits: Mapping[str, tuple[float, float]]) -> None:
    """Each value that has `limits`, unless it is None."""
    for name, (least, most) in limits.items():
        if values[name] is not None:
            require_range(name.replace("_", " ").capitalize(), values[name], least, most)


def require_choice(what: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise GloamingError(f"{what} must be one of {', '.join(choices)}, not {value!r}.")
