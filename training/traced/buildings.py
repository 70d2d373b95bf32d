"""Villas, gabled houses and blocks of flats. Each faces +z from the origin."""

import math
import random

import numpy as np

from ..drawn.composites import chance
from ..drawn.silhouettes import log_uniform
from ..drawn.wall import cuts
from . import fittings
from .mesh import Face, Material, Span, tone
from .palette import Palette

STOREY = 3.0
_THICK = 0.42
type Size = tuple[float, float]  # Width and height.


def _wall(face: Face, length: float, skin: Material, palette: Palette, street: bool) -> None:
    """One storey of it, in bays that each have an opening or none."""
    glazed = palette.modern and chance(0.85)
    bay = random.uniform(3, 9) if glazed else random.uniform(1.9, 3.4)
    head = random.uniform(2.3, 2.8) if glazed else random.uniform(2.1, 2.45)
    sill, usual = random.uniform(0.6, 1.1), random.uniform(0.7, 1.4)
    for left, right in cuts(0, length, max(1, round(length / bay))):
        room = right - left
        fit, width, up = fittings.window, min(usual, room - 0.5), (sill, head)
        kind = random.random()
        if kind < 0.1:
            face.box((left, right), (0, STOREY), (-_THICK, 0), palette.accent if glazed else skin)
            if chance(0.3):
                fittings.dish(face.moved(left + room / 2, 2, 0, random.uniform(-0.6, 0.6)))
            continue
        if street and kind < 0.26:
            fit, width, up = fittings.door, 1.0, (0.02, 2.2)
        elif street and kind < 0.4 and room > 2.8:
            fit, width, up = fittings.garage, min(5, room - 0.5), (0.02, 2.25)
        elif glazed and kind < 0.9:
            width, up = room - log_uniform(0.15, 1.5), (random.choice([0.05, 0.05, sill]), head)
        elif palette.shuttered and kind > 0.8:
            fit = fittings.closed_shutters
        elif kind > 0.75:
            width, up = room - random.uniform(0.6, 1), (random.choice([0.05, sill]), head)
        along = (left + (room - width) / 2, right - (room - width) / 2)
        for wide, tall in (
            ((left, along[0]), (0, STOREY)),
            ((along[1], right), (0, STOREY)),
            (along, (0, up[0])),
            (along, (up[1], STOREY)),
        ):
            face.box(wide, tall, (-min(_THICK, palette.recess + 0.1), 0), skin)
        fit(face, along, up, palette)
        if fit in (fittings.door, fittings.garage) and chance(0.8):
            for x in random.sample([along[0] - 0.3, along[1] + 0.3], random.randint(1, 2)):
                fittings.lantern(face.moved(x, 1.8), palette)
        elif chance(0.25):  # A downpipe, an alarm or a sign.
            side, tall = random.choice([(0.08, (0, STOREY)), (0.2, (2.4, 2.65)), (0.3, (1.3, 1.6))])
            face.box((left - side / 2, left + side / 2), tall, (0.02, 0.1), palette.metal)


def _storey(
    face: Face, width: float, depth: float, skin: Material, palette: Palette, street: bool
) -> None:
    for side, length in (
        (face, width),
        (face.moved(width + 0.002, 0, -0.002, math.pi / 2), depth),
        (face.moved(-0.002, 0, -depth - 0.002, -math.pi / 2), depth),
    ):
        _wall(side, length, skin, palette, street and side is face)
    plaster, inside = Material(tone(0.6, 1, 0.04, 0.04)), (0.1, width - 0.1)
    face.box((0, width), (0, STOREY), (-depth, 0.1 - depth), plaster)
    face.box(inside, (0, 0.04), (-depth, -0.1), Material(tone(0.3, 0.8, 0.05, 0.15)))
    face.box(inside, (STOREY - 0.15, STOREY - 0.01), (-depth, -0.1), plaster)
    for x, _ in cuts(0, width, random.randint(1, 3))[1:]:
        face.box((x, x + 0.1), (0, STOREY - 0.1), (-depth, -random.uniform(0.6, 3)), plaster)


def _terrace(face: Face, along: Span, reach: float, palette: Palette, railed: bool) -> None:
    left, right = along
    face.box(along, (-random.uniform(0.2, 0.45), 0.03), (0.001, reach), palette.trim)
    if railed:
        fittings.railing(face.moved(left, 0, reach - 0.03), right - left, palette)
        for x in (left + 0.03, right - 0.03):
            fittings.railing(face.moved(x, 0, reach, math.pi / 2), reach, palette)
    for _ in range(random.choice([0, 0, 2, 5]) * (reach > 1.2)):
        place = (random.uniform(left + 0.5, right - 0.9), 0, random.uniform(0.5, reach - 0.6))
        fittings.furniture(face.moved(*place, random.uniform(-0.8, 0.8)))


