"""What a lit window shows: a room, drawn softly in the facade's perspective."""

import torch
from torch import Tensor

from ...imaging.enlarge import pick
from ...imaging.filters import smoothstep
from ...imaging.resize import size_of
from ...runtime.gpu.fusion import fused
from .panes import Panes

type Noise = tuple[Tensor, ...]

_BAYS = 64  # Stretches of wall, each furnished in its own way.
_BAY = 1.5  # A bay's width, in halves of the window's height.


def noise_shapes(panes: Panes) -> tuple[tuple[int, ...], ...]:
    return (1, 1, 40, 40), (1, 1, 8, panes.rooms.shape[1] // 4), (6, _BAYS)


def interiors(panes: Panes, power: Tensor, noise: Noise) -> Tensor:
    """The light behind each pixel, with each room's lamp at that `power`."""
    size, rooms = size_of(panes.rooms), panes.rooms[None, None]
    lit = pick(lambda: (power > 0)[panes.rooms], size, slice(0, size[0]), power)
    given = *lit.coordinates(), lit.of(rooms), lit.of(panes.doubt), *map(lit.enlarged, noise[:2])
    tables = power, panes.levels, panes.slopes, *panes.extents, *panes.centres
    glow = _glow(*given, *tables, *torch.special.ndtr(noise[2]))
    return lit.put(torch.zeros_like(panes.light), glow)


@fused
def _glow(
    row: Tensor,
    column: Tensor,
    room: Tensor,
    doubt: Tensor,
    patches: Tensor,
    folds: Tensor,
    *tables: Tensor,
) -> Tensor:
    """The first seven `tables` are by room, and the rest by bay."""
    power, pallor, slope, wide, tall, middle, level = (t.take(room.long()) for t in tables[:7])
    sideways = column - middle
    across, down = sideways / wide, (row - level - sideways * slope) / tall
    lamp = (-0.55 * across.square() - 0.8 * (down + 0.5).square()).exp()
    # The room's place chooses its bays, so that any size of photo agrees.
    along = sideways / (_BAY * tall) + (middle + 2 * level) / 90
    furnished = _furnished(along, down, tables[7:])
    # Pale glass has curtains or blinds of its own.
    furnished = furnished * (1.3 - 0.7 * smoothstep(pallor, 0.3, 0.6))
    curtain = smoothstep(across.abs() + 0.04 * down, 0.66, 0.72)
    inside = furnished.lerp(0.2 * folds - 0.08, curtain) * smoothstep(wide.minimum(tall), 5, 12)
    # Doubtful glass fades out, or it would be a bright blot. A tiny window is always doubtful.
    power = power * (1 - doubt * smoothstep(wide.minimum(tall), 2, 6))
    return power * (0.33 + 0.87 * lamp) * (0.14 * patches + inside).exp()


def _furnished(along: Tensor, down: Tensor, bays: Noise) -> Tensor:
    """Log light: walls that step back under a ceiling with downlights, pictures and furniture."""
    bay = along.floor()
    x, number = along - bay, bay.long() % _BAYS
    depth, spot, hung, top, left, right = (table.take(number) for table in bays)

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
