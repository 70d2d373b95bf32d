"""Lit windows: each pane glows behind the photo's own frames and bars, at full size."""

import torch
from torch import Tensor

from ..imaging.colour import luminance
from ..imaging.filters import blur, smoothstep
from ..imaging.noise import seeded
from ..imaging.pixels import enlarge_rows, sample_at
from ..imaging.resize import resize, size_of
from ..looks.look import Look
from .panes import Panes
from .picture import Layer, Picture
from .reflections import reflected

_ROOMS = 4  # The purpose of the seed.
# How fast each channel saturates under a lamp of warmth 0 and 1.
_WHITE, _AMBER = (1.9, 1.9, 1.8), (2.7, 1.15, 0.33)


def light_windows(
    picture: Picture,
    base: Layer,
    panes: Panes,
    look: Look,
    amount: float = 1.0,
    share: float | None = None,
    warmth: float | None = None,
    seed: int = 0,
) -> Layer:
    """Add light to `base`. `amount` scales the look's; `share` and `warmth` replace the look's."""
    own_amount, own_share, own_warmth = look.windows.tolist()
    share, warmth = own_share if share is None else share, own_warmth if warmth is None else warmth
    power, lamps = _switch_on(panes, share, warmth, seed)
    power = power * amount * own_amount
    if not power.any():
        return base
    device, size = picture.device, picture.size
    glow = _interiors(panes, power, seed)
    spill = _spill(glow * _glass_at(panes.glass, panes.light), panes).to(device)
    maps = torch.cat([panes.glass, glow], 1).to(device)
    rooms, levels, lamps = (t.to(device) for t in (panes.rooms, panes.levels, lamps))
    colour = _exposed(0.55 * _lamp(torch.tensor([warmth], device=device))).view(3, 1, 1)
    rows_in, columns_in = (
        ((torch.arange(full, device=device) + 0.5) * (small / full)).long().clamp(max=small - 1)
        for full, small in zip(size, rooms.shape, strict=True)
    )
    lit = maps[0, 2] > 0

    def layer(rows: slice, photo: Tensor) -> Tensor:
        result = base(rows, photo).clamp(0, 1)
        # Spilt light shows a surface's own colour; the lens adds a little that does not.
        spilt = (photo * 0.85 + 0.2).mul_(enlarge_rows(spill, size, rows)).mul_(colour)
        result.lerp_(result.new_ones(()), spilt)
        row, column = lit[rows_in[rows]][:, columns_in].nonzero(as_tuple=True)
        room = rooms[rows_in[row + rows.start], columns_in[column]]
        light = luminance(photo[:, :, row, column][:, :, None])
        here = sample_at(maps, size, row + rows.start, column)
        glass, level = _glass_at(here[:, :2], light).flatten(), here[0, 2, 0]
        # Curtains and furniture keep their shapes, as paler and darker parts of the glow.
        shapes = ((light.flatten() + 0.04) / (levels[room] + 0.04)).clamp(0.2, 2.2) ** 1.1
        inside, outside = _exposed(lamps[room].T * (level * shapes)), result[0, :, row, column]
        # The room outshines what the glass mirrored, which would otherwise turn it pink.
        mirrored = outside * (1 - 0.82 * (3 * level).clamp(max=1))
        result[0, :, row, column] = outside.lerp(inside + mirrored * (1 - inside), glass)
        return result

    return layer


def _glass_at(lines: Tensor, light: Tensor) -> Tensor:
    return smoothstep(lines[:, :1] * light + lines[:, 1:], 0.1, 0.9)


def _lamp(warmth: Tensor) -> Tensor:
    return warmth.new_tensor(_WHITE).lerp(
        warmth.new_tensor(_AMBER), warmth.clamp(0, 1)[:, None] ** 0.4
    )


def _exposed(light: Tensor) -> Tensor:
    """Saturate as film does: a dim room is orange, and a bright one pale."""
    return 1 - (-light).exp()


def _switch_on(panes: Panes, share: float, warmth: float, seed: int) -> tuple[Tensor, Tensor]:
    """Each room's power and lamp, drawn by its place, so that any size of photo agrees."""
    size = size_of(panes.rooms)
    generator, radius = seeded(seed, _ROOMS), panes.extents.prod(1).sqrt()
    coarse, fine = (
        sample_at(torch.randn(1, 3, *cells, generator=generator), size, *panes.centres.T.flip(0))[
            0, :, 0
        ]
        for cells in ((23, 29), (140, 90))
    )
    order, strength, tint = torch.special.ndtr(1.5 * torch.where(radius > 6, coarse, fine))
    # A window that fills much of the frame is the picture's subject, and comes on early.
    prominence = smoothstep(radius, 6, 18)
    on = smoothstep(share * panes.chance * 1.06 - order * (1 - 0.22 * prominence), 0, 0.06)
    power = on * (0.4 + 1.2 * strength).lerp(0.7 + 0.5 * strength, prominence)
    return power, _lamp(warmth + (tint - 0.5) * (0.8 - 0.55 * prominence))


def _interiors(panes: Panes, power: Tensor, seed: int) -> Tensor:
    """The light behind each pixel: a lamp high in each room, its furniture and its curtains."""
    size, generator = size_of(panes.rooms), seeded(seed, _ROOMS)
    row, column = (power[panes.rooms] > 0).nonzero(as_tuple=True)
    room = panes.rooms[row, column]
    extents = panes.extents[room]
    across, down = ((torch.stack([column, row], 1) - panes.centres[room]) / extents).T
    shapes, furniture, folds = (
        sample_at(torch.randn(1, 1, *cells, generator=generator), size, row, column).flatten()
        for cells in ((40, 40), (8, 90), (8, size[1] // 4))
    )
    lamp = (-0.55 * across.square() - 0.8 * (down + 0.5).square()).exp()
    # Only upright lines are drawn, since perspective leaves those upright.
    low = smoothstep(down + 0.3 * smoothstep(furniture, -0.2, 0.2), 0.72, 0.86)
    curtain = smoothstep(across.abs() + 0.05 * down, 0.58, 0.64)
    inside = (-0.3 * low).lerp(0.2 * folds - 0.08, curtain) * smoothstep(extents.amin(1), 5, 12)
    glow = torch.zeros_like(panes.light)
    glow[0, 0, row, column] = power[room] * (0.33 + 0.87 * lamp) * (0.16 * shapes + inside).exp()
    return glow


def _spill(emitted: Tensor, panes: Panes) -> Tensor:
    height, width = size_of(emitted)
    small = resize(emitted, (height // 4, width // 4))
    near, far = blur(small, 1.5), blur(small, 7)
    # More falls below a window than above it.
    below = far[:, :, (torch.arange(far.shape[2]) - 4).clamp_min(0)]
    mirrored = reflected(small, panes.water, panes.light)
    return 0.5 * (0.9 * near + 1.6 * below).tanh() + 0.55 * (5 * mirrored).tanh()