def _flat_roof(face: Face, width: float, depth: float, palette: Palette) -> None:
    side, front = (random.choice([0.01, log_uniform(0.2, reach)]) for reach in (1.2, 2.5))
    along, out = (-side, width + side), (-depth, front + side)
    face.box(
        (0.05 - side, width + side - 0.05), (-0.03, 0), (-depth, out[1] - 0.05), palette.soffit
    )
    top = log_uniform(0.15, 0.7)
    face.box(along, (0, top), out, random.choice([palette.trim, palette.wall]))
    if chance(0.2):
        fittings.railing(face.moved(0, top), width, palette)


def _gable(face: Face, width: float, depth: float, skin: Material, palette: Palette) -> float:
    """A pitched roof with its end on the face. Returns its height."""
    half, eaves, pitch = width / 2, random.uniform(0.15, 0.6), random.uniform(0.35, 1.05)
    rise = min(half * pitch, 4)
    for z in (0, -depth):
        face.mesh.triangles(face.at((0, 0, z), (width, 0, z), (half, rise, z)), skin)
    front, back, drop = eaves, -depth - eaves, -eaves * rise / half
    for x in (-eaves, width + eaves):
        under = face.at((x, drop, front), (half, rise, front), (half, rise, back), (x, drop, back))
        over = under + np.array([0, 0.2, 0])
        face.mesh.quads(under, palette.trim)
        face.mesh.quads(over, palette.roof)
        face.mesh.quads(
            np.stack([under, np.roll(under, 1, 0), np.roll(over, 1, 0), over], 1), palette.trim
        )
    if rise > 1.4 and chance(0.6):
        wide, low = random.uniform(0.2, 0.4), 0.3 * rise
        up = (low, low + random.uniform(0.5, 0.8))
        fittings.louvre(face.moved(0, 0, 0.03), (half - wide, half + wide), up, palette.trim)
    return rise


def _on_slope(face: Face, width: float, run: float, rise: float, palette: Palette) -> None:
    """Dormers, or solar panels, which are dark and glossy and have no room behind them."""
    if rise > 2.2 and chance(0.7):
        for left, right in cuts(0, width, random.randint(1, 3)):
            dormer = face.moved((left + right) / 2 - 0.8, 0.25 * rise / run, -0.2)
            for x in (0, 1.35):
                dormer.box((x, x + 0.25), (0, 1.6), (-2, 0), palette.wall)
            dormer.box((0.25, 1.35), (0, 0.4), (-0.2, 0), palette.wall)
            dormer.box((0.25, 1.35), (1.5, 1.6), (-0.2, 0), palette.wall)
            fittings.window(dormer, (0.25, 1.35), (0.4, 1.5), palette)
            _gable(dormer.moved(0, 1.6), 1.6, 2.5, palette.wall, palette)
    elif chance(0.4):
        cells = Material(tone(0.1, 0.25, 0.05, -0.3), course=(1, 1.2), joints=-2.5)
        left, right = random.uniform(0.05, 0.4) * width, random.uniform(0.6, 0.95) * width
        corners = ((left, 0.15), (right, 0.15), (right, 0.8), (left, 0.8))
        for lift, material in ((0.26, cells), (0.28, palette.screen)):
            face.mesh.quads(
                face.at(*((x, lift + t * rise, -t * run) for x, t in corners)), material
            )


def villa(face: Face) -> Size:
    palette, width, floors = (
        Palette(modern=True),
        random.uniform(9, 20),
        random.choice([1, 2, 2, 3]),
    )
    for floor in range(floors):
        for left, right in cuts(0, width, random.randint(1, 3)):
            if floor and left and chance(0.25):
                continue
            part = face.moved(left, floor * STOREY, random.uniform(-2, 1))
            skin, depth = random.choice([palette.wall] * 2 + [palette.accent]), random.uniform(7, 9)
            _storey(part, right - left, depth, skin, palette, not floor and chance(0.5))
            _flat_roof(part.moved(0, STOREY - 0.1 * random.random()), right - left, depth, palette)
            if chance(0.15):  # A pergola.
                for x in np.arange(0, right - left, random.uniform(0.25, 0.7)):
                    part.box((x, x + 0.06), (2.7, 2.88), (0, 2.5), palette.soffit)
            if chance(0.55):
                _terrace(part, (0, right - left), random.uniform(0.8, 2.5), palette, floor > 0)
    return width, floors * STOREY


