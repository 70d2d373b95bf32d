"""Windows and glazed floors, drawn on a wall."""

import random
from itertools import product

from .silhouettes import log_uniform
from .wall import CANVAS, FINE, Box, Colour, Wall, cuts, inset, random_colour, shade


def glazed_floors(wall: Wall) -> None:
    """Tall panes in dark frames, under slabs and behind balustrades."""
    wall.size = height = FINE * log_uniform(22, 170)
    frame = random_colour(*random.choice([(0, 0.06), (0.02, 0.2), (0.3, 0.9)]), 0.05)
    glass = random_colour(*random.choice([(0.08, 0.2), (0.15, 0.6)]), 0.15, -0.3)
    border, storey = height * log_uniform(0.012, 0.06), height * log_uniform(1.25, 2.4)
    bay, soffit = height * log_uniform(0.3, 1.3), shade(wall.paint, log_uniform(0.1, 0.7))
    overhang, rail = height * random.uniform(-0.1, 0.35), random.choice(["", "clear", "bars"])
    first = -random.uniform(0.1, 0.9) * height
    for top in (first + storey * floor for floor in range(-3, 4)):
        bays, bottom = random.randint(2, 9), top + height
        left = -random.uniform(0.1, 0.9) * bays * bay
        right = left + bays * bay
        wall.fill((left - 2 * overhang, top - overhang, right + 2 * overhang, top), soffit)
        wall.fill((left - overhang, top, left, bottom), shade(wall.paint, 0.6))
        wall.fill((left, top, right, bottom), frame)
        shadow = random.choice([0, 0, random.uniform(0.15, 0.6)]) * height
        for x0, x1 in cuts(left, right, bays):
            pane = inset((x0, top, x1, bottom), border)
            _panes(wall, pane, shade(glass, random.lognormvariate(0, 0.2)), frame, (1, 1), 0)
        wall.veil((left, top, right, top + shadow), (0, 0, 0), random.uniform(0.5, 0.95))
        opening = inset((left, top, right, bottom), border * random.uniform(-1, 1))
        wall.mark(opening)
        if rail:
            _balustrade(wall, (left, bottom - 0.42 * height, right, bottom), rail == "clear")


def _balustrade(wall: Wall, box: Box, clear: bool) -> None:
    left, top, right, bottom = box
    metal, bar = random_colour(0, 0.9, 0.03), max(1.0, (bottom - top) * log_uniform(0.01, 0.05))
    if clear:
        wall.veil(box, random_colour(0.4, 0.8, 0.1, -0.3), random.uniform(0.15, 0.55))
    else:
        for x, _ in cuts(left, right, 1 + int((right - left) / (bar * random.uniform(4, 9)))):
            wall.fill((x, top, x + bar, bottom), metal)
    if not clear or random.random() < 0.5:
        wall.fill((left, top, right, top + bar), metal)


