"""A sky as a look holds it: a grid of colours, and clouds as a residual in log colour."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.colour import luminance
from ..imaging.filters import blur, fill, weighted_mean
from ..imaging.resize import Size, resize, size_of
from ..runtime.gpu.fusion import fused
from .look import SKY_GRID

_TOE = 0.08  # Keeps the noise of a black sky from counting as contrast.


def to_log(colour: Tensor) -> Tensor:
    return (colour + _TOE).log()


@fused
def from_log(log_colour: Tensor) -> Tensor:
    colour = (log_colour.exp() - _TOE).clamp_min(0)
    # Light past white spills into the other channels, as on film, and does not clip flat.
    excess = F.softplus(colour.amax(-3, keepdim=True) - 1, beta=25)
    return (colour / (1 + excess)).lerp(torch.ones_like(excess), (0.35 * excess).clamp(max=1))


def horizon_of(matte: Tensor) -> float:
    """How far down the picture its sky reaches, from 0 to 1, heedless of a few stray gaps."""
    above = matte[0, 0].mean(1).sqrt().cumsum(0)
    if above[-1] < 1e-3:
        return 0.5
    return max(0.15, (float((above < 0.97 * above[-1]).sum()) + 1) / len(above))


def above_horizon(image: Tensor, horizon: float) -> Tensor:
    return image[:, :, : max(2, round(horizon * image.shape[2]))]


def colour_grid(sky: Tensor, seen: Tensor) -> Tensor:
    """Mean colours [B, 3, 8, 4]. A hidden cell takes its row's, so no skyline leaves a trace."""
    cells = F.interpolate(
        torch.cat([sky * seen, seen], 1), (64, 64), mode="bilinear", antialias=True
    )
    colour, weight = F.adaptive_avg_pool2d(cells, SKY_GRID).tensor_split([3], 1)
    row_weight = weight.mean(3, keepdim=True)
    rows = colour.mean(3, keepdim=True) / row_weight.clamp_min(1e-6)
    rows = fill(rows, (row_weight * 30).clamp(max=1))
    return ((colour + 0.08 * rows) / (weight + 0.08)).clamp(0, 1)


def gradient_of(grid: Tensor, size: Size) -> Tensor:
    """The grid as a cloudless sky of `size`, in log colour."""
    smooth = blur(F.interpolate(to_log(grid), (96, 32), mode="bicubic"), 2.5)
    return resize(smooth, size)


def clouds_of(sky: Tensor, seen: Tensor) -> Tensor:
    """What the grid leaves unsaid, continued where the sky is hidden."""
    residual = to_log(sky) - gradient_of(colour_grid(sky, seen), size_of(sky))
    return fill(residual, seen)


def cloud_colour_of(clouds: Tensor, seen: Tensor) -> Tensor:
    """The clouds' main axis of colour [B, 3], one standard deviation long, pointing to light."""
    weighted = (clouds * (seen / seen.sum((2, 3), keepdim=True).clamp_min(1)).sqrt()).flatten(2)
    variances, axes = torch.linalg.eigh((weighted @ weighted.mT).cpu())
    axis = (axes[..., -1] * variances[:, -1:].clamp_min(1e-8).sqrt()).to(clouds.device)
    return torch.where(luminance(axis[..., None, None])[..., 0, 0] < 0, -axis, axis)


def pattern_of(clouds: Tensor, colour: Tensor) -> Tensor:
    """The clouds as one channel, in multiples of their `colour`."""
    axis = colour[..., None, None]
    return (clouds * axis).sum(1, keepdim=True) / axis.square().sum(1, keepdim=True).clamp_min(1e-8)


def grain_of(pattern: Tensor, seen: Tensor) -> Tensor:
    """The share of a pattern's contrast [B, 1] that is finer than 1/80 of its width."""
    fine = pattern - blur(pattern, pattern.shape[3] / 80)
    return weighted_mean(fine.square(), seen).sqrt().flatten(1).clamp(max=1)
