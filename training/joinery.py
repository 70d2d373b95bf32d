"""Drawing a wall of windows in perspective, or of things that only look like windows."""

import random
from itertools import pairwise, product

from PIL import Image, ImageDraw

from .silhouettes import SIDE, log_uniform

FINE = 2
CANVAS = SIDE * FINE

Colour = tuple[int, ...]
Box = tuple[float, float, float, float]  # Left, top, right and bottom, on the wall.


def random_colour(low: float, high: float, tint: float, warmth: float = 0.0) -> Colour:
    level, lean = random.uniform(low, high), random.gauss(warmth, tint)
    shares = (1 + lean, 1 + random.gauss(0, tint / 3), 1 - lean)
    return tuple(int(255 * min(1, max(0, level * share))) for share in shares)


def _shade(colour: Colour, gain: float) -> Colour:
    return tuple(min(255, int(value * gain)) for value in colour)


def _inset(box: Box, by: float) -> Box:
    return box[0] + by, box[1] + by, box[2] - by, box[3] - by


def _cuts(start: float, end: float, parts: int) -> list[tuple[float, float]]:
    return list(pairwise(start + (end - start) * n / parts for n in range(parts + 1)))


class Wall:
    """`picture` is what is seen, `glass` its true panes, and `openings` what a segmenter marks."""

    def __init__(self) -> None:
        self.paint = (
            random_colour(0.45, 1, 0.08, 0.06)
            if random.random() < 0.6
            else random_colour(0.08, 0.6, 0.2, 0.12)
        )
        self.picture = Image.new("RGB", (CANVAS, CANVAS), self.paint)
        self.glass, self.openings = (Image.new("L", (CANVAS, CANVAS)) for _ in range(2))
        self._pens = [ImageDraw.Draw(self.picture, "RGBA")]
        self._pens += [ImageDraw.Draw(mask) for mask in (self.glass, self.openings)]
        self._shear = (
            random.gauss(0, random.choice([0.03, 0.3])),
            random.gauss(0, random.choice([0.02, 0.02, 0.25])),
        )
        self._taper = random.gauss(0, 0.0005)
        self.size = FINE * log_uniform(4, 220)  # Of a window.
        self._clad()
        kind = random.random()
        if kind < 0.1:
            self._garage()
        elif kind < 0.17:
            self._vent()
        elif kind < 0.4:
            self._glazed_floors()
        elif kind < 0.95:
            self._windows(curtain_wall=kind < 0.54)

    def _corners(self, box: Box) -> list[tuple[float, float]]:
        left, top, right, bottom = (min(max(edge, -CANVAS), CANVAS) for edge in box)
        corners = []
        for x, y in ((left, top), (right, top), (right, bottom), (left, bottom)):
            near = 1 / (1 + self._taper * x)
            across, down = x + self._shear[1] * y, y + self._shear[0] * x
            corners.append((CANVAS / 2 + across * near, CANVAS / 2 + down * near))
        return corners

    def _fill(self, box: Box, colour: Colour, glass: bool = False) -> None:
        if box[2] > box[0] and box[3] > box[1]:
            corners = self._corners(box)
            self._pens[0].polygon(corners, colour)
            self._pens[1].polygon(corners, 255 * glass)

    def _veil(self, box: Box, colour: Colour, opacity: float) -> None:
        """A shadow or a clear balustrade: what is behind it stays what it is."""
        self._pens[0].polygon(self._corners(box), (*colour, int(255 * opacity)))

    def _stripes(self, box: Box, pitch: float, colour: Colour, glass: bool = False) -> None:
        for top, _ in _cuts(box[1], box[3], max(1, int((box[3] - box[1]) / pitch))):
            self._fill((box[0], top, box[2], top + pitch * 0.2), colour, glass)

    def _clad(self) -> None:
        """Siding, or shingles and stones, whose dark gaps are no windows."""
        kind, pitch = random.random(), FINE * log_uniform(3, 14)
        if kind < 0.25:
            self._stripes(
                (-CANVAS, -CANVAS, CANVAS, CANVAS),
                pitch,
                _shade(self.paint, random.uniform(0.4, 0.9)),
            )
        elif kind < 0.5:
            spread = random.uniform(0.08, 0.35)
            for _ in range(min(700, int(0.6 * (CANVAS / pitch) ** 2))):
                left, top = (
                    random.uniform(-0.7, 0.6) * CANVAS,
                    random.randint(-int(0.7 * CANVAS / pitch), int(0.7 * CANVAS / pitch)) * pitch,
                )
                tile = (left, top, left + pitch * random.uniform(0.8, 3), top + pitch)
                self._fill(tile, _shade(self.paint, random.lognormvariate(0, spread)))

    def _garage(self) -> None:
        """A panelled door or a louvre."""
        self.size = FINE * log_uniform(40, 260)
        left, top = (random.uniform(-0.9, 0) * self.size for _ in range(2))
        box = (left, top, left + self.size * random.uniform(1, 2), top + self.size * 0.8)
        paint = (
            random_colour(0.45, 1, 0.04, 0.05)
            if random.random() < 0.7
            else _shade(self.paint, random.uniform(0.8, 1.2))
        )
        self._fill(
            _inset(box, -self.size * 0.04), random.choice([paint, random_colour(0.8, 1, 0.02)])
        )
        self._fill(box, _shade(paint, 0.6))
        self._fill(_inset(box, FINE), paint)
        groove = _shade(paint, random.uniform(0.55, 0.9))
        if random.random() < 0.35:
            self._stripes(box, self.size / random.uniform(4, 16), groove)
        else:
            for (x0, x1), (y0, y1) in product(
                _cuts(box[0], box[2], random.randint(3, 14)), _cuts(box[1], box[3], 4)
            ):
                panel = _inset((x0, y0, x1, y1), min(x1 - x0, y1 - y0) * 0.14)
                self._fill(panel, groove)
                self._fill(_inset(panel, random.uniform(1.5, 3)), paint)
        self._pens[2].polygon(self._corners(box), 255)

    def _vent(self) -> None:
        """A gable's: small, framed like a window, with slats of the frame's own paint."""
        self.size = FINE * log_uniform(18, 70)
        left, top = (random.uniform(-0.45, 0.2) * CANVAS for _ in range(2))
        box = (left, top, left + self.size * random.uniform(0.55, 1.2), top + self.size)
        paint = random.choice([random_colour(0.6, 1, 0.03, 0.03), _shade(self.paint, 1.15)])
        self._fill(_inset(box, -self.size * random.uniform(0.08, 0.25)), paint)
        self._fill(box, _shade(paint, random.uniform(0.65, 0.95)))
        depth = random.uniform(0.25, 0.85)
        for y0, y1 in _cuts(box[1], box[3], random.randint(5, 12)):
            self._veil((box[0], y0, box[2], y0 + 0.35 * (y1 - y0)), (0, 0, 0), depth)
        self._pens[2].polygon(self._corners(_inset(box, -0.1 * self.size)), 255)

    def _glazed_floors(self) -> None:
        """Tall panes in dark frames, under slabs and behind balustrades."""
        self.size = height = FINE * log_uniform(22, 170)
        frame = random_colour(*random.choice([(0, 0.06), (0.02, 0.2), (0.3, 0.9)]), 0.05)
        glass = random_colour(*random.choice([(0.08, 0.2), (0.15, 0.6)]), 0.15, -0.3)
        border, storey = height * log_uniform(0.012, 0.06), height * log_uniform(1.25, 2.4)
        bay, soffit = height * log_uniform(0.3, 1.3), _shade(self.paint, log_uniform(0.1, 0.7))
        overhang, rail = height * random.uniform(-0.1, 0.35), random.choice(["", "clear", "bars"])
        first = -random.uniform(0.1, 0.9) * height
        for top in (first + storey * floor for floor in range(-3, 4)):
            bays, bottom = random.randint(2, 9), top + height
            left = -random.uniform(0.1, 0.9) * bays * bay
            right = left + bays * bay
            self._fill((left - 2 * overhang, top - overhang, right + 2 * overhang, top), soffit)
            self._fill((left - overhang, top, left, bottom), _shade(self.paint, 0.6))
            self._fill((left, top, right, bottom), frame)
            shadow = random.choice([0, 0, random.uniform(0.15, 0.6)]) * height
            for x0, x1 in _cuts(left, right, bays):
                pane = _inset((x0, top, x1, bottom), border)
                self._panes(pane, _shade(glass, random.lognormvariate(0, 0.2)), frame, (1, 1), 0)
            self._veil((left, top, right, top + shadow), (0, 0, 0), random.uniform(0.5, 0.95))
            opening = _inset((left, top, right, bottom), border * random.uniform(-1, 1))
            self._pens[2].polygon(self._corners(opening), 255)
            if rail:
                self._balustrade((left, bottom - 0.42 * height, right, bottom), rail == "clear")

    def _balustrade(self, box: Box, clear: bool) -> None:
        left, top, right, bottom = box
        metal, bar = random_colour(0, 0.9, 0.03), max(1.0, (bottom - top) * log_uniform(0.01, 0.05))
        if clear:
            self._veil(box, random_colour(0.4, 0.8, 0.1, -0.3), random.uniform(0.15, 0.55))
        else:
            for x, _ in _cuts(left, right, 1 + int((right - left) / (bar * random.uniform(4, 9)))):
                self._fill((x, top, x + bar, bottom), metal)
        if not clear or random.random() < 0.5:
            self._fill((left, top, right, top + bar), metal)

    def _windows(self, curtain_wall: bool) -> None:
        width, height = self.size * log_uniform(0.5, 1.5), self.size * log_uniform(0.8, 1.5)
        frame = random.choices(
            [
                random_colour(0.75, 1, 0.02),
                random_colour(0.02, 0.25, 0.1),
                random_colour(0.2, 0.7, 0.25, 0.2),
                self.paint,
            ],
            [5, 2.5, 1.5, 1],
        )[0]
        glass = random.choices(
            [
                random_colour(0.02, 0.2, 0.15, -0.1),
                random_colour(0.15, 0.5, 0.15, -0.1),
                random_colour(0.4, 0.85, 0.12, -0.17),
            ],
            [4, 4, 2],
        )[0]
        while sum(abs(a - b) for a, b in zip(frame, glass, strict=True)) < 60:
            frame = random_colour(0, 1, 0.05)
        gaps = [log_uniform(0.005, 0.4) if curtain_wall else log_uniform(0.2, 2) for _ in range(2)]
        pitches = (width * (1 + gaps[0]), height * (1 + gaps[1]))
        lights = (random.choice([1, 1, 2, 2, 3]), random.choice([1, 1, 2, 2, 3, 4]))
        lights = lights if self.size > 14 * FINE and not curtain_wall else (1, 1)
        border = min(width, height) * log_uniform(0.015, 0.06 if curtain_wall else 0.13)
        bar = max(0.8, border * random.uniform(0.12, 0.5))
        trim = (
            None
            if curtain_wall
            else random.choice([None, frame, random_colour(0.6, 1, 0.05, 0.04)])
        )
        shutters = (
            random_colour(0.1, 0.7, 0.25) if gaps[0] > 0.9 and random.random() < 0.2 else None
        )
        recess = border * random.choice([0, 0, log_uniform(1, 6)]) * (not curtain_wall)
        railed = not curtain_wall and self.size > 20 * FINE and random.random() < 0.15
        places = [
            [start + n * pitch for n in range(-count, count + 1)]
            for pitch in pitches
            for start, count in [
                (
                    -random.uniform(0, 1) * min(pitch, self.size + 60),
                    min(11, int(0.7 * CANVAS / pitch) + 1),
                )
            ]
        ]
        for left, top in product(*places):
            box = (left, top, left + width, top + height)
            for side in (left - 0.47 * width, left + 1.05 * width) if shutters else ():
                leaf = (side, top, side + 0.42 * width, top + height)
                self._fill(leaf, shutters or frame)
                self._stripes(leaf, max(5, height / 14), _shade(shutters or frame, 0.6))
            shaded = (left - 1.3 * recess, top - recess, left + width, top + height)
            self._veil(shaded, (0, 5, 20), 0.4 * (recess > 0))
            if trim:
                self._fill(
                    (left - border, top + height, left + width + border, top + height + 2 * border),
                    _shade(self.paint, 0.5),
                )
                self._fill(_inset(box, -1.3 * border), trim)
            self._fill(box, frame)
            if not curtain_wall:  # The shadow of the reveal.
                self._fill((left, top, left + width, top + border * 0.6), _shade(frame, 0.5))
            self._panes(
                _inset(box, border),
                _shade(glass, random.lognormvariate(0, 0.2)),
                frame,
                lights,
                bar,
            )
            self._pens[2].polygon(
                self._corners(_inset(box, border * random.uniform(-1.5, 0.8))), 255
            )
            if railed:
                self._balustrade((left, top + 0.6 * height, left + width, top + height), False)

    def _panes(
        self, box: Box, glass: Colour, frame: Colour, lights: tuple[int, int], bar: float
    ) -> None:
        left, top, right, bottom = box
        self._fill(box, glass, glass=True)
        dressing, cloth = (
            random.random() if self.size > 10 * FINE else 1,
            random_colour(0.25, 0.75, 0.05),
        )
        if dressing < 0.2:
            drawn = (right - left) * random.uniform(0.15, 0.5)
            for x0, x1 in _cuts(left, left + drawn, 4) + _cuts(right - drawn, right, 4):
                self._fill(
                    (x0, top, x1, bottom), _shade(cloth, random.uniform(0.7, 1.1)), glass=True
                )
        elif dressing < 0.4:
            blind = (
                left,
                top,
                right,
                top + (bottom - top) * random.choice([1, 0.5, random.random()]),
            )
            self._fill(blind, cloth, glass=True)
            self._stripes(
                blind, max(6, self.size / 20), _shade(cloth, random.uniform(0.7, 1)), glass=True
            )
        if random.random() < 0.2:  # In a deep shadow, glass is as black as any frame.
            shadow = (left, top, right, top + (bottom - top) * random.uniform(0.1, 0.6))
            self._veil(shadow, (0, 0, 0), random.uniform(0.5, 0.95))
        for x, _ in _cuts(left, right, lights[0])[1:]:
            self._fill((x - bar, top, x + bar, bottom), frame)
        for y, _ in _cuts(top, bottom, lights[1])[1:]:
            self._fill((left, y - bar, right, y + bar), frame)
