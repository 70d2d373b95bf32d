"""Lit windows, mirrored in water."""

import torch
from torch import Tensor

from ..imaging.filters import blur, fill, smoothstep
from ..imaging.resize import resize, size_of


def reflected(emitted: Tensor, water: Tensor, light: Tensor) -> Tensor:
    """The lights above the far shore, mirrored in it and drawn out into streaks."""
    height, width = size = size_of(emitted)
    wet = smoothstep(resize(water, size), 0.5, 0.9)
    wet_columns = wet.amax(2, keepdim=True) > 0.9
    if not wet_columns.any():
        return wet * 0
    rows = torch.arange(height)[:, None]
    first_wet = (wet > 0.5).byte().argmax(2, keepdim=True).float()
    shore = blur(fill(first_wet, wet_columns.float()), 8)
    # Still water shows the buildings, which the segmenter takes for more buildings.
    line, sure = _mirror_line(resize(light, size), shore)
    if (sure * wet_columns).mean() > 0.15:
        shore = blur(fill(line, sure), 2)
        wet = torch.maximum(wet, blur(wet_columns.float(), 4) * (rows > shore))
    shore = shore.round().long()
    source = 2 * shore - rows
    mirrored = emitted.gather(2, source.clamp(0, height - 1)) * ((source >= 0) & (source < shore))
    streaks = resize(blur(resize(mirrored, (max(1, height // 2), width)), 0.6), size)
    return streaks * wet


def _mirror_line(light: Tensor, shore: Tensor) -> tuple[Tensor, Tensor]:
    """For each column, the row above `shore` that the picture mirrors about, and how surely."""
    height, reach = light.shape[2], max(2, light.shape[2] // 6)
    log_light = (light + 0.05).log()
    # A mirror turns each ledge over. Uprights would look mirrored about any row.
    ledges = torch.gradient(log_light, dim=2)[0][0, 0].clamp(-0.2, 0.2)
    rows, steps = torch.arange(height)[:, None], torch.arange(2, reach + 2)
    inside = ((rows >= steps) & (rows + steps < height))[..., None]
    above, below = (ledges[(rows + s).clamp(0, height - 1)] * inside for s in (-steps, steps))
    sums = torch.stack([-(above * below).mean(1), (above.square() + below.square()).mean(1) / 2])
    both, energy = blur(sums.flatten(0, 1)[None, :, None], 10).view(sums.shape)
    near = (rows <= shore[0, 0] + 2) & (rows > shore[0, 0] - 0.15 * height)
    likeness, line = (both / (energy + 1e-3) * near).max(0)
    usual = line[likeness >= likeness.median()].median()
    sure = smoothstep(likeness, 0.2, 0.35) * ((line - usual).abs() < 0.06 * height)
    return line.float()[None, None, None], sure[None, None, None]
