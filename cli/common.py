"""From arguments to the library's values."""

import os
import shlex
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from torch import Tensor

from .. import __version__
from ..api import resolve_look, resolve_sky
from ..errors import GloamingError
from ..files.reading import read_mask
from ..looks.look import Look
from ..models import Device, Models
from ..options import BRANCHES, VGG
from ..pipeline import Settings

_FILES = ("look", "sky", "sky_mask", "window_mask", "reference_mask")
_RENDERING = (*_FILES, "time", "invert_mask", "hour", *(field.name for field in fields(Settings)))
_WEIGHTS = ("weights", *BRANCHES, VGG, "reverse")


def models_of(arguments: Namespace, device: Device = None) -> Models:
    own = {name: getattr(arguments, name, None) for name in (*BRANCHES, VGG)}
    reverse = getattr(arguments, "reverse", False)
    return Models.from_folder(arguments.weights, device or arguments.device, reverse, **own)


def mask_of(path: Path | None, invert: bool = False) -> Tensor | None:
    return None if path is None else read_mask(path, invert)


def masks_of(arguments: Namespace) -> tuple[Tensor | None, Tensor | None]:
    return mask_of(arguments.sky_mask, arguments.invert_mask), mask_of(arguments.window_mask)


def look_of(arguments: Namespace, models: Models) -> Look:
    mask = mask_of(arguments.reference_mask, arguments.invert_mask)
    return resolve_look(arguments.look, models, arguments.time, mask)


def given_for(arguments: Namespace, settings: type) -> dict[str, Any]:
    """The options that were given, of those named as a dataclass's fields."""
    values = {field.name: getattr(arguments, field.name, None) for field in fields(settings)}
    return {name: value for name, value in values.items() if value is not None}


def settings_of(arguments: Namespace) -> Settings:
    given = given_for(arguments, Settings)
    given["sky"] = resolve_sky(arguments.sky)
    return Settings(**given)


def recipe_of(
    arguments: Namespace, inputs: Sequence[str] = ("PHOTO",), names: Iterable[str] = _RENDERING
) -> str:
    """The command that repeats a result. Files go by name alone, as paths can be private."""
    words = ["gloaming", arguments.command, *inputs, "-o", "RESULT"]
    for name in dict.fromkeys([*names, *_WEIGHTS]):
        value = getattr(arguments, name, None)
        if value is not None and value is not False and value != "auto":
            values = [] if value is True else value if isinstance(value, list) else [value]
            words += ["--" + name.replace("_", "-"), *(Path(str(one)).name for one in values)]
    return f"{shlex.join(words)}  # version {__version__}"


class Inputs:
    """The files that a command reads, under whatever name or link."""

    def __init__(self, arguments: Namespace, photos: Iterable[Path]) -> None:
        others = [getattr(arguments, name, None) for name in (*_FILES, *BRANCHES, "mix")]
        paths = [*photos, *(path for path in others if path)]
        self.identities = {self._identity(path) for path in paths if os.path.isfile(path)}
        self.overwrite = arguments.overwrite

    @staticmethod
    def _identity(path: Path) -> tuple[int, int]:
        status = os.stat(path)
        return status.st_dev, status.st_ino

    def protect(self, output: Path) -> None:
        if output.exists() and self._identity(output) in self.identities:
            raise GloamingError(f"{output} is an input, and is never replaced. Choose another -o.")

    def require_free(self, output: Path) -> None:
        self.protect(output)
        if output.exists() and not self.overwrite:
            raise GloamingError(f"{output} exists. Add --overwrite to replace it.")
