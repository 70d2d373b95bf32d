"""A clad wall in perspective, to draw windows and their lookalikes on."""

import random
from itertools import pairwise

from PIL import Image, ImageDraw

from .silhouettes import SIDE, log_uniform

FINE = 2
CANVAS = SIDE * FINE

type Colour = tuple[int, ...]
type Box = tuple[float, float, float, float]  # Left, top, right and bottom, on the wall.


def random_colour(low: float, high: float, tint: float, warmth: float = 0.0) -> Colour:
    level, lean = random.uniform(low, high), random.gauss(warmth, tint)
    shares = (1 + lean, 1 + random.gauss(0, tint / 3), 1 - lean)
    return tuple(int(255 * min(1, max(0, level * share))) for share in shares)


def shade(colour: Colour, gain: float) -> Colour:
    return tuple(min(255, int(value * gain)) for value in colour)


def inset(box: Box, by: float) -> Box:
    return box[0] + by, box[1] + by, box[2] - by, box[3] - by


def cuts(start: float, end: float, parts: int) -> list[tuple[float, float]]:
    return list(pairwise(start + (end - start) * n / parts for n in range(parts + 1)))


class Wall:
    """`picture` is what is seen, `glass` its true panes, and `openings` what a segmenter marks."""

    def __init__(self) -> None:
        self.paint = random.choices(
            [
                random_colour(0.45, 1, 0.08, 0.06),
                random_colour(0.08, 0.6, 0.2, 0.12),
                random_colour(0.3, 0.8, 0.35),
                random_colour(0.02, 0.12, 0.1),
            ],
            [5, 3, 1, 1],
        )[0]
        self.picture = Image.new("RGB", (CANVAS, CANVAS), self.paint)
        self.glass, self.openings = (Image.new("L", (CANVAS, CANVAS)) for _ in range(2))
        self._pens = [ImageDraw.Draw(self.picture, "RGBA")]
        self._pens += [ImageDraw.Draw(mask) for mask in (self.glass, self.openings)]
        self._shear = (
            random.gauss(0, random.choice([0.03, 0.03, 0.3, 0.5])),
            random.gauss(0, random.choice([0.02, 0.02, 0.25])),
        )
        self._taper = random.gauss(0, 0.0005)
        self.size = FINE * log_uniform(4, 220)  # Of a window.
        self._clad()

    def _corners(self, box: Box) -> list[tuple[float, float]]:
        left, top, right, bottom = (min(max(edge, -CANVAS), CANVAS) for edge in box)
        corners = []
        for x, y in ((left, top), (right, top), (right, bottom), (left, bottom)):
            near = 1 / (1 + self._taper * x)
            across, down = x + self._shear[1] * y, y + self._shear[0] * x
            corners.append((CANVAS / 2 + across * near, CANVAS / 2 + down * near))
        return corners

    def fill(self, box: Box, colour: Colour, glass: bool = False) -> None:
        if box[2] > box[0] and box[3] > box[1]:
            corners = self._corners(box)
            self._pens[0].polygon(corners, colour)
            self._pens[1].polygon(corners, 255 * glass)

    def veil(self, box: Box, colour: Colour, opacity: float) -> None:
        """A shadow or a clear balustrade: what is behind it stays what it is."""
        self._pens[0].polygon(self._corners(box), (*colour, int(255 * opacity)))

    def mark(self, box: Box) -> None:
        """As an opening."""
        self._pens[2].polygon(self._corners(box), 255)

    def oval(self, box: Box, colour: Colour) -> None:
        across, down = zip(*self._corners(box), strict=True)
        self._pens[0].ellipse((min(across), min(down), max(across), max(down)), colour)

    def stripes(self, box: Box, pitch: float, colour: Colour, glass: bool = False) -> None:
        for top, _ in cuts(box[1], box[3], max(1, int((box[3] - box[1]) / pitch))):
            self.fill((box[0], top, box[2], top + pitch * 0.2), colour, glass)

    def _clad(self) -> None:
        """Siding, or shingles and stones, whose dark gaps are no windows."""
        kind, pitch = random.random(), FINE * log_uniform(3, 14)
        if kind < 0.25:
            self.stripes(
                (-CANVAS, -CANVAS, CANVAS, CANVAS),
                pitch,
                shade(self.paint, random.uniform(0.4, 0.9)),
            )
        elif kind < 0.5:
            spread = random.uniform(0.08, 0.35)
            for _ in range(min(700, int(0.6 * (CANVAS / pitch) ** 2))):
                left, top = (
                    random.uniform(-0.7, 0.6) * CANVAS,
                    random.randint(-int(0.7 * CANVAS / pitch), int(0.7 * CANVAS / pitch)) * pitch,
                )
                tile = (left, top, left + pitch * random.uniform(0.8, 3), top + pitch)
                self.fill(tile, shade(self.paint, random.lognormvariate(0, spread)))
