"""Plain drawn scenes with exact labels, so that the segmenter knows a render's sky as a photo's."""

import random
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from ...files.atomic import replacing
from ...networks.segmenter import SceneClass
from .silhouettes import log_uniform
from .wall import Colour, random_colour

_FINE = 2


def write_renders(folder: Path, count: int) -> list[Path]:
    """Photos with their labels beside them, the same on every run."""
    photos = [folder / f"{number:04}.jpg" for number in range(count)]
    for number, photo in enumerate(photos):
        if not photo.exists():
            random.seed(number)
            save_labelled(*_Render(np.random.default_rng(number)).finished(), photo)
    return photos


def save_labelled(picture: Image.Image, label: Image.Image, photo: Path) -> None:
    """The label goes first, so that a photo on disk has one."""
    for image, path, kind in ((label, photo.with_suffix(".png"), "PNG"), (picture, photo, "JPEG")):
        with replacing(path) as partial:
            image.save(partial, kind, quality=random.choice([85, 98]))


class _Render:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.width, self.height = (
            side * _FINE for side in random.choice([(448, 336), (480, 288), (320, 420)])
        )
        top = random.choice(
            [random_colour(0.6, 0.8, 0.08, -0.3), random_colour(0.88, 1.05, 0.01, -0.02)]
        )
        low = random.choice([top, random_colour(0.8, 1, 0.03, -0.08)])
        ramp = np.linspace(top, low, self.height).round().astype(np.uint8)
        self.picture = Image.fromarray(ramp[:, None].repeat(self.width, 1))
        self.label = Image.new("RGB", self.picture.size, (254, SceneClass.SKY, 0))
        horizon = self.height * min(1, random.uniform(0.55, 1.15))
        ground = random.choice(
            [random_colour(0.2, 0.75, 0.1, 0.05), (80, random.randint(100, 150), 60)]
        )
        self._box(0, horizon, self.width, self.height, ground, SceneClass.GROUND)
        for _ in range(random.choice([1, 1, 2, 5])):
            self._building(horizon + random.uniform(0, 0.1) * self.height)

    def _polygon(
        self, points: list[tuple[float, float]], colour: Colour, kind: int, window: int = 0
    ) -> None:
        ImageDraw.Draw(self.picture).polygon(points, colour)
        ImageDraw.Draw(self.label).polygon(points, (0, kind, window))

    def _box(
        self,
        left: float,
        top: float,
        right: float,
        bottom: float,
        colour: Colour,
        kind: int = SceneClass.BUILDING,
        window: int = 0,
    ) -> None:
        self._polygon(
            [(left, top), (right, top), (right, bottom), (left, bottom)], colour, kind, window
        )

    def _building(self, base: float) -> None:
        width = self.width * log_uniform(0.1, 0.9)
        left = random.uniform(-0.1 * width, self.width - 0.9 * width)
        right, top = left + width, base * random.uniform(0.12, 0.7)
        wall = random.choice(
            [random_colour(0.85, 0.97, 0.02, 0.02), random_colour(0.08, 0.75, 0.25, 0.1)]
        )
        self._box(left, top, right, base, wall)
        roof, eaves = random_colour(0.15, 0.5, 0.2, 0.1), 0.03 * width
        if random.random() < 0.4:
            ridge = (left + width / 2, top - width * random.uniform(0.1, 0.35))
            self._polygon(
                [(left - eaves, top), ridge, (right + eaves, top)], roof, SceneClass.BUILDING
            )
        elif random.random() < 0.4:
            self._box(left - eaves, top - eaves, right + eaves, top, roof)
        pitch = width / random.randint(2, 9)
        wide, tall, frame = (
            pitch * random.uniform(0.35, 0.75),
            pitch * random.uniform(0.5, 0.95),
            random.choice([0, 0.08]),
        )
        glass, bars = random_colour(0.08, 0.5, 0.1, -0.2), random.choice([0, 0, 0.04])
        for x in (
            np.arange(left + (pitch - wide) / 2, right - wide, pitch)
            if random.random() < 0.8
            else ()
        ):
            for y in np.arange(top + 0.3 * pitch, base - tall, 1.3 * pitch):
                self._box(x, y, x + wide, y + tall, (235, 235, 230), window=1)
                rim, bar = frame * wide, bars * wide
                for a, b in ((x + rim, x + wide / 2 - bar), (x + wide / 2 + bar, x + wide - rim)):
                    self._box(a, y + rim, b, y + tall - rim, glass, window=1)

    def finished(self) -> tuple[Image.Image, Image.Image]:
        picture = np.array(self.picture.reduce(_FINE))
        grain = self.rng.normal(0, random.choice([0, 0, 1, 3, 6]), (*picture.shape[:2], 1))
        noisy = Image.fromarray((picture + grain).clip(0, 255).round().astype(np.uint8))
        return noisy, self.label.resize(noisy.size, Image.Resampling.NEAREST)
