"""Random skylines with exact opacity: roofs, foliage and wires, drawn large and shrunk."""

import math
import random
from collections.abc import Callable

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

from ...imaging.noise import smooth_noise

SIDE = 128
_FINE = 3
_CANVAS = SIDE * _FINE

type Point = tuple[float, float]
Pen = ImageDraw.ImageDraw


def log_uniform(low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def _point() -> Point:
    return random.uniform(0, _CANVAS), random.uniform(0, _CANVAS)


def _toward(start: Point, angle: float, length: float) -> Point:
    return start[0] + length * math.cos(angle), start[1] + length * math.sin(angle)


def _drawn(draw: Callable[[Pen], None]) -> Tensor:
    canvas = Image.new("L", (_CANVAS, _CANVAS))
    draw(ImageDraw.Draw(canvas))
    return torch.from_numpy(np.array(canvas.reduce(_FINE)))[None, None] / 255


def building() -> tuple[Tensor, Tensor, Tensor]:
    """The opacity of a building, of the trim along its outline, and of its panes."""
    outline: list[Point] = []
    x, y = -20.0, random.uniform(0.2, 0.9) * _CANVAS
    busy = log_uniform(15, 400)
    while x < _CANVAS + 20:
        outline.append((x, y))
        run = random.uniform(0.2, 1) * busy
        kind = random.random()
        x += run * (kind > 0.3)
        y += random.uniform(-1.3, 1.3) * run * (kind < 0.75)
    outline += [(x, y), (x, 2 * _CANVAS), (-20, 2 * _CANVAS)]
    dome, radius = _point(), log_uniform(10, 150) * (random.random() < 0.25)
    gap = (*random.choice(outline), random.uniform(10, 70)) if random.random() < 0.2 else None

    def body(pen: Pen) -> None:
        pen.polygon(outline, 255)
        pen.circle((dome[0], dome[1] + 100), radius, 255)
        if gap:
            left, top, side = gap
            pen.rectangle((left, top + 30, left + side, top + 30 + 1.5 * side), 0)

    def panes(pen: Pen) -> None:
        pitch, shear = int(log_uniform(24, 160)), random.uniform(-0.5, 0.5)
        pane = pitch * random.uniform(0.4, 0.93)
        for left in range(-random.randrange(pitch), _CANVAS, pitch):
            for top in range(-_CANVAS // 2, _CANVAS * 3 // 2, pitch):
                corners = [(0, 0), (pane, 0), (pane, pane), (0, pane)]
                pen.polygon([(left + a, top + b + shear * (left + a)) for a, b in corners], 255)

    trim = _drawn(lambda pen: pen.line(outline, 255, int(log_uniform(5, 50))))
    return _drawn(body), trim, _drawn(panes)


def foliage() -> Tensor:
    return _drawn(random.choice([_leaves, _leaves, _leaves, _fronds, _branches, _spikes]))


def _leaves(pen: Pen) -> None:
    leaf, slimness = log_uniform(3, 22), random.uniform(0.25, 0.8)
    count = min(5000, int(random.uniform(0.8, 4) * _CANVAS**2 / (2 * leaf * leaf * slimness)))
    slope = torch.linspace(-1, 1, 48)[:, None] * random.uniform(0, 4)
    density = smooth_noise((48, 48), 3) + 0.9 * smooth_noise((48, 48), 12) + slope
    keep = (2.5 * (density[0, 0] + random.uniform(-0.7, 1.5))).sigmoid().tolist()
    leaf = max(leaf, math.sqrt(0.7 * _CANVAS**2 / (count * slimness)) * random.uniform(0.6, 1.2))
    for _ in range(count):
        centre = _point()
        if random.random() < keep[int(centre[1] * 47.9 / _CANVAS)][int(centre[0] * 47.9 / _CANVAS)]:
            angle = random.uniform(0, math.pi)
            tips = [
                _toward(centre, angle + turn * math.pi / 2, leaf * (slimness if turn % 2 else 1))
                for turn in range(4)
            ]
            pen.polygon(tips, 255)


def _fronds(pen: Pen) -> None:
    crown, width = _point(), random.randint(2, 7)
    for _ in range(random.randint(4, 18)):
        at, angle, bend = crown, random.uniform(0, math.tau), random.uniform(-0.04, 0.04)
        leaflet = random.uniform(15, 70)
        for _ in range(random.randint(12, 36)):
            ahead = _toward(at, angle, 2.2 * width)
            pen.line([at, ahead], 255, width)
            for side in (-1, 1):
                pen.line(
                    [at, _toward(at, angle + side * random.gauss(0.8, 0.1), leaflet)], 255, width
                )
            at, angle = ahead, angle + bend


def _spikes(pen: Pen) -> None:
    """A yucca or a fan palm."""
    crown, reach = _point(), random.uniform(120, 380)
    for _ in range(random.randint(25, 120)):
        angle, length = random.uniform(0, math.tau), reach * random.uniform(0.6, 1)
        waist = [_toward(crown, angle + side * 0.035, length / 3) for side in (-1, 1)]
        pen.polygon([crown, waist[0], _toward(crown, angle, length), waist[1]], 255)


def _branches(pen: Pen) -> None:
    def grow(start: Point, angle: float, length: float, width: float, depth: int) -> None:
        end = _toward(start, angle, length)
        pen.line([start, end], 255, max(1, round(width)))
        for _ in range(2 * (depth > 0)):
            grow(
                end,
                random.gauss(angle, 0.5),
                length * random.uniform(0.6, 0.9),
                width * 0.7,
                depth - 1,
            )

    for _ in range(random.randint(1, 3)):
        root = (random.uniform(0, _CANVAS), float(_CANVAS))
        grow(root, random.gauss(-1.57, 0.4), random.uniform(50, 130), log_uniform(5, 25), 7)


def thin_things() -> Tensor:
    """Wires, poles, railings, lattices or birds: what a rough matte takes for sky."""

    def draw(pen: Pen) -> None:
        kind, width = random.random(), round(log_uniform(1, 9))
        start, angle = _point(), random.choice([1.57, random.uniform(0, math.pi)])
        if kind < 0.45:
            for _ in range(random.randint(1, 5)):
                at, heading = _point(), random.gauss(angle, 0.1)
                reach = random.choice([600, random.uniform(0, 150)])
                pen.line([_toward(at, heading, -reach), _toward(at, heading, 600)], 255, width)
        elif kind < 0.8:
            pitch, height, lean = (
                random.uniform(10, 40),
                random.uniform(25, 120),
                random.gauss(0, 0.4),
            )
            posts = [_toward(start, angle, pitch * n) for n in range(-15, 15)]
            tops = [
                _toward(at, angle + 1.57 + lean * (-1) ** n, height) for n, at in enumerate(posts)
            ]
            for line in [posts, tops, *zip(posts, tops, strict=True)]:
                pen.line(list(line), 255, width)
        else:
            for _ in range(random.randint(1, 6)):
                at, wing = _point(), log_uniform(4, 30)
                tips = [_toward(at, random.uniform(0, math.tau), wing) for _ in range(2)]
                pen.line([tips[0], at, tips[1]], 255, max(2, int(wing / 2.5)))

    return _drawn(draw)
