"""What a lit window shows: a room, drawn softly in the facade's perspective."""

import torch
from torch import Tensor

from ...imaging.enlarge import sample_at
from ...imaging.filters import smoothstep
from ...imaging.resize import size_of
from ...runtime.graphs import places_of
from .panes import Panes

Noise = tuple[Tensor, ...]

_BAYS = 64  # Stretches of wall, each furnished in its own way.
_BAY = 1.5  # A bay's width, in halves of the window's height.


def noise_shapes(panes: Panes) -> tuple[tuple[int, ...], ...]:
    return (1, 1, 40, 40), (1, 1, 8, panes.rooms.shape[1] // 4), (6, _BAYS)


def interiors(panes: Panes, power: Tensor, noise: Noise) -> Tensor:
    """The light behind each pixel, with each room's lamp at that `power`."""
    size, places = size_of(panes.rooms), places_of((power > 0)[panes.rooms])
    row, column, room = places // size[1], places % size[1], panes.rooms.take(places).long()
    (wide, tall), (middle, level) = (
        [part.take(room) for part in pair] for pair in (panes.extents, panes.centres)
    )
    sideways = column - middle
    across, down = sideways / wide, (row - level - sideways * panes.slopes.take(room)) / tall
    patches, folds = (sample_at(field, size, row, column).flatten() for field in noise[:2])
    lamp = (-0.55 * across.square() - 0.8 * (down + 0.5).square()).exp()
    # The room's place chooses its bays, so that any size of photo agrees.
    along = sideways / (_BAY * tall) + (middle + 2 * level) / 90
    furnished = _furnished(along, down, torch.special.ndtr(noise[2]))
    # Pale glass has curtains or blinds of its own.
    furnished = furnished * (1.3 - 0.7 * smoothstep(panes.levels, 0.3, 0.6)).take(room)
    curtain = smoothstep(across.abs() + 0.04 * down, 0.66, 0.72)
    inside = furnished.lerp(0.2 * folds - 0.08, curtain) * smoothstep(wide.minimum(tall), 5, 12)
    glow = power.take(room) * (0.33 + 0.87 * lamp) * (0.14 * patches + inside).exp()
    return panes.light.new_zeros(size[0] * size[1]).scatter_(0, places, glow).view(1, 1, *size)


def _furnished(along: Tensor, down: Tensor, bays: Tensor) -> Tensor:
    """Log light: walls that step back under a ceiling with downlights, pictures and furniture."""
    bay = along.floor()
    depth, spot, hung, top, left, right = bays[:, bay.long() % _BAYS]
    x = along - bay

    def between(value: Tensor, low: Tensor | float, high: Tensor | float, soft: float) -> Tensor:
        return smoothstep(value - low, -soft, soft) * smoothstep(high - value, -soft, soft)

    below = down - (-0.72 + 0.25 * depth * between(x, 0, 1, 0.12))
    aside = (x - 0.3 - 0.4 * spot).square_()
    wash = (-aside / (0.01 + 0.12 * below.clamp_min(0)) - 1.6 * below.abs()).exp()
    wall = (0.15 - 0.45 * depth) * between(x, 0.02, 0.98, 0.03) + 0.55 * wash
    picture = between(x, 0.2 + 0.2 * left, 0.6 + 0.2 * right, 0.03) * (hung > 0.5)
    wall = wall - 0.3 * picture * between(down, -0.25, 0.05 + 0.2 * top, 0.04)
    downlight = (-aside / 0.0012 - (below + 0.14).square_() / 0.0008).exp()
    room: Tensor = (1.6 * downlight - 0.2).lerp(wall, smoothstep(below, -0.03, 0.03))
    furniture = between(x, 0.05 + 0.3 * left, 0.95 - 0.3 * right, 0.04)
    return room - 0.4 * furniture * smoothstep(down - 0.5 * top, 0.4, 0.48)