def windows(wall: Wall, curtain_wall: bool) -> None:
    width, height = wall.size * log_uniform(0.5, 1.5), wall.size * log_uniform(0.8, 1.5)
    frame = random.choices(
        [
            random_colour(0.75, 1, 0.02),
            random_colour(0.02, 0.25, 0.1),
            random_colour(0.2, 0.7, 0.25, 0.2),
            wall.paint,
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
    gaps = [log_uniform(0.005, 0.4) if curtain_wall else log_uniform(0.1, 2) for _ in range(2)]
    pitches = (width * (1 + gaps[0]), height * (1 + gaps[1]))
    lights = (random.choice([1, 1, 2, 2, 3]), random.choice([1, 1, 2, 2, 3, 4]))
    lights = lights if wall.size > 14 * FINE and not curtain_wall else (1, 1)
    border = min(width, height) * log_uniform(0.015, 0.06 if curtain_wall else 0.13)
    bar = max(0.8, border * random.uniform(0.12, 0.5))
    trim = None if curtain_wall else random.choice([None, frame, random_colour(0.6, 1, 0.05, 0.04)])
    shutters = random_colour(0.1, 0.7, 0.25) if gaps[0] > 0.9 and random.random() < 0.35 else None
    recess = border * random.choice([0, log_uniform(1, 8)]) * (not curtain_wall)
    # A reveal in shadow is as dark and as even as glass, and is often marked with it.
    side, depth, marked = random.choice([0, 1]), random.uniform(0.25, 0.65), random.uniform(0, 1)
    railed = not curtain_wall and wall.size > 20 * FINE and random.random() < 0.15
    places = [
        [start + n * pitch for n in range(-count, count + 1)]
        for pitch in pitches
        for start, count in [
            (
                -random.uniform(0, 1) * min(pitch, wall.size + 60),
                min(11, int(0.7 * CANVAS / pitch) + 1),
            )
        ]
    ]
    for left, top in product(*places):
        box = (left, top, left + width, top + height)
        for edge in (left - 0.47 * width, left + 1.05 * width) if shutters else ():
            leaf = (edge, top, edge + 0.42 * width, top + height)
            wall.fill(leaf, shutters or frame)
            wall.stripes(leaf, max(5, height / 14), shade(shutters or frame, 0.6))
            if marked > 0.7:
                wall.mark(leaf)
        reveal = (
            left - 1.3 * recess * side,
            top - recess,
            left + width + 1.3 * recess * (1 - side),
            top + height,
        )
        wall.veil(reveal, (0, 5, 20), depth * (recess > 0))
        if recess and marked > 0.5:
            wall.mark(inset(reveal, (1 - marked) * recess))
        if trim:
            wall.fill(
                (left - border, top + height, left + width + border, top + height + 2 * border),
                shade(wall.paint, 0.5),
            )
            wall.fill(inset(box, -1.3 * border), trim)
        wall.fill(box, frame)
        if not curtain_wall:  # The shadow of the reveal.
            wall.fill((left, top, left + width, top + border * 0.6), shade(frame, 0.5))
        _panes(
            wall,
            inset(box, border),
            shade(glass, random.lognormvariate(0, 0.2)),
            frame,
            lights,
            bar,
        )
        wall.mark(inset(box, border * random.uniform(-1.5, 0.8)))
        if gaps[0] < 0.35 and marked > 0.3 and not curtain_wall:  # The post between a pair.
            wall.mark((left + width, top, left + pitches[0], top + height))
        if railed:
            _balustrade(wall, (left, top + 0.6 * height, left + width, top + height), False)


def _panes(
    wall: Wall, box: Box, glass: Colour, frame: Colour, lights: tuple[int, int], bar: float
) -> None:
    left, top, right, bottom = box
    wall.fill(box, glass, glass=True)
    dressing, cloth = (
        random.random() if wall.size > 10 * FINE else 1,
        random_colour(0.25, 0.75, 0.05),
    )
    if dressing < 0.2:
        drawn = (right - left) * random.uniform(0.15, 0.5)
        for x0, x1 in cuts(left, left + drawn, 4) + cuts(right - drawn, right, 4):
            wall.fill((x0, top, x1, bottom), shade(cloth, random.uniform(0.7, 1.1)), glass=True)
    elif dressing < 0.4:
        blind = (
            left,
            top,
            right,
            top + (bottom - top) * random.choice([1, 0.5, random.random()]),
        )
        wall.fill(blind, cloth, glass=True)
        wall.stripes(
            blind, max(6, wall.size / 20), shade(cloth, random.uniform(0.7, 1)), glass=True
        )
    if random.random() < 0.2:  # In a deep shadow, glass is as black as any frame.
        shadow = (left, top, right, top + (bottom - top) * random.uniform(0.1, 0.6))
        wall.veil(shadow, (0, 0, 0), random.uniform(0.5, 0.95))
    for x, _ in cuts(left, right, lights[0])[1:]:
        wall.fill((x - bar, top, x + bar, bottom), frame)
    for y, _ in cuts(top, bottom, lights[1])[1:]:
        wall.fill((left, y - bar, right, y + bar), frame)
