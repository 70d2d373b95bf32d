"""Glass towers drawn into real skies. They have the sky's colour, and no public set labels them."""

import math
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from ...files.labels import UNKNOWN, read_label
from ...files.reading import read_photo
from ...networks.segmenter import SceneClass
from .renders import save_labelled
from .silhouettes import log_uniform

_FINE = 3


def write_towers(folder: Path, labelled: Sequence[Path], count: int) -> list[Path]:
    """Up to `count` of the photos, with towers and labels, the same on every run."""
    written: list[Path] = []
    for number, source in enumerate(random.Random(0).sample(labelled, len(labelled))):
        if len(written) == count:
            break
        label = read_label(source.with_suffix(".png"))[0].permute(1, 2, 0).numpy()
        sky = np.where(label[..., :1] == UNKNOWN, 0, label[..., :1] / 254)
        if sky.mean() < 0.3 or min(sky.shape[:2]) < 320:
            continue
        written.append(folder / f"{number:05}-{source.stem}.jpg")
        if not written[-1].exists():
            random.seed(number)
            photo = read_photo(source).to_pillow().convert("RGB").resize(sky.shape[1::-1])
            save_labelled(*_with_towers(np.array(photo, float), sky, label), written[-1])
    return written


def _with_towers(
    photo: np.ndarray, sky: np.ndarray, label: np.ndarray
) -> tuple[Image.Image, Image.Image]:
    height, width = sky.shape[:2]
    # Each pixel of the canvas is a tower's coverage, and its brightness against the sky's.
    canvas = Image.new("LA", (width * _FINE, height * _FINE), (255, 0))
    zenith = np.array([random.uniform(0.3, 0.7) * width, -height * log_uniform(0.01, 8)]) * _FINE
    for _ in range(random.randint(1, 4)):
        _draw_tower(ImageDraw.Draw(canvas), np.array(canvas.size), zenith)
    shade, cover = (np.array(band.reduce(_FINE))[..., None] / 255 for band in canvas.split())
    tint = np.exp(np.array([-1, 0, 0.6]) * random.uniform(0, 0.8) * (1.05 - shade))
    glass = photo.clip(max=250) * shade * tint * random.uniform(0.97, 1.06)
    picture = photo + (glass - photo) * cover * sky
    label = label.copy()
    label[(cover * sky)[..., 0] > 0.5] = (0, SceneClass.BUILDING, UNKNOWN)
    return Image.fromarray(picture.clip(0, 255).round().astype(np.uint8)), Image.fromarray(label)


def _draw_tower(pen: ImageDraw.ImageDraw, size: np.ndarray, zenith: np.ndarray) -> None:
    """Two faces that taper toward the `zenith`, from a foot outside the frame."""
    corner = np.array([random.uniform(0.05, 0.95), random.uniform(0.03, 0.5)]) * size
    downward = corner - zenith
    foot = 1 + 1.5 * size.max() / math.hypot(*downward)
    across = np.array([downward[1], -downward[0]]) / math.hypot(*downward)
    floors, columns = (int(log_uniform(*span)) for span in ((50, 400), (4, 30)))
    for side in (-1, 1):
        span = (side * across + random.uniform(0, 0.6) * downward / math.hypot(*downward)) * (
            size[0] * log_uniform(0.04, 0.2)
        )

        def at(along: float, down: float, span: np.ndarray = span) -> tuple[float, float]:
            x, y = zenith + (downward + along * span) * foot**down
            return x, y

        level, fade = 1 - log_uniform(0.03, 0.4), random.uniform(0, 0.8)
        lines = 1 - log_uniform(0.05, 0.6)
        for floor in range(floors):
            top, bottom = floor / floors, (floor + 1) / floors
            shade = 255 * level * (1 - fade * top)
            storey = [at(0, top), at(1, top), at(1, bottom), at(0, bottom)]
            pen.polygon(storey, (round(shade), 255))
            pen.line(storey[:2], (round(shade * lines), 255), 2)
            for along in np.linspace(0, 1, columns + 1)[1:-1]:
                pen.line([at(along, top), at(along, bottom)], (round(shade * lines**0.6), 255), 2)
