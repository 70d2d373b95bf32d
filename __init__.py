"""Gloaming turns a day photo of a building into a golden-hour, blue-hour or night photo.

This folder is both the Python package and a ComfyUI pack. Names load on first use, so importing
it is instant, and the nodes never import what only the files and the app need.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import load_look, load_weights, sky_mask, transfer
    from .errors import GloamingError
    from .looks.look import Look
    from .options import PRESETS
    from .photoreal.api import deep_photo, lift, match_regions, regularise
    from .photoreal.laplacian import MattingLaplacian
    from .pipeline import Settings

__all__ = [
    "PRESETS",
    "GloamingError",
    "Look",
    "MattingLaplacian",
    "Settings",
    "deep_photo",
    "lift",
    "load_look",
    "load_weights",
    "match_regions",
    "regularise",
    "sky_mask",
    "transfer",
]
__version__ = "0.10.0"

WEB_DIRECTORY = "web"

_HOMES = {
    "load_look": "api",
    "load_weights": "api",
    "sky_mask": "api",
    "transfer": "api",
    "deep_photo": "photoreal.api",
    "lift": "photoreal.api",
    "match_regions": "photoreal.api",
    "regularise": "photoreal.api",
    "MattingLaplacian": "photoreal.laplacian",
    "GloamingError": "errors",
    "Look": "looks.look",
    "PRESETS": "options",
    "Settings": "pipeline",
    "NODE_CLASS_MAPPINGS": "nodes",
    "NODE_DISPLAY_NAME_MAPPINGS": "nodes",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
