"""Examples for the glass refiner: a picture, rough windows, the glass, and where it is known."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..files.labels import has_all_windows, read_label
from ..files.photo import CPU
from ..files.reading import read_photo
from ..imaging.colour import luminance
from ..imaging.filters import blur, erode
from ..imaging.noise import smooth_noise
from ..imaging.pixels import to_image
from ..imaging.resize import resize
from . import silhouettes
from .composites import SQUARE, Swatches, as_saved, chance, paint, plants, texture
from .data import jitter
from .joinery import FINE, Wall
from .silhouettes import SIDE, log_uniform


def _shrunk(image: Image.Image) -> Tensor:
    return to_image(torch.from_numpy(np.array(image.reduce(FINE))).view(SIDE, SIDE, -1), CPU)


def _rough(openings: Tensor, size: float) -> Tensor:
    """Windows as a segmenter gives them: rounded, patchy, faint if small, with false alarms."""
    rough = blur(openings, log_uniform(1.5, 6))
    if size < 14:
        return rough * log_uniform(0.15, 1) * (0.4 * smooth_noise(SQUARE, 5)).exp()
    doubt = smooth_noise(SQUARE, random.randint(2, 8)) * random.uniform(0, 2)
    logits = random.uniform(5, 9) * (rough - 0.5) + doubt + random.uniform(-2.2, 1)
    return logits.sigmoid()


def drawn_facade(swatches: Swatches) -> list[Tensor]:
    wall = Wall()
    image, glass, openings = (_shrunk(layer) for layer in (wall.picture, wall.glass, wall.openings))
    stains = luminance(texture(swatches.walls))
    stained = image * (1 + log_uniform(0.03, 0.6) * (stains - stains.mean()))
    seen = texture(random.choice([swatches.walls, swatches.greens, swatches.skies]))
    mirrored = image.lerp(seen * random.uniform(0.2, 0.9), random.choice([0.1, 0.3, 0.6]))
    if chance(0.4):  # Trees or roofs, with edges as hard as any frame's.
        shapes = silhouettes.foliage() if chance(0.5) else silhouettes.building()[0]
        mirrored = mirrored * (1 + shapes * random.choice([-0.9, -0.7, -0.5, 0.6]))
    image = stained.lerp(mirrored, glass)
    rough = _rough(openings, wall.size / FINE)
    if chance(0.15):
        rough = torch.maximum(rough, (1.3 * smooth_noise(SQUARE, 5) - 2).sigmoid() * 0.7)
    if chance(0.3):  # A hard shadow, which darkens a wall without making it glass.
        shadow = blur(silhouettes.building()[0].flip(2), 0.7)
        image = image * (1 - shadow * (1 - 0.6 * glass) * random.uniform(0.2, 0.65))
    if chance(0.4):
        kind = random.random()
        if kind < 0.4:
            colour, cover = plants(swatches)
        elif kind < 0.75:
            colour, cover = paint(0, 1).expand_as(image), silhouettes.thin_things()
        else:
            colour, cover = texture(swatches.walls), silhouettes.building()[0]
        image, glass = image.lerp(colour, cover), glass * (1 - cover)
        rough = rough * (1 - blur(cover, 5) * random.uniform(0.75, 1))
    softness = log_uniform(0.3, 1.3)
    image = blur(image * (0.08 * smooth_noise(SQUARE, 3)).exp(), softness)
    glass = blur(glass, softness / 2)
    return [as_saved(jitter(image, 0.1)), rough.clamp(0, 1), glass, torch.ones_like(glass)]


def labelled_facades(photos: Sequence[Path]) -> list[tuple[Tensor, Tensor]]:
    """The pixels and window labels of the photos whose windows are labelled throughout."""
    labelled = ((photo, photo.with_suffix(".png")) for photo in filter(has_all_windows, photos))
    return [(read_photo(photo).pixels, read_label(label)[0, 2]) for photo, label in labelled]


def real_facade(pixels: Tensor, windows: Tensor) -> list[Tensor]:
    """Labels are boxes with the frames in, so only their darker half is known to be glass."""
    side = min(random.randint(48, SIDE), *windows.shape)
    top, left = (random.randint(0, length - side) for length in windows.shape)
    crop = (slice(top, top + side), slice(left, left + side))
    image = resize(to_image(pixels[crop], CPU), SQUARE)
    boxes, walls = (resize((windows[crop] == n).float()[None, None], SQUARE) for n in (1, 0))
    core = erode(boxes, 3) > 0.9
    light = luminance(image)
    usual = blur(light * core, 6) / blur(core.float(), 6).clamp_min(1e-3)
    glass = (core & (light < usual)).float()
    return [jitter(image, 0.1), _rough(boxes, 20), glass, torch.maximum(glass, erode(walls, 2))]
