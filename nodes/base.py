"""What every node has in common."""

from collections.abc import Callable
from typing import Any, ClassVar

import torch

from ..errors import require_choice, require_range
from .sockets import Socket


class Node:
    """A ComfyUI node, declared by its sockets. Its docstring is its description and help page."""

    TITLE: ClassVar[str]
    REQUIRED: ClassVar[dict[str, Socket]] = {}
    OPTIONAL: ClassVar[dict[str, Socket]] = {}
    OUTPUTS: ClassVar[dict[str, tuple[str, str]]] = {}  # Each name's type and tooltip.

    CATEGORY = "Gloaming"
    FUNCTION = "execute"
    DESCRIPTION: ClassVar[str]
    RETURN_NAMES: ClassVar[tuple[str, ...]]
    RETURN_TYPES: ClassVar[tuple[str, ...]]
    OUTPUT_TOOLTIPS: ClassVar[tuple[str, ...]]

    run: Callable[..., tuple[Any, ...]]

    def __init_subclass__(cls) -> None:
        cls.DESCRIPTION = " ".join((cls.__doc__ or "").split())
        cls.RETURN_NAMES = tuple(cls.OUTPUTS)
        cls.RETURN_TYPES = tuple(kind for kind, _ in cls.OUTPUTS.values())
        cls.OUTPUT_TOOLTIPS = tuple(tooltip for _, tooltip in cls.OUTPUTS.values())

    @classmethod
    def INPUT_TYPES(cls) -> dict[str, dict[str, Socket]]:
        return {"required": cls.REQUIRED, "optional": cls.OPTIONAL}

    def execute(self, **inputs: Any) -> tuple[Any, ...]:
        """Run, with defaults and limits applied: a server checks neither links nor direct calls."""
        sockets = self.INPUT_TYPES()
        numbers = {name: s for name, s in sockets.get("optional", {}).items() if "min" in s[1]}
        for name, (kind, options) in (sockets["required"] | numbers).items():
            if "default" in options:
                inputs.setdefault(name, options["default"])
            if "min" in options:
                require_range(name, inputs[name], options["min"], options["max"])
            elif isinstance(kind, list):
                require_choice(name, inputs.get(name, ""), kind)
        with torch.no_grad():
            return self.run(**inputs)
