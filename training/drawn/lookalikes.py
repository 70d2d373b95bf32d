"""What a segmenter takes for windows, drawn on a wall."""

import random
from itertools import product

from .silhouettes import log_uniform
from .wall import CANVAS, FINE, Wall, cuts, inset, random_colour, shade


def garage(wall: Wall) -> None:
    """A panelled door or a louvre."""
    wall.size = FINE * log_uniform(40, 260)
    left, top = (random.uniform(-0.9, 0) * wall.size for _ in range(2))
    box = (left, top, left + wall.size * random.uniform(1, 2), top + wall.size * 0.8)
    paint = (
        random_colour(0.45, 1, 0.04, 0.05)
        if random.random() < 0.7
        else shade(wall.paint, random.uniform(0.8, 1.2))
    )
    wall.fill(inset(box, -wall.size * 0.04), random.choice([paint, random_colour(0.8, 1, 0.02)]))
    wall.fill(box, shade(paint, 0.6))
    wall.fill(inset(box, FINE), paint)
    groove = shade(paint, random.uniform(0.55, 0.9))
    if random.random() < 0.35:
        wall.stripes(box, wall.size / random.uniform(4, 16), groove)
    else:
        for (x0, x1), (y0, y1) in product(
            cuts(box[0], box[2], random.randint(3, 14)), cuts(box[1], box[3], 4)
        ):
            panel = inset((x0, y0, x1, y1), min(x1 - x0, y1 - y0) * 0.14)
            wall.fill(panel, groove)
            wall.fill(inset(panel, random.uniform(1.5, 3)), paint)
    wall.mark(box)


def vent(wall: Wall) -> None:
    """A gable's: small, framed like a window, with slats of the frame's own paint."""
    wall.size = FINE * log_uniform(18, 70)
    left, top = (random.uniform(-0.45, 0.2) * CANVAS for _ in range(2))
    box = (left, top, left + wall.size * random.uniform(0.55, 1.2), top + wall.size)
    paint = random.choice([random_colour(0.6, 1, 0.03, 0.03), shade(wall.paint, 1.15)])
    wall.fill(inset(box, -wall.size * random.uniform(0.08, 0.25)), paint)
    wall.fill(box, shade(paint, random.uniform(0.65, 0.95)))
    depth, gap = random.uniform(0.3, 0.95), random.uniform(0.25, 0.6)
    slats = inset(box, wall.size * random.uniform(0, 0.12))
    for y0, y1 in cuts(slats[1], slats[3], random.randint(5, 14)):
        wall.veil((slats[0], y0, slats[2], y0 + gap * (y1 - y0)), (0, 0, 0), depth)
    wall.mark(inset(box, -random.uniform(0, 0.2) * wall.size))


def shutters(wall: Wall) -> None:
    """Closed over a window: leaves side by side, each with slats in a panel or two."""
    wall.size = height = FINE * log_uniform(30, 170)
    width = height * random.uniform(0.4, 0.75)
    left, top = random.uniform(-0.9, -0.1) * width, -random.uniform(0.1, 0.5) * min(height, CANVAS)
    box = (left, top, left + width, top + height)
    paint = random.choice([random_colour(0.6, 0.95, 0.03), random_colour(0.2, 0.7, 0.3)])
    wall.fill(inset(box, -random.uniform(0.01, 0.05) * width), shade(wall.paint, 0.6))
    wall.fill(box, shade(paint, random.uniform(0.4, 0.85)))
    slatted, dark = random.choice([0.3, 1, 1]), shade(paint, random.uniform(0.3, 0.8))
    pitch = max(2.5 * FINE, height / random.uniform(18, 40))
    for x0, x1 in cuts(left, left + width, random.choice([2, 2, 4])):
        wall.fill((x0 + 1, top, x1 - 1, top + height), paint)
        for y0, y1 in cuts(top, top + slatted * height, 1 if slatted < 1 else 2):
            wall.stripes(inset((x0, y0, x1, y1), 0.2 * (x1 - x0)), pitch, dark)
    wall.mark(box)


