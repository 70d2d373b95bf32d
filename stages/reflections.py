"""Lit windows, mirrored in water."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..graphs import might
from ..imaging.filters import blur, fill, smoothstep
from ..imaging.resize import resize, size_of


class Water(NamedTuple):
    wet: Tensor
    shore: Tensor  # [1, 1, 1, W]: the row that each column is mirrored about.


def water_of(share: Tensor, light: Tensor) -> Water:
    """From the segmenter's `share` of water, at the size of the photo's luminance."""
    wet = smoothstep(resize(share, size_of(light)), 0.5, 0.9)
    wet_columns = wet.amax(2, keepdim=True) > 0.9
    wet = wet * wet_columns.any()
    first_wet = (wet > 0.5).byte().argmax(2, keepdim=True)
    if not might(wet_columns):
        return Water(wet, first_wet)
    shore = blur(fill(first_wet.float(), wet_columns.float()), 8)
    # Still water shows the buildings, which the segmenter takes for more buildings.
    line, sure = _mirror_line(light, shore)
    is_still = (sure * wet_columns).mean() > 0.15
    shore = blur(fill(line, sure), 2).where(is_still, shore)
    below = torch.arange(wet.shape[2], device=wet.device)[:, None] > shore
    wet = torch.maximum(wet, blur(wet_columns.float(), 4) * below * is_still)
    return Water(wet, shore.round().long())


def reflected(emitted: Tensor, water: Water) -> Tensor:
    """The lights above the far shore, mirrored in it and drawn out into streaks."""
    height, width = size = size_of(emitted)
    source = 2 * water.shore - torch.arange(height, device=emitted.device)[:, None]
    seen = (source >= 0) & (source < water.shore)
    mirrored = emitted.gather(2, source.clamp(0, height - 1)) * seen
    return resize(blur(resize(mirrored, (max(1, height // 2), width)), 0.6), size) * water.wet


def _mirror_line(light: Tensor, shore: Tensor) -> tuple[Tensor, Tensor]:
    """For each column, the row above `shore` that the picture mirrors about, and how surely."""
    height, reach = light.shape[2], max(2, light.shape[2] // 6)
    log_light = (light + 0.05).log()
    # A mirror turns each ledge over. Uprights would look mirrored about any row.
    ledges = torch.gradient(log_light, dim=2)[0][0, 0].clamp(-0.2, 0.2)
    rows = torch.arange(height, device=light.device)[:, None]
    steps = torch.arange(2, reach + 2, device=light.device)
    inside = ((rows >= steps) & (rows + steps < height))[..., None]
    above, below = (ledges[(rows + s).clamp(0, height - 1)] * inside for s in (-steps, steps))
    sums = torch.stack([-(above * below).mean(1), (above.square() + below.square()).mean(1) / 2])
    both, energy = blur(sums.flatten(0, 1)[None, :, None], 10).view(sums.shape)
    near = (rows <= shore[0, 0] + 2) & (rows > shore[0, 0] - 0.15 * height)
    likeness, line = (both / (energy + 1e-3) * near).max(0)
    usual = (
        line.float()
        .masked_fill(likeness < likeness.median(0).values, torch.nan)
        .nanmedian(0)
        .values
    )
    sure = smoothstep(likeness, 0.2, 0.35) * ((line - usual).abs() < 0.06 * height)
    return line.float()[None, None, None], sure[None, None, None]
