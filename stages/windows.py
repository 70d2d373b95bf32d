"""Lit windows: each pane glows behind the photo's own frames and bars, at full size."""

import torch
from torch import Tensor

from ..imaging.colour import luminance
from ..imaging.filters import blur, fill, smoothstep
from ..imaging.noise import seeded, smooth_noise
from ..imaging.pixels import enlarge_rows, sample_at
from ..imaging.resize import resize, size_of
from ..looks.look import Look
from .panes import Panes
from .picture import Layer, Picture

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
    spill = _spill(glow * _glass_at(panes.glass, panes.light), panes.water).to(device)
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
        shapes = ((light.flatten() + 0.04) / (levels[room] + 0.04)).clamp(0.08, 2.2) ** 1.15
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
    """The light behind each pixel: a lamp high in each room, and soft shapes below it."""
    row, column = (power[panes.rooms] > 0).nonzero(as_tuple=True)
    room = panes.rooms[row, column]
    across, down = ((torch.stack([column, row], 1) - panes.centres[room]) / panes.extents[room]).T
    noise = smooth_noise((160, 160), 40, seeded(seed, _ROOMS))
    shapes = sample_at(noise, size_of(panes.rooms), row, column).flatten()
    lamp = (-0.55 * across.square() - 0.8 * (down + 0.5).square()).exp()
    glow = torch.zeros_like(panes.light)
    glow[0, 0, row, column] = power[room] * (0.3 + 0.85 * lamp) * (0.13 * shapes).exp()
    return glow


def _spill(emitted: Tensor, water: Tensor) -> Tensor:
    height, width = size_of(emitted)
    small = resize(emitted, (height // 4, width // 4))
    near, far = blur(small, 1.5), blur(small, 7)
    # More falls below a window than above it.
    below = far[:, :, (torch.arange(far.shape[2]) - 4).clamp_min(0)]
    wet = smoothstep(resize(water, size_of(small)), 0.5, 0.9)
    return 0.5 * (0.9 * near + 1.6 * below).tanh() + 0.4 * (6 * _reflected(small, wet)).tanh()


def _reflected(emitted: Tensor, water: Tensor) -> Tensor:
    """The lights above the far shore, mirrored in it and drawn out into streaks."""
    height, width = size_of(emitted)
    wet_columns = water.amax(2) > 0.9
    if not wet_columns.any():
        return water * 0
    first_wet = (water > 0.5).byte().argmax(2, keepdim=True).float()
    shore = blur(fill(first_wet, wet_columns[:, :, None].float()), 8).round().long()
    source = 2 * shore - 2 - torch.arange(height)[:, None]
    mirrored = emitted.gather(2, source.clamp(0, height - 1)) * ((source >= 0) & (source < shore))
    streaks = resize(blur(resize(mirrored, (max(1, height // 3), width)), 0.8), (height, width))
    return streaks * water
