"""What fills a wall's openings or stands before them."""

import random
from dataclasses import replace
from itertools import product

import numpy as np

from ...networks.segmenter import SceneClass
from ..drawn.composites import chance
from ..drawn.silhouettes import log_uniform
from ..drawn.wall import cuts
from .mesh import Face, Material, Role, Span, tone
from .palette import Palette


def _inset(span: Span, by: float) -> Span:
    return span[0] + by, span[1] - by


def window(face: Face, along: Span, up: Span, palette: Palette) -> None:
    width, out, border = along[1] - along[0], -palette.recess, palette.border
    leaf = random.uniform(0.8, 2.4) if palette.modern else random.uniform(0.55, 1.1)
    rows = cuts(*up, palette.sashes if up[1] - up[0] < 2 else 1)
    if up[1] - up[0] > 2 and chance(0.25):
        rows = [(up[0], up[1] - 0.5), (up[1] - 0.5, up[1])]
    face.border(along, up, (out - 0.05, out + 0.045), border, palette.frame)
    for wide, tall in product(cuts(*along, max(1, round(width / leaf))), rows):
        face.border(wide, tall, (out - 0.04, out + 0.03), 0.6 * border, palette.frame)
        glass = replace(palette.glass, gloss=palette.glass.gloss * log_uniform(0.75, 1.3))
        face.sheet(wide, tall, out, glass, warp=0.006)
        for x, _ in cuts(*wide, palette.bars[0])[1:]:
            face.box((x - 0.012, x + 0.012), tall, (out, out + 0.02), palette.frame)
        for y, _ in cuts(*tall, palette.bars[1])[1:]:
            face.box(wide, (y - 0.012, y + 0.012), (out, out + 0.021), palette.frame)
    _dress(face.moved(0, 0, out - 0.15), along, up, palette)
    _case(face, along, up, palette)
    if palette.arched and width < 1.5:
        _arch(
            face.moved(0, 0, 0.031), along, up[1], palette.trim if palette.casing else palette.wall
        )
    if palette.balconied and up[0] < 0.8:
        railing(face.moved(along[0] - 0.1, up[0], 0.15), width + 0.2, palette)
    if palette.shuttered and width < 1.5:
        for left in (along[0] - 0.5 - palette.casing, along[1] + 0.03 + palette.casing):
            louvre(face.moved(0, 0, 0.04), (left, left + 0.47), up, palette.shutter)


def _arch(face: Face, along: Span, top: float, material: Material) -> None:
    middle, half = sum(along) / 2, (along[1] - along[0]) / 2
    curve = [(middle + half * np.cos(a), half * (np.sin(a) - 1)) for a in np.linspace(0, np.pi, 13)]
    low, high = (face.at(*((x, top + share * y, 0) for x, y in curve)) for share in (1, 0))
    face.mesh.quads(np.stack([low[:-1], low[1:], high[1:], high[:-1]], 1), material)


def _case(face: Face, along: Span, up: Span, palette: Palette) -> None:
    if wide := palette.casing:
        outer = _inset(along, -wide)
        face.border(outer, _inset(up, -wide), (0, 0.03), wide, palette.trim)
        face.box(_inset(outer, -0.03), (up[0] - wide, up[0] - 0.03), (0, 0.09), palette.trim)


def _dress(face: Face, along: Span, up: Span, palette: Palette) -> None:
    """Curtains, a blind or nothing, and furniture behind."""
    kind = random.choices(["bare", "open", "drawn", "blind"], palette.dressings)[0]
    width = along[1] - along[0]
    if kind == "blind":
        slats = replace(palette.cloth, course=(1e3, 0.07), joints=random.choice([0, 0.8]))
        hem = up[0] + (up[1] - up[0]) * random.choice([0, random.random()])
        face.sheet(along, (hem, up[1]), 0, slats)
    elif kind != "bare":
        shares = [
            random.uniform(*((0.1, 0.3) if kind == "open" else (0.42, 0.5))) for _ in range(2)
        ]
        for start, reach in zip(along, (width * shares[0], -width * shares[1]), strict=True):
            places = np.linspace(start, start + reach, 3 + int(abs(reach) / 0.05))
            folds = [(x, random.gauss(0, palette.folds)) for x in places]
            low, high = (face.at(*((x, y, z) for x, z in folds)) for y in up)
            face.mesh.quads(np.stack([low[:-1], low[1:], high[1:], high[:-1]], 1), palette.cloth)
    for _ in range(int(width * random.uniform(0, 1))):
        left, back = random.uniform(along[0], along[1] - 0.8), -random.uniform(0.8, 2.5)
        size = (left, left + log_uniform(0.1, 0.8)), (0, log_uniform(0.4, 2.4)), (back, back + 0.5)
        face.box(*size, Material(tone(0.15, 1, 0.12, 0.08)))


def louvre(face: Face, along: Span, up: Span, paint: Material) -> None:
    face.border(along, up, (-0.02, 0.03), 0.06, paint)
    face.sheet(along, up, 0, replace(paint, course=(1e3, 0.07), joints=1.5))


def closed_shutters(face: Face, along: Span, up: Span, palette: Palette) -> None:
    for leaf, half in product(cuts(*along, 2), cuts(*up, random.randint(1, 2))):
        louvre(face.moved(0, 0, -0.04), leaf, half, palette.shutter)
    _case(face, along, up, palette)


def _panelled(face: Face, along: Span, up: Span, counts: tuple[int, int], paint: Material) -> None:
    face.sheet(along, up, 0, paint)
    for wide, tall in product(cuts(*along, counts[0]), cuts(*up, counts[1])) if counts[0] else ():
        face.border(_inset(wide, 0.07), _inset(tall, 0.07), (0, 0.015), 0.025, paint)


