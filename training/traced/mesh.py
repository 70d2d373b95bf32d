"""Triangles and what they are made of, in metres, with y up."""

import random
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from ...networks.segmenter import SceneClass
from ..drawn.wall import random_colour

UP = np.array([0.0, 1.0, 0.0])
type Span = tuple[float, float]

# The corners of a box's six sides, each numbered by three bits.
_SIDES = np.array(
    [[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]]
)


class Role(IntEnum):
    SOLID = 0
    FRAME = 1  # Solid, and part of a window.
    PANE = 2  # Glass with a room behind it.
    SCREEN = 3  # Glass with none, such as a balustrade.
    LAMP = 4  # A lantern's glass.


@dataclass(frozen=True)
class Material:
    colour: tuple[float, ...]  # Linear. Of glass, what it lets through.
    role: Role = Role.SOLID
    kind: SceneClass = SceneClass.BUILDING
    course: Span = (1e3, 1e3)  # The width and height of a brick, a board or a tile.
    joints: float = 0.0  # How much darker the gaps between those are.
    mottle: float = 0.0  # How much they differ.
    grain: float = 0.05  # How much of a real photo's texture shows.
    gloss: float = 0.0  # The share of light that it mirrors, seen head-on.


def tone(low: float, high: float, tint: float = 0.03, warmth: float = 0.0) -> tuple[float, ...]:
    """A random colour, chosen as it would look in a photo."""
    return tuple((value / 255) ** 2.2 for value in random_colour(low, high, tint, warmth))


@dataclass
class Mesh:
    parts: list[tuple[np.ndarray, Material]] = field(default_factory=list)

    def triangles(self, corners: np.ndarray, material: Material) -> None:
        self.parts.append((corners.reshape(-1, 3, 3), material))

    def quads(self, corners: np.ndarray, material: Material) -> None:
        self.triangles(corners.reshape(-1, 4, 3)[:, [0, 1, 2, 0, 2, 3]], material)


@dataclass(frozen=True)
class Face:
    """An upright plane to build on. Places on it are along, up and out."""

    mesh: Mesh
    origin: np.ndarray
    angle: float = 0.0

    def at(self, *places: tuple[float, float, float]) -> np.ndarray:
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        axes = np.array([[cos, 0, -sin], UP, [sin, 0, cos]])
        points: np.ndarray = np.array(places) @ axes + self.origin
        return points

    def moved(self, along: float, up: float = 0, out: float = 0, turn: float = 0) -> Face:
        return Face(self.mesh, self.at((along, up, out))[0], self.angle + turn)

    def box(self, along: Span, up: Span, out: Span, material: Material) -> None:
        if along[1] > along[0] and up[1] > up[0]:
            corners = self.at(*((x, y, z) for x in along for y in up for z in out))
            self.mesh.quads(corners[_SIDES], material)

    def sheet(self, along: Span, up: Span, out: float, material: Material, warp: float = 0) -> None:
        """No two panes of a wall lie quite in one plane, and `warp` is how far they stray."""
        (left, right), (low, high) = along, up
        turn, lean = (random.gauss(0, warp) * (b - a) / 2 for a, b in (along, up))
        corners = ((left, low, -turn - lean), (right, low, turn - lean))
        across = ((right, high, turn + lean), (left, high, lean - turn))
        self.mesh.quads(self.at(*((x, y, z + out) for x, y, z in corners + across)), material)

    def border(self, along: Span, up: Span, out: Span, width: float, material: Material) -> None:
        """Four boxes round the inside of a rectangle."""
        (left, right), (low, high) = along, up
        for side in ((left, left + width), (right - width, right)):
            self.box(side, up, out, material)
        for side in ((low, low + width), (high - width, high)):
            self.box((left + width, right - width), side, out, material)
