"""Examples for the glass refiner, cut from traced houses."""

import random
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from ...files.labels import UNKNOWN, read_label
from ...files.photo import CPU
from ...files.reading import read_photo
from ...imaging.colour import luminance
from ...imaging.filters import blur
from ...imaging.pixels import to_image, to_pixels
from ...imaging.resize import resize, size_of
from ...stages.windows.glass import evened
from ..data import jitter
from ..drawn.composites import SQUARE, chance
from ..drawn.facades import rough_windows
from ..drawn.silhouettes import SIDE, log_uniform
from .photos import read_truth


@dataclass(frozen=True)
class TracedHouse:
    layers: Tensor  # uint8 [H, W, 7]: colour, rough windows, true ones, glass, and where known.
    places: Tensor  # [N, 2]: some pixels that are windows, or are taken for them.

    @classmethod
    def read(cls, photo: Path, belief: Tensor) -> TracedHouse:
        """`belief` is the segmenter's, whose true mistakes are what the refiner has to mend."""
        label = read_label(photo.with_suffix(".png"))[:, 2:]
        rough, windows = resize(evened(belief), size_of(label)), label == 1
        glass = read_truth(photo)[:, :1]
        masks = to_pixels(torch.cat([rough, windows, glass, label != UNKNOWN], 1), torch.uint8)
        interest = (rough + windows + 2 * (rough - glass).abs() + 0.01)[0, 0, ::8, ::8]
        chosen = torch.multinomial(interest.flatten(), 300, replacement=True)
        places = 8 * torch.stack(torch.unravel_index(chosen, interest.shape), 1)
        return cls(torch.cat([read_photo(photo).pixels, masks], 2), places)

    def example(self) -> list[Tensor]:
        side = round(SIDE * log_uniform(0.8, 2.3))
        top, left = (
            min(max(0, at - random.randint(side // 8, side * 7 // 8)), length - side)
            for at, length in zip(
                random.choice(self.places).tolist(), self.layers.shape, strict=False
            )
        )
        crop = resize(to_image(self.layers[top : top + side, left : left + side], CPU), SQUARE)
        image, rough, windows, glass, known = (crop.flip(3) if chance(0.5) else crop).split(
            [3, 1, 1, 1, 1], 1
        )
        if chance(0.15):
            rough = rough_windows(windows, 20)
        if chance(0.3):  # A small photo, enlarged.
            image = blur(image, log_uniform(0.5, 1.3))
        image = luminance(image).lerp(image, random.uniform(0.6, 1.5))
        # Editors lift shadows, or crush them until frame and glass are both black.
        black = random.gauss(0.01, 0.04)
        image = (image - black) / (1 - black) + torch.randn_like(glass) * log_uniform(0.001, 0.012)
        return [jitter(image, 0.14), rough.clamp(0, 1), glass, known]
