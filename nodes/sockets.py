"""The nodes' inputs, each described once, with its tooltip and limits."""

from collections.abc import Sequence
from typing import Any

from ..options import LIMITS, PRESETS

type Socket = tuple[str | list[str], dict[str, Any]]

MODELS, LOOK, SCENE = "GLOAMING_MODELS", "GLOAMING_LOOK", "GLOAMING_SCENE"


def link(kind: str, tooltip: str) -> Socket:
    return kind, {"tooltip": tooltip}


def number(default: float, least: float, most: float, tooltip: str) -> Socket:
    limits = {"default": float(default), "min": least, "max": most, "step": 0.01}
    return "FLOAT", {**limits, "tooltip": tooltip}


def whole(default: int, least: float, most: float, tooltip: str) -> Socket:
    return "INT", {"default": default, "min": least, "max": most, "tooltip": tooltip}


def choice(options: Sequence[str], tooltip: str, default: str | None = None) -> Socket:
    chosen = {"default": default or options[0]} if options else {}
    return list(options), {**chosen, "tooltip": tooltip}


def switch(tooltip: str, default: bool = False) -> Socket:
    return "BOOLEAN", {"default": default, "tooltip": tooltip}


def seed(tooltip: str) -> Socket:
    kind, options = whole(0, 0, 2**64 - 1, tooltip)
    # The frontend would otherwise draw a new seed after each run, for this node alone.
    return kind, {**options, "control_after_generate": False}


photo = link("IMAGE", "The day photo, at any size.")
look = link(LOOK, "The light and sky to give the photo.")
scene = link(SCENE, "The photo, from Segment.")
models = link(MODELS, "Your own weights, from Load Weights. The shipped ones are the default.")
preset = choice(PRESETS, "A shipped look.", "blue")
strength = number(1, *LIMITS["strength"], "0 gives the photo's exact pixels, 1 the whole change.")
own_sky_mask = link("MASK", "Your own matte, white for sky. An all-black mask counts as none.")
windows = number(
    1, *LIMITS["windows"], "Light in the windows, against the look's own. 0 adds none."
)