def door(face: Face, along: Span, up: Span, palette: Palette) -> None:
    paint = Material(
        random.choice([tone(0.08, 0.3, 0.15), tone(0.25, 0.6, 0.3, 0.2), tone(0.8, 1)])
    )
    leaf = face.moved(0, 0, -palette.recess)
    _panelled(leaf, along, up, (random.randint(0, 2), random.randint(2, 4)), paint)
    if chance(0.35):
        light = _inset(along, random.uniform(0.15, 0.35)), (random.choice([0.3, 1.2, 1.6]), 2.0)
        leaf.sheet(*light, 0.02, Material(tone(0.05, 0.5)))
        leaf.sheet(*light, 0.04, palette.glass)
        leaf.border(*light, (0, 0.05), 0.03, replace(paint, role=Role.FRAME))
    leaf.box((along[1] - 0.14, along[1] - 0.1), (0.9, 1.2), (0, 0.06), Material(tone(0.6, 0.9)))
    _case(face, along, up, palette)


def garage(face: Face, along: Span, up: Span, palette: Palette) -> None:
    colour = random.choice([palette.trim.colour, tone(0.75, 1, 0.03), tone(0.15, 0.6, 0.1, 0.1)])
    paint = Material(colour, course=(1e3, random.choice([0.12, 0.55])), joints=0.6)
    panels = int((along[1] - along[0]) / random.uniform(0.5, 1.2)) * (not palette.modern)
    _panelled(face.moved(0, 0, -0.15), along, up, (panels, 4), paint)
    _case(face, along, up, palette)


def railing(face: Face, length: float, palette: Palette) -> None:
    along, thin, bar = (0, length), (-0.02, 0.02), 0.012 if palette.modern else 0.02
    if palette.railing == "wall":
        face.box(along, (0, 0.9), (-0.15, 0.001), palette.wall)
        return
    if palette.railing == "glass":
        for pane in cuts(*along, 1 + int(length / 1.5)):
            face.sheet(_inset(pane, 0.01), (0, 1.02), 0, palette.screen, warp=0.004)
    elif palette.railing == "rails":
        for y, _ in cuts(0, 1, 5)[1:]:
            face.box(along, (y - 0.01, y + 0.01), (-0.01, 0.01), palette.metal)
    if palette.railing != "glass" or palette.border > 0.05:
        face.box(along, (1, 1.04), thin, palette.metal)
        for x in np.linspace(
            0, length, 2 + int(length / (0.13 if palette.railing == "bars" else 1.5))
        ):
            face.box((x - bar, x + bar), (0, 1), (-bar, bar), palette.metal)


def furniture(face: Face) -> None:
    """A chair or a table."""
    paint = Material(random.choice([tone(0.05, 0.3), tone(0.3, 1, 0.15)]), kind=SceneClass.OBJECT)
    side, top = random.choice([(0.45, 0.45), (0.9, 0.72), (0.7, 0.4)])
    face.box((0, side), (top - log_uniform(0.03, 0.25), top), (0, side), paint)
    for x, z in product((0, side - 0.03), repeat=2):
        face.box((x, x + 0.03), (0, top), (z, z + 0.03), paint)
    for y, _ in cuts(top, 0.95, random.randint(3, 8)) if top < 0.5 else ():
        face.box((0, side), (y + 0.03, y + 0.09), (0, 0.03), paint)


def lantern(face: Face, palette: Palette) -> None:
    """On a bracket, with four glass sides that narrow toward its foot."""
    half, tall, taper, cap = palette.lantern
    metal, centre = palette.lantern_metal, face.moved(0, 0, 0.1 + half)
    signs = ((-1, -1), (1, -1), (1, 1), (-1, 1))

    def ring(reach: float, up: float) -> np.ndarray:
        return centre.at(*((x * reach, up, z * reach) for x, z in signs))

    def band(low: np.ndarray, high: np.ndarray, material: Material) -> None:
        face.mesh.quads(np.stack([low, np.roll(low, 1, 0), np.roll(high, 1, 0), high], 1), material)

    foot, head = ring(half * taper, 0), ring(half, tall)
    band(foot, head, palette.lantern_glass)
    band(ring(1.25 * half, tall), ring(0.15 * half, tall + cap), metal)
    band(ring(0.1 * half, -0.6 * cap), ring(1.1 * half * taper, 0.015), metal)
    face.mesh.quads(ring(1.25 * half, tall), metal)
    bar = ring(0.009, 0) - centre.origin
    for low, high in zip(foot, head, strict=True):
        band(low + bar, high + bar, metal)
    arm = tall + cap if taper > 0.8 else -0.6 * cap
    face.box((-0.012, 0.012), (arm - 0.02, arm + 0.03), (0, 0.11 + half), metal)
    face.box((-0.045, 0.045), (arm - 0.12, arm + 0.08), (0, 0.025), metal)


def dish(face: Face) -> None:
    angles = np.linspace(0, 2 * np.pi, 17)
    rim = face.at(*((0.35 * np.cos(a), 0.38 * np.sin(a), 0.4 - 0.1 * np.sin(a)) for a in angles))
    centre = face.at((0, 0, 0.33)).repeat(16, 0)
    metal = Material(tone(0.4, 0.95))
    face.mesh.triangles(np.stack([centre, rim[:-1], rim[1:]], 1), metal)
    face.box((-0.015, 0.015), (-0.36, -0.33), (0, 0.85), metal)
