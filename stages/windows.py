"""Lit windows: each pane glows through the photo's own frames and bars, at full size."""

import torch
from torch import Tensor

from ..errors import require_range
from ..imaging.colour import luminance
from ..imaging.filters import blur, smoothstep
from ..imaging.noise import seeded, smooth_noise
from ..imaging.pixels import enlarge_rows, sample_at
from ..imaging.resize import resize, size_of
from ..looks.look import Look
from .panes import LEVELS, Panes
from .picture import Layer, Picture

_ROOMS = 4  # The purpose of the seed.
_CANDLE, _DAYLIGHT = (3.0, 1.15, 0.3), (1.7, 1.75, 1.7)  # Optical densities at warmth 1 and 0.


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
    require_range("The windows' amount", amount, 0, 3)
    require_range("The share of windows lit", share, 0, 1)
    require_range("The windows' warmth", warmth, 0, 1)
    power, tints = _rooms(panes, share, warmth, seed)
    power = power * amount * own_amount
    if not power.any():
        return base
    device, size = picture.device, picture.size
    glow = _interiors(panes, power, seed).to(device)
    numbers, response, tints = (t.to(device) for t in (panes.numbers, panes.response, tints))
    spill = _spill(glow * _through(response, numbers, panes.light.to(device)))
    colour = 1 - (-0.8 * _density(torch.tensor([warmth], device=device))).exp().view(3, 1, 1)
    rows_in, columns_in = (
        ((torch.arange(full, device=device) + 0.5) * (small / full)).long().clamp(max=small - 1)
        for full, small in zip(size, numbers.shape, strict=True)
    )
    lit = glow[0, 0] > 0

    def layer(rows: slice, photo: Tensor) -> Tensor:
        result = base(rows, photo).clamp(0, 1)
        # Spilt light shows a surface's own colour; the lens adds a little that does not.
        added = enlarge_rows(spill, size, rows) * colour * (photo + 0.12)
        row, column = lit[rows_in[rows]][:, columns_in].nonzero(as_tuple=True)
        window = numbers[rows_in[row + rows.start], columns_in[column]]
        light = luminance(photo[:, :, row, column][:, :, None]).flatten()
        level = sample_at(glow, size, row + rows.start, column).flatten()
        added[0, :, row, column] += tints[window].T * level * _through(response, window, light)
        # A screen blend that saturates as film does: dim rooms are orange, bright ones pale.
        return 1 - (1 - result) * added.neg_().exp_()

    return layer


def _density(warmth: Tensor) -> Tensor:
    cold, warm = warmth.new_tensor(_DAYLIGHT), warmth.new_tensor(_CANDLE)
    return cold.lerp(warm, warmth.clamp(0, 1)[:, None] ** 0.6)


def _rooms(panes: Panes, share: float, warmth: float, seed: int) -> tuple[Tensor, Tensor]:
    """Each window's power and colour, drawn by its place so that any size of photo agrees."""
    field = torch.randn(1, 3, 61, 47, generator=seeded(seed, _ROOMS))
    height, width = panes.numbers.shape
    draws = sample_at(field, (height, width), panes.centres[:, 1], panes.centres[:, 0])[0, :, 0]
    order, strength, tint = torch.special.ndtr(draws * 1.5)
    # A window that fills much of the frame is the picture's subject, and comes on early.
    prominence = smoothstep(panes.extents.prod(1).sqrt() / (height * width) ** 0.5, 0.008, 0.03)
    order = order * (1 - 0.3 * prominence)
    on = smoothstep(share * panes.chance * 1.06 - order, 0, 0.06)
    power = on * (0.45 + 0.75 * strength).lerp(0.75 + 0.35 * strength, prominence)
    return power, _density(warmth + (tint - 0.5) * (0.55 - 0.3 * prominence))


def _interiors(panes: Panes, power: Tensor, seed: int) -> Tensor:
    """The light behind each pixel: a lamp high in each room, and soft shapes below it."""
    row, column = (power[panes.numbers] > 0).nonzero(as_tuple=True)
    window = panes.numbers[row, column]
    across, down = (
        (torch.stack([column, row], 1) - panes.centres[window]) / panes.extents[window]
    ).T
    size = size_of(panes.opening)
    shapes = sample_at(
        smooth_noise((192, 192), 64, seeded(seed, _ROOMS)), size, row, column
    ).flatten()
    lamp = (-0.5 * across.square() - 0.7 * (down + 0.45).square()).exp()
    glow = torch.zeros_like(panes.opening)
    glow[0, 0, row, column] = power[window] * (0.38 + 0.62 * lamp) * (0.2 * shapes).exp()
    return glow * panes.opening


def _through(response: Tensor, window: Tensor, light: Tensor) -> Tensor:
    """Look up each pixel's luminance in its window's response."""
    level = light.clamp(0, 0.9999) * (LEVELS - 1)
    index = window * LEVELS + level.long()
    return response.flatten()[index].lerp(response.flatten()[index + 1], level.frac())


def _spill(emitted: Tensor) -> Tensor:
    height, width = size_of(emitted)
    small = resize(emitted, (height // 4, width // 4))
    near, far = blur(small, 1.5), blur(small, 7)
    # More falls below a window than above it.
    below = far[:, :, (torch.arange(far.shape[2], device=far.device) - 4).clamp_min(0)]
    return (0.6 * near + 0.9 * below).tanh()
