"""Real skies behind drawn skylines that are filled with real textures, as a camera saves them."""

import io
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ...errors import GloamingError
from ...files.labels import label_of, read_label
from ...files.photo import CPU
from ...files.reading import read_photo
from ...imaging.filters import blur, dilate, erode, fill
from ...imaging.noise import smooth_noise
from ...imaging.pixels import shrink, to_image, to_pixels
from ...imaging.resize import fit_area, resize
from ...networks.refiners import sure_sky
from ..data import jitter
from . import silhouettes
from .silhouettes import SIDE, log_uniform

SQUARE = (SIDE, SIDE)


@dataclass
class Swatches:
    """Squares cut from photos, each wholly sky or wholly not, as uint8."""

    skies: list[Tensor] = field(default_factory=list)
    walls: list[Tensor] = field(default_factory=list)
    greens: list[Tensor] = field(default_factory=list)

    @classmethod
    def cut_from(cls, photos: Sequence[Path]) -> Swatches:
        swatches = cls()
        for photo in photos:
            if label := label_of(photo):
                pixels = read_photo(photo).pixels
                size = fit_area(pixels.shape[:2], 270_000)
                image = to_pixels(shrink(pixels, size, CPU), torch.uint8)
                swatches._cut(image, read_label(label, size)[0, 0])
        if not (swatches.skies and swatches.walls):
            raise GloamingError("The matte needs photos with a sky mask NAME.png beside each.")
        swatches.greens = swatches.greens or swatches.walls
        return swatches

    def _cut(self, image: Tensor, sky: Tensor) -> None:
        margin = 10
        for _ in range(24):
            side = random.randint(56, SIDE) + 2 * margin
            top, left = (random.randint(0, max(0, length - side)) for length in sky.shape)
            around = (slice(top, top + side), slice(left, left + side))
            swatch = image[around][margin:-margin, margin:-margin]
            if sky[around].min() > 245:
                # Clear skies abound, but cloud edges are what must not be taken for things.
                cloudy = swatch[::4, ::4].float().diff(dim=1).abs().mean() > 2.5
                self.skies += [swatch] * (5 if cloudy else 1)
            elif sky[around].max() < 10:
                red, green, blue = swatch.short().unbind(2)
                leafy = ((green > blue + 8) & (green > red - 4)).float().mean() > 0.7
                (self.greens if leafy else self.walls).append(swatch)


def chance(share: float) -> bool:
    return random.random() < share


def texture(swatches: list[Tensor]) -> Tensor:
    return jitter(resize(to_image(random.choice(swatches), CPU), SQUARE), 0.12)


def paint(low: float, high: float, tint: float = 0.05) -> Tensor:
    return (random.uniform(low, high) + tint * torch.randn(1, 3, 1, 1)).clamp(0, 1)


def _sky(swatches: Swatches) -> Tensor:
    sky = texture(swatches.skies)
    return (
        (sky * random.uniform(1.1, 2) + random.uniform(0, 0.6)).clamp(0, 1) if chance(0.2) else sky
    )


def _building(swatches: Swatches, sky: Tensor) -> tuple[Tensor, Tensor]:
    opacity, trim, panes = silhouettes.building()
    if chance(0.08):
        opacity = torch.ones_like(opacity)
    colour = texture(swatches.walls)
    if chance(0.3):  # A pale, plain wall.
        colour = colour.lerp(paint(0.7, 1, 0.02), random.uniform(0.7, 0.97))
    if chance(0.25):  # Glass that mirrors the sky.
        mirrored = sky.flip(3) * random.uniform(0.6, 1.05)
        colour = colour.lerp(mirrored, panes * (1 - trim) * random.uniform(0.6, 1))
    if chance(0.15):  # A far or glassy tower, told from the sky by little but its texture.
        colour = colour.lerp(blur(sky, 12) * random.uniform(0.85, 1.02), random.uniform(0.6, 0.88))
    if chance(0.4):
        colour = colour.lerp(paint(0.05, 1.1, 0.03), trim * random.uniform(0.6, 1))
    return colour, opacity


