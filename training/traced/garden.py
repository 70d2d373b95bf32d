"""Lawns, paving and plants, leaf by leaf."""

import random

import numpy as np

from ...networks.segmenter import SceneClass
from ..drawn.composites import chance
from ..drawn.silhouettes import log_uniform
from .mesh import UP, Face, Material, Role, tone


def _green() -> tuple[float, ...]:
    level = log_uniform(0.04, 0.22)
    return level * random.uniform(0.35, 1.05), level, level * random.uniform(0.1, 0.4)


def _leaves(face: Face, corners: np.ndarray) -> None:
    for part in np.array_split(corners + face.origin, 2):
        face.mesh.triangles(part, Material(_green(), kind=SceneClass.VEGETATION, grain=0.5))


def _trunk(face: Face, height: float) -> None:
    bark, half = Material(tone(0.25, 0.5, 0.03, 0.15), kind=SceneClass.VEGETATION, grain=1), 0.09
    face.box((-half, half), (0, height), (-half, half), bark)


def _unit(vectors: np.ndarray) -> np.ndarray:
    unit: np.ndarray = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return unit


def bush(face: Face, radius: float, lift: float, rng: np.random.Generator) -> None:
    leaf, count = log_uniform(0.02, 0.05) * max(1, radius) ** 0.6, int(4000 * radius**0.8)
    boughs = _unit(rng.normal(size=(40, 3))) * radius * rng.uniform(0.4, 0.9, (40, 1))
    places = boughs[rng.integers(40, size=count)] + rng.normal(0, radius / 9, (count, 3))
    corners = places[:, None] + rng.normal(0, leaf, (count, 3, 3))
    _leaves(face, corners + UP * (lift + 0.6 * radius))
    _trunk(face, lift and lift + 0.6 * radius)


def palm(face: Face, radius: float, lift: float, rng: np.random.Generator) -> None:
    """With fronds, or with a yucca's blades."""
    fronded = radius > 1.3
    heads = _unit(rng.normal(size=(18 if fronded else 150, 3)) + 0.5 * UP) * radius
    sides = _unit(np.cross(heads, UP))
    if fronded:
        along = np.linspace(0.1, 1, 36)[:, None, None]
        spine = heads * along - UP * (0.45 * radius * along**2)
        tips = (spine + 0.4 * sign * sides + 0.08 * heads - 0.2 * UP for sign in (-1, 1))
        corners = np.stack([np.stack([spine, spine + 0.03 * heads, tip], 2) for tip in tips])
    else:
        corners = np.stack([0.1 * heads - 0.035 * sides, 0.1 * heads + 0.035 * sides, heads], 1)
    _leaves(face, rng.permutation(corners.reshape(-1, 3, 3)) + UP * lift)
    _trunk(face, lift)


def garden(face: Face, width: float, rng: np.random.Generator) -> None:
    """Round a building of that `width`."""
    lawn = Material(_green(), kind=SceneClass.VEGETATION, grain=0.7)
    slab = random.choice([0.25, 0.8, 3.0])
    paving = Material(
        tone(0.35, 0.85, 0.03, 0.04),
        kind=SceneClass.GROUND,
        course=(slab, slab),
        joints=0.4,
        mottle=0.1,
        grain=0.3,
    )
    face.box((-70, 90), (-1, -0.06), (-14, 120), lawn if chance(0.7) else paving)
    left = random.uniform(-0.2, 0.7) * width
    face.box((left, left + log_uniform(2, 20)), (-1, -0.04), (-1, log_uniform(3, 40)), paving)
    if chance(0.15):
        pool = face.moved(random.uniform(0, 0.5) * width, 0, 4)
        corners = pool.at((0, 0, 0), (8, 0, 0), (8, 0, 6), (0, 0, 6))
        face.mesh.quads(corners, Material(tone(0.4, 0.7, 0.1, -0.4), kind=SceneClass.WATER))
        face.mesh.quads(corners + 0.02 * UP, Material((0.6, 0.95, 0.95), Role.SCREEN, gloss=0.04))
    for _ in range(random.choice([0, 2, 4, 8])):
        near = face.moved(random.uniform(-2, width + 2), 0, random.uniform(2.5, 6))
        kind = random.random()
        if kind < 0.65:
            bush(near, log_uniform(0.35, 1.1), 0, rng)
        elif kind < 0.75:
            bush(near, random.uniform(1, 2), random.uniform(1, 2.5), rng)
        else:
            radius = random.uniform(0.6, 2)
            palm(near, radius, radius * random.uniform(0.6, 2.5), rng)
    # Beside it, and behind the camera for the glass to mirror.
    for _ in range(random.randint(0, 7)):
        aside = random.uniform(4, 16)
        place = (random.choice([-aside, width + aside]), 0, random.uniform(-13, 2))
        bush(face.moved(*place), random.uniform(2, 4.5), random.uniform(0, 3), rng)
