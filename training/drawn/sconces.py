"""A house's wall and porch lanterns, of which street photos have few."""

import random

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

from ...files.photo import CPU
from ...imaging.filters import blur
from ...imaging.pixels import to_image
from ...imaging.resize import size_of
from .silhouettes import log_uniform
from .wall import cuts, random_colour

_FINE = 4


def with_sconce(image: Tensor, x: float, y: float, radius: float) -> Tensor:
    """The picture with a lantern whose glass has that centre and half-width."""
    canvas = Image.new("RGBa", [side * _FINE for side in size_of(image)[::-1]])
    _draw(ImageDraw.Draw(canvas), x * _FINE, y * _FINE, radius * _FINE)
    drawn = to_image(torch.from_numpy(np.array(canvas.reduce(_FINE))), CPU)
    colour, cover = blur(drawn, log_uniform(0.3, 0.7)).split(3, 1)
    offset = [round(radius * random.uniform(*span)) for span in ((0, 1.5), (-1.5, 1.5))]
    shadow = blur(cover.roll(offset, (2, 3)), log_uniform(0.6, 2.5)) * random.uniform(0, 0.5)
    daylight = (2 * blur(image, 12).mean(1, keepdim=True)).clamp(0.3, 1)
    return torch.addcmul(image * (1 - shadow) * (1 - cover), colour, daylight)


def _draw(pen: ImageDraw.ImageDraw, x: float, y: float, radius: float) -> None:
    metal = (*random_colour(*random.choice([(0.02, 0.15), (0.02, 0.15), (0.1, 0.4)]), 0.1), 255)
    opacity = random.choice([random.uniform(0.1, 0.5), random.uniform(0.5, 1)])
    glass = tuple(round(opacity * part) for part in (*random_colour(0.25, 0.9, 0.04), 255))
    tall, foot = random.uniform(1, 1.9), random.choice([1, random.uniform(0.55, 1)])
    bar = max(2, round(radius * random.uniform(0.1, 0.22)))

    def at(*points: tuple[float, float]) -> list[tuple[float, float]]:
        return [(x + across * radius, y + down * radius) for across, down in points]

    eaves, peak = random.uniform(1.05, 1.5), -tall - random.uniform(0.3, 1.2)
    if random.random() < 0.3:  # On a chain.
        pen.line(at((0, peak), (0, peak - random.uniform(1, 4))), metal, bar)
    else:
        wall = random.uniform(-1.9, 1.9)
        plate = at((wall - 0.45, peak - 0.3), (wall + 0.45, random.uniform(-0.5, 1)))
        pen.rounded_rectangle(plate, 0.2 * radius, metal)
        pen.line(at((wall, peak + 0.3), (wall / 2, peak - 0.6), (0, peak)), metal, 2 * bar)
    pen.polygon(at((-1, -tall), (1, -tall), (foot, tall), (-foot, tall)), glass, metal, bar)
    if random.random() < 0.5:
        pen.ellipse(at((-0.25, -0.5), (0.25, 0.3)), (*random_colour(0.6, 0.95, 0.03), 255))
    for place, _ in cuts(-1, 1, random.randint(1, 3))[1:]:
        pen.line(at((place, -tall), (place * foot, tall)), metal, bar)
    crown = random.uniform(0.1, 0.6)
    pen.polygon(at((-eaves, -tall), (-crown, peak), (crown, peak), (eaves, -tall)), metal)
    pen.polygon(at((-foot, tall), (0, tall + random.uniform(0.1, 0.9)), (foot, tall)), metal)
