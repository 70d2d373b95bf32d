"""Examples for the glass refiner: a picture, rough windows, the glass, and where it is known."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ...files.labels import has_all_windows, label_of, read_label
from ...files.photo import CPU
from ...files.reading import read_photo
from ...imaging.colour import luminance, rgb
from ...imaging.filters import blur, dilate, erode
from ...imaging.noise import smooth_noise
from ...imaging.pixels import to_image, to_pixels
from ...imaging.resize import resize
from ...networks.segmenter import SceneClass
from ..data import jitter
from . import joinery, lookalikes, silhouettes
from .composites import SQUARE, Swatches, as_saved, chance, paint, plants, texture
from .silhouettes import SIDE, log_uniform
from .wall import FINE, Wall

_FITTINGS: dict[Callable[[Wall], None], float] = {
    partial(joinery.windows, curtain_wall=False): 42,
    partial(joinery.windows, curtain_wall=True): 12,
    joinery.glazed_floors: 23,
    lookalikes.garage: 6,
    lookalikes.door: 7,
    lookalikes.vent: 9,
    lookalikes.shutters: 6,
    lookalikes.parapet: 3,
    lookalikes.dish: 2,
    lambda _: None: 4,
}


def _shrunk(image: Image.Image) -> Tensor:
    return to_image(torch.from_numpy(np.array(image.reduce(FINE))).view(SIDE, SIDE, -1), CPU)


def rough_windows(openings: Tensor, size: float) -> Tensor:
    """Windows as a segmenter gives them: rounded, patchy, faint if small, with false alarms."""
    rough = blur(openings, log_uniform(1.5, 6))
    if size < 14:
        return rough * log_uniform(0.15, 1) * (0.4 * smooth_noise(SQUARE, 5)).exp()
    doubt = smooth_noise(SQUARE, random.randint(2, 8)) * random.uniform(0, 2)
    logits = random.uniform(5, 9) * (rough - 0.5) + doubt + random.uniform(-2.2, 1)
    rough = logits.sigmoid()
    if chance(0.4):  # Part of a window is all but missed.
        missed = (3 * smooth_noise(SQUARE, random.randint(2, 6)) - 1.5).sigmoid()
        rough = rough * (1 - random.uniform(0.8, 1) * missed)
    if chance(0.25):  # A false alarm, most likely beside a window.
        alarm = 2 * smooth_noise(SQUARE, random.randint(3, 6)) + 4 * blur(openings, 10) - 3.5
        rough = torch.maximum(rough, alarm.sigmoid() * random.uniform(0.5, 1))
    return rough


def drawn_facade(swatches: Swatches, things: Sequence[Tensor] = ()) -> list[Tensor]:
    wall = Wall()
    random.choices(list(_FITTINGS), list(_FITTINGS.values()))[0](wall)
    image, glass, openings = (_shrunk(layer) for layer in (wall.picture, wall.glass, wall.openings))
    stains = luminance(texture(swatches.walls))
    stained = image * (1 + log_uniform(0.03, 0.6) * (stains - stains.mean()))
    seen = texture(random.choice([swatches.walls, swatches.greens, swatches.skies]))
    mirrored = image.lerp(seen * random.uniform(0.2, 0.9), random.choice([0.1, 0.3, 0.6]))
    if chance(0.4):  # Trees or roofs, with edges as hard as any frame's.
        shapes = silhouettes.foliage() if chance(0.5) else silhouettes.building()[0]
        mirrored = mirrored * (1 + shapes * random.choice([-0.9, -0.7, -0.5, 0.6]))
    if chance(0.1):  # Ceiling lights that are on by day.
        spots = (smooth_noise(SQUARE, random.randint(15, 45)) - 2).mul(12).sigmoid()
        mirrored = mirrored.lerp(paint(0.8, 1) * rgb((1.0, 0.85, 0.65), spots), spots)
    image = stained.lerp(mirrored, glass)
    rough = rough_windows(openings, wall.size / FINE)
    if chance(0.3):  # A hard shadow, which darkens a wall without making it glass.
        shadow = blur(silhouettes.building()[0].flip(2), 0.7)
        image = image * (1 - shadow * (1 - 0.6 * glass) * random.uniform(0.2, 0.65))
    if chance(0.5):
        kind = random.random()
        if things and kind < 0.25:
            colour, cover = _placed(random.choice(things))
        elif kind < 0.62:
            colour, cover = plants(swatches)
        elif kind < 0.88:
            colour, cover = paint(0, 1).expand_as(image), silhouettes.thin_things()
        else:
            colour, cover = texture(swatches.walls), silhouettes.building()[0]
        image, glass = image.lerp(colour, cover), glass * (1 - cover)
        # A segmenter sees no window through a plant or a chair, though much of one may show.
        hidden = dilate(cover, random.randint(1, 5)) if chance(0.5) else cover
        rough = rough * (1 - blur(hidden, 5) * min(1, random.uniform(0.4, 1.4)))
    if chance(0.14):  # A tower's shaded side.
        image = image * random.uniform(0.15, 0.5) + paint(0, 0.1, 0.015)
    softness = log_uniform(0.3, 1.3)
    image = blur(image * (0.08 * smooth_noise(SQUARE, 3)).exp(), softness)
    glass = blur(glass, softness / 2)
    return [as_saved(jitter(image, 0.1)), rough.clamp(0, 1), glass, torch.ones_like(glass)]


def cut_outs(photos: Sequence[Path]) -> list[Tensor]:
    """The photos with people or cars labelled, as pixels [H, W, 4] that are opaque there."""
    things = []
    for photo in photos:
        if label := label_of(photo):
            is_thing = read_label(label)[0, 1, ..., None] == SceneClass.OBJECT
            if 0.04 < is_thing.float().mean() < 0.5:
                pixels = read_photo(photo).pixels
                things.append(
                    torch.cat(
                        [to_pixels(to_image(pixels, CPU), torch.uint8), 255 * is_thing.byte()], 2
                    )
                )
    return things


def _placed(thing: Tensor) -> tuple[Tensor, Tensor]:
    """A square of a cut-out round its top, where the heads are."""
    rows, columns = thing[..., 3].nonzero().unbind(1)
    at, side = random.randrange(1 + len(rows) // 4), min(random.randint(80, 260), *thing.shape[:2])
    top, left = (
        min(max(0, int(places[at]) - int(side * random.uniform(0.3, 0.8))), length - side)
        for places, length in zip((rows, columns), thing.shape, strict=False)
    )
    square = resize(to_image(thing[top : top + side, left : left + side], CPU), SQUARE)
    return square[:, :3], blur(erode(square[:, 3:], 1), 0.6)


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
    return [
        jitter(image, 0.1),
        rough_windows(boxes, 20),
        glass,
        torch.maximum(glass, erode(walls, 2)),
    ]