def plants(swatches: Swatches) -> tuple[Tensor, Tensor]:
    colour = texture(swatches.greens) * random.uniform(0.3, 1.4)
    if chance(0.25):  # Bark, blossom or autumn.
        colour = colour.lerp(
            paint(0.1, 0.7, 0.1) * colour.new_tensor([[[1.2]], [[0.9]], [[0.8]]]), 0.7
        )
    return (colour * (0.2 * smooth_noise(SQUARE, 40)).exp()).clamp(0, 1), silhouettes.foliage()


def _rough(sky: Tensor, leafy: bool) -> Tensor:
    """The matte as a segmenter gives it: soft, a few pixels off, and blind to gaps in trees."""
    soft = blur(sky, log_uniform(3, 14) if leafy else log_uniform(1.2, 5))
    wander = torch.cat([smooth_noise(SQUARE, random.randint(2, 7)) for _ in range(2)], 1)
    grid = F.affine_grid(torch.eye(2, 3)[None], [1, 1, SIDE, SIDE], align_corners=False)
    grid = grid + wander.permute(0, 2, 3, 1) * log_uniform(0.5, 7) * 2 / SIDE
    soft = F.grid_sample(soft, grid, padding_mode="border", align_corners=False)
    level = random.uniform(0.35, 0.85 if leafy else 0.65)
    rough = blur(((soft - level) * random.uniform(14, 30)).sigmoid(), log_uniform(0.7, 5))
    if chance(0.2):  # A patch of doubt.
        rough = rough.lerp(torch.tensor(0.5), 0.8 * (2 * smooth_noise(SQUARE, 3) - 2).sigmoid())
    return rough


def as_saved(image: Tensor) -> Tensor:
    if chance(0.4):
        image = image + random.uniform(0, 0.9) * (image - blur(image, random.uniform(0.7, 1.5)))
    image = image + torch.randn_like(image) * log_uniform(0.001, 0.015)
    if chance(0.3):
        return image.clamp(0, 1)
    file = io.BytesIO()
    picture = Image.fromarray(to_pixels(image, torch.uint8).numpy())
    picture.save(file, "JPEG", quality=random.randint(65, 97))
    return to_image(torch.from_numpy(np.array(Image.open(file))), CPU)


def composite(swatches: Swatches) -> list[Tensor]:
    """The refiner's four inputs, then the true matte."""
    sky = _sky(swatches)
    image, matte = sky, torch.ones(1, 1, *SQUARE)
    seen, leaves = matte, 1 - matte
    turns, softness = random.choice([0, 0, 0, 1, 2, 3]), log_uniform(0.25, 1.0)
    for kind, share in (("building", 0.6), ("foliage", 0.5), ("thin", 0.4)):
        if not chance(share):
            continue
        if kind == "building":
            colour, opacity = _building(swatches, sky)
        elif kind == "foliage":
            colour, opacity = plants(swatches)
        else:
            colour = sky * paint(0, 0.55) if chance(0.85) else paint(0.8, 1, 0.02).expand_as(sky)
            opacity = silhouettes.thin_things()
        if chance(0.2):  # Haze and flare are colour, not transparency.
            colour = colour.lerp(blur(sky, 12), random.uniform(0, 0.5))
        colour, opacity = colour.rot90(turns, (2, 3)), blur(opacity.rot90(turns, (2, 3)), softness)
        image, matte = image.lerp(colour, opacity), matte * (1 - opacity)
        if kind != "thin" or chance(0.3):
            seen = seen * (1 - opacity)
        if kind == "foliage":
            leaves = opacity
    image = as_saved(image)
    rough = _rough(seen, leafy=bool(leaves.any()))
    foliage = blur(erode(dilate(leaves, 6), 5), 4) * (1 - rough) * random.uniform(0.5, 1)
    # Far from open sky, its colour is only a guess.
    guess = jitter(blur(sky, 20), 0.05)
    small = (SIDE // 4, SIDE // 4)
    sure = resize(sure_sky(rough, random.randint(2, 6)), small)
    old_sky = fill(resize(image, small), sure) if sure.mean() > 0.02 else guess
    return [image, resize(old_sky, SQUARE), rough, foliage, matte]
