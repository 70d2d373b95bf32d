"""The look itself: mixing, saving and loading."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch
from torch import Tensor

from ..errors import GloamingError, require_range
from ..files.tensors import read_tensors, write_tensors
from ..networks.chen import STYLE_LENGTH
from ..options import TIMES

SKY_GRID = (8, 4)
TONE_BANDS = (0.0, 0.4, 0.75, 0.95, 1.0)  # Quantiles of the foreground's luminance.
MOST_SKY_PIXELS = 200_000
SUFFIX = ".safetensors"
_STYLE = "style."

# Each field's shape, least and greatest value.
_FIELDS: dict[str, tuple[tuple[int, ...], float, float]] = {
    "time": ((3,), 0, 1),
    "ambient": ((3,), 0.05, 4),
    "key": ((3,), 0.05, 4),
    "tones": ((4,), 0.001, 1),
    "windows": ((3,), 0, 2),
    "sky": ((3, *SKY_GRID), 0, 1),
    "cloud_colour": ((3,), -3, 3),
    "cloud_grain": ((1,), 0, 2),
}


@dataclass(frozen=True, eq=False)
class Look:
    """What a time of day does to any scene. Its tensors live on the CPU."""

    time: Tensor  # Weights of golden hour, blue hour and night.
    ambient: Tensor  # The colour of the sky's light, at luminance 1.
    key: Tensor  # The colour of the low sun or of the lamps, at luminance 1.
    tones: Tensor  # The foreground's mean luminance in each of TONE_BANDS.
    windows: Tensor  # Their amount of light, share lit and warmth.
    sky: Tensor  # Colours from the top of the picture down to the horizon.
    cloud_colour: Tensor  # What a typical cloud adds to the sky's log colour.
    cloud_grain: Tensor  # The fine share of the clouds' contrast.
    sky_photo: Tensor | None = None  # A reference's sky as uint8 RGBA; A is where it was seen.
    referenced: float = 0.0  # The share that comes from references, and not from presets.
    styles: Mapping[str, Tensor] = field(default_factory=dict)  # For Chen et al.'s networks.

    @property
    def time_of_day(self) -> str:
        return TIMES[int(self.time.argmax())]

    @property
    def exposure(self) -> float:
        """The foreground's mean luminance."""
        return float(self.tones @ torch.tensor(TONE_BANDS).diff())

    def mix(self, other: Look, amount: float = 0.5) -> Look:
        """This look at 0, `other` at 1."""
        require_range("The amount of the second look", amount, 0, 1)
        mixed = {name: getattr(self, name).lerp(getattr(other, name), amount) for name in _FIELDS}
        # Two real skies would show through each other, so each fades out by halfway.
        photo = (self if amount < 0.5 else other).sky_photo
        if photo is not None:
            photo = torch.cat([photo[:3], (photo[3:] * abs(1.0 - 2 * amount)).byte()])
        shares = (self.referenced * (1 - amount), other.referenced * amount)
        styled = [look.styles for look, share in zip((self, other), shares, strict=True) if share]
        first, last = (styled[0], styled[-1]) if styled else ({}, {})
        styles = {
            k: v.lerp(last[k], shares[1] / sum(shares)) for k, v in first.items() if k in last
        }
        return replace(self, **mixed, sky_photo=photo, referenced=sum(shares), styles=styles)

    def save(self, path: str | os.PathLike[str]) -> None:
        tensors = {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}
        tensors["referenced"] = torch.tensor([self.referenced], dtype=torch.float32)
        tensors |= {_STYLE + key: code for key, code in self.styles.items()}
        write_tensors(Path(path), "look", tensors)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Look:
        remedy = "Save the look again, with `gloaming look`."
        tensors = read_tensors(Path(path), "look", remedy)
        photo = tensors.get("sky_photo")
        faults = [name for name, form in _FIELDS.items() if not _is_valid(tensors.get(name), *form)]
        if not faults and abs(float(tensors["time"].sum()) - 1) > 1e-3:
            faults.append("time")
        if photo is not None and not _is_sky_photo(photo):
            faults.append("sky_photo")
        referenced = tensors.get("referenced", torch.ones(1))
        if not _is_valid(referenced, (1,), 0, 1):
            faults.append("referenced")
        styles = {n.removeprefix(_STYLE): t for n, t in tensors.items() if n.startswith(_STYLE)}
        if not all(_is_valid(code, (STYLE_LENGTH,), -250, 250) for code in styles.values()):
            faults.append("style")
        if faults:
            raise GloamingError(f"The look {path} is damaged: its {faults[0]} is wrong. {remedy}")
        light = {name: tensors[name] for name in _FIELDS}
        return cls(**light, sky_photo=photo, referenced=float(referenced), styles=styles)


def _is_valid(value: Tensor | None, shape: tuple[int, ...], least: float, most: float) -> bool:
    if value is None or value.shape != shape or value.dtype != torch.float32:
        return False
    return bool(((value >= least - 1e-4) & (value <= most + 1e-4)).all())


def _is_sky_photo(photo: Tensor) -> bool:
    fits = photo.ndim == 3 and len(photo) == 4 and 0 < photo[0].numel() <= 2 * MOST_SKY_PIXELS
    return fits and photo.dtype == torch.uint8


def time_weights(time: str) -> Tensor:
    return torch.eye(len(TIMES))[TIMES.index(time)]


def light_colour(warmth: float, green: float) -> Tensor:
    """The colour of luminance 1 with log(R/B) = `warmth` and log(G / sqrt(RB)) = `green`."""
    colour = torch.tensor([warmth / 2, green, -warmth / 2]).exp()
    return colour / (colour @ torch.tensor([0.299, 0.587, 0.114]))