def parapet(wall: Wall) -> None:
    """A roof terrace's glass balustrade, with sky behind it and no room."""
    wall.size = height = FINE * log_uniform(18, 70)
    roof, corner = random.uniform(0, 0.3) * CANVAS, random.uniform(-0.5, 0.1) * CANVAS
    wall.fill((corner, -CANVAS, CANVAS, roof), random_colour(0.55, 0.85, 0.08, -0.3))
    box = (corner - random.uniform(0, 0.4) * CANVAS, roof - height, CANVAS, roof)
    wall.veil(box, random_colour(0.3, 0.7, 0.1, -0.4), random.uniform(0.15, 0.5))
    metal = random_colour(0.2, 0.9, 0.03)
    for x, _ in cuts(box[0], box[2], random.randint(2, 7)):
        wall.fill((x, box[1], x + FINE, roof), metal)
    wall.fill((box[0], box[1], box[2], box[1] + FINE), metal)
    wall.mark((box[0], box[1], random.uniform(0, 0.6) * CANVAS, roof))


def door(wall: Wall) -> None:
    """Often as dark as glass. It may have a small pane, and only its top may be marked."""
    wall.size = height = FINE * log_uniform(40, 200)
    width = height * random.uniform(0.38, 0.55)
    left, top = random.uniform(-0.8, -0.2) * width, -random.uniform(0.15, 0.4) * min(height, CANVAS)
    box = (left, top, left + width, top + height)
    paint = random.choice([random_colour(0.02, 0.2, 0.2), random_colour(0.1, 0.8, 0.35)])
    wall.fill(inset(box, -width * random.uniform(0, 0.15)), random_colour(0.5, 1, 0.04))
    wall.fill(box, paint)
    groove = shade(paint, random.choice([0.5, 0.75, 1.4, 1.9]))
    inner = inset(box, 0.1 * width)
    for (x0, x1), (y0, y1) in product(
        cuts(inner[0], inner[2], random.randint(1, 2)),
        cuts(inner[1], inner[3], random.randint(1, 4)),
    ):
        panel = inset((x0, y0, x1, y1), 0.06 * width)
        wall.fill(panel, groove)
        wall.fill(inset(panel, random.uniform(1, 3)), paint)
    handle, metal = (left + 0.86 * width, top + 0.52 * height), random_colour(0.4, 0.9, 0.1, 0.1)
    wall.oval(inset((*handle, *handle), -0.04 * width), metal)
    if random.random() < 0.5:
        margin, low = width * random.uniform(0.15, 0.38), top + height * random.uniform(0.2, 0.45)
        pane = (left + margin, top + 0.08 * height, left + width - margin, low)
        wall.fill(
            pane,
            tuple(c + random.randint(35, 60) for c in random_colour(0.1, 0.5, 0.1, -0.2)),
            glass=True,
        )
    wall.mark((left, top, left + width, top + height * random.uniform(0.25, 1)))


def dish(wall: Wall) -> None:
    """A satellite dish or a round sign, with its shadow."""
    wall.size = side = FINE * log_uniform(14, 60)
    left, top = (random.uniform(-0.4, 0.2) * CANVAS for _ in range(2))
    box, offset = (left, top, left + side * random.uniform(0.6, 1), top + side), 0.15 * side
    wall.oval(
        (left + offset, top + offset, box[2] + offset, box[3] + offset),
        shade(wall.paint, random.uniform(0.5, 1)),
    )
    wall.oval(box, random_colour(0.3, 0.95, 0.05, -0.03))
    wall.fill(
        (left + 0.4 * side, top + 0.6 * side, left + 1.3 * side, top + 0.65 * side),
        random_colour(0.1, 0.5, 0.02),
    )
    wall.mark(inset(box, 0.1 * side))
