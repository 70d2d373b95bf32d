"""The shipped looks. They are numbers alone, and come from no photo."""

import torch
import torch.nn.functional as F
from PIL import ImageColor

from ..errors import require_choice
from ..options import PRESETS
from .look import SKY_GRID, TONE_BANDS, Look, light_colour, time_weights

# By time: each tone band against the exposure, then the windows' amount, share lit and warmth.
_TONES = {
    "golden": (0.36, 1.0, 1.85, 2.6),
    "blue": (0.4, 0.95, 1.8, 3.0),
    "night": (0.3, 0.85, 2.1, 4.0),
}
_WINDOWS = {"golden": (1.1, 0.0, 0.75), "blue": (1.15, 0.8, 0.75), "night": (1.15, 0.82, 0.7)}


def _designed(
    time: str,
    exposure: float,
    ambient: tuple[float, float],
    key: tuple[float, float],
    toward_sun: str,
    away: str,
    clouds: tuple[float, float, float],
    grain: float = 0.25,
) -> Look:
    """`toward_sun` and `away` are the sky's two sides, as colours from the top to the horizon."""
    sides = [
        [ImageColor.getrgb(f"#{stop}") for stop in side.split()] for side in (away, toward_sun)
    ]
    stops = torch.tensor(sides).permute(2, 1, 0)[None] / 255
    tones = torch.tensor(_TONES[time])
    return Look(
        time=time_weights(time),
        ambient=light_colour(*ambient),
        key=light_colour(*key),
        tones=tones * exposure / (tones @ torch.tensor(TONE_BANDS).diff()),
        windows=torch.tensor(_WINDOWS[time]),
        sky=F.interpolate(stops, SKY_GRID, mode="bilinear", align_corners=True)[0],
        cloud_colour=torch.tensor(clouds),
        cloud_grain=torch.tensor([grain]),
    )


# fmt: off
_LOOKS = {
    "golden": _designed(
        "golden", 0.32, (0.08, -0.06), (1.02, 0.07),
        "737f96 af9a94 ebad7d ffb95b ffcd65", "596886 898292 c69583 ee9d6c f8a359",
        (0.14, 0.08, 0.0)),
    "golden-amber": _designed(
        "golden", 0.33, (0.45, 0.0), (1.0, 0.1),
        "a87c56 d89c58 f6b455 ffc85c ffdf8a", "6e5a50 9c7452 c88a4c e59a48 efa648",
        (0.09, 0.09, 0.05), 0.2),
    "golden-rose": _designed(
        "golden", 0.30, (0.08, -0.13), (0.8, -0.04),
        "66608a 9e7694 d88888 f4966e ffb46e", "4c507c 76668c ac788c d48482 e89274",
        (0.115, 0.06, 0.015), 0.3),
    "blue": _designed(
        "blue", 0.22, (-0.85, -0.02), (0.8, 0.11),
        "143076 1f4496 3a60ae 747ab2 d69e90", "0e2566 163884 264e9c 4664aa 787aa8",
        (0.15, 0.07, 0.03)),
    "blue-cobalt": _designed(
        "blue", 0.22, (-0.72, 0.03), (0.65, 0.07),
        "082666 0e3a88 1856aa 3078c4 6aa4d4", "061c54 0a2c74 104294 1c5cae 3878bc",
        (0.05, 0.045, 0.03), 0.2),
    "blue-violet": _designed(
        "blue", 0.25, (-0.42, -0.15), (0.72, 0.04),
        "262c6c 403f88 6a5698 a87098 e89890", "1c225c 2e3276 4a4686 725890 a06e92",
        (0.15, 0.07, 0.03), 0.3),
    "night": _designed(
        "night", 0.165, (-0.25, -0.01), (0.82, 0.11),
        "030408 05070b 08090f 0d0f15 1d1a1d", "020305 030508 05070d 080910 101015",
        (0.062, 0.057, 0.051), 0.2),
    "night-moonlit": _designed(
        "night", 0.14, (-0.60, 0.01), (0.25, 0.03),
        "101c2e 122238 142840 183048 203a50", "040912 060e1c 091526 0d1d30 14283a",
        (0.17, 0.16, 0.12), 0.35),
    "night-city": _designed(
        "night", 0.19, (0.15, -0.06), (0.95, 0.09),
        "0e0b12 191219 2a1b1e 452a22 6a3e24", "0a0910 120e16 1e151b 32201f 4c2e22",
        (0.14, 0.10, 0.05), 0.3),
}
# fmt: on


def preset(name: str) -> Look:
    require_choice("The preset", name, PRESETS)
    # A copy, so that no caller can change a preset for the next.
    return _LOOKS[name].mix(_LOOKS[name], 0)