def house(face: Face) -> Size:
    palette, width = Palette(modern=chance(0.15)), random.uniform(7, 15)
    floors, depth = random.choice([1, 2, 2]), random.uniform(6, 9)
    for floor in range(floors):
        _storey(face.moved(0, floor * STOREY), width, depth, palette.wall, palette, not floor)
    top = face.moved(0, floors * STOREY)
    if chance(0.35):
        rise = _gable(top, width, depth, palette.wall, palette)
    else:
        rise = _gable(top.moved(width, 0, 0, math.pi / 2), depth, width, palette.wall, palette)
        _on_slope(top, width, depth / 2, rise, palette)
    chimney = random.uniform(0, width - 1)
    top.box((chimney, chimney + 0.7), (0, rise + 0.8), (-4, -3.4), palette.accent)
    wide = random.uniform(0.3, 0.5) * width
    if chance(0.6):  # A wing, toward the street.
        wing, reach = random.choice([-0.5, width - wide + 0.5]), random.uniform(1, 3)
        skin, storeys = random.choice([palette.wall, palette.accent]), random.randint(1, floors)
        for floor in range(storeys):
            _storey(
                face.moved(wing, floor * STOREY, reach), wide, reach + 2, skin, palette, not floor
            )
        _gable(face.moved(wing, storeys * STOREY, reach), wide, reach + 3, skin, palette)
    if chance(0.45):  # A porch.
        along, reach = (random.uniform(0, 0.3) * width, random.uniform(0.7, 1) * width), 2.0
        _terrace(face, along, reach, palette, railed=chance(0.6))
        face.box(along, (2.6, 2.85), (0, reach + 0.2), palette.trim)
        for x in np.linspace(along[0] + 0.1, along[1] - 0.1, random.randint(2, 5)):
            face.box((x - 0.09, x + 0.09), (0, 2.6), (reach - 0.2, reach), palette.trim)
    return width, floors * STOREY + rise


def tower(face: Face) -> Size:
    """A curtain wall: mullions and spandrels over one skin of glass."""
    palette, floors, width = Palette(modern=True), random.randint(4, 22), random.uniform(12, 30)
    height, bay, spandrel = floors * STOREY, random.uniform(0.9, 2.2), log_uniform(0.15, 1.5)
    mullion, proud = log_uniform(0.03, 0.25), log_uniform(0.03, 0.25)
    band = random.choice([Material(palette.frame.colour), palette.wall])
    for side in (
        face,
        face.moved(width, 0, 0, math.pi / 2),
        face.moved(0, 0, -width, -math.pi / 2),
    ):
        bays = cuts(0, width, round(width / bay))
        for low, high in cuts(0, height, floors):
            side.box((0, width), (high - spandrel, high), (-0.1, 0.04), band)
            for along in bays:
                side.sheet(along, (low, high), 0, palette.glass, warp=0.006)
                if chance(0.3 * palette.dressings[3]):
                    side.sheet(along, (low + random.uniform(0, 2), high), -0.1, palette.cloth)
        for x in np.linspace(0, width, len(bays) + 1):
            side.box((x - mullion, x + mullion), (0, height), (-0.1, proud), palette.frame)
    for _, high in cuts(0, height, floors):
        face.box((0.1, width - 0.1), (high - 0.14, high), (-width, -0.1), palette.cloth)
    face.box((3, width - 3), (0, height), (-width, -4), palette.accent)
    return width, height


def flats(face: Face) -> Size:
    palette, floors = Palette(modern=chance(0.75)), random.randint(3, 9)
    width, depth, reach = random.uniform(9, 20), random.uniform(8, 14), random.uniform(0.4, 2.2)
    balconies = [(a + 0.4, b - 0.4) for a, b in cuts(0, width, random.randint(1, 4)) if chance(0.7)]
    plan, repeats = random.getstate(), chance(0.7)
    for floor in range(floors):
        if repeats:
            random.setstate(plan)
        level = face.moved(0, floor * STOREY)
        _storey(level, width, depth, palette.wall, palette, street=False)
        for along in balconies:
            _terrace(level, along, reach, palette, railed=True)
    _flat_roof(face.moved(0, floors * STOREY), width, depth, palette)
    return width, floors * STOREY
