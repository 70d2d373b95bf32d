"""Locally affine colour models (Luan et al. 2017, supplement, sections 5 and 6).

A field of models is [1, 12, H, W]: for each output channel, three slopes and an offset.
"""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from ..runtime.gpu.fusion import fused, fuses
from .filters import blur, fill
from .resize import halved, resizing, size_of


def fit_affine(
    source: Tensor,
    target: Tensor,
    weight: Tensor,
    sigma: float = 1.5,
    ridge: float = 2e-3,
    doubt: float = 0.0,
) -> Tensor:
    """The models that take `source` to `target` around each pixel, at half their size.

    Where the source is flat, the slopes fall back on a plain gain and not on zero, so that
    detail too fine for `source` keeps its contrast. Flat is a variance under `ridge`, plus
    `doubt` times what no model explains: texture that was redrawn would otherwise be wiped out.
    """
    if fuses(source):
        sums = halved(_all_moments(source, target, weight))
    else:  # A few planes at a time, so that no stack of 26 is ever held at the whole size.
        sums = torch.cat([halved(planes) for planes in _moments(source, target, weight)], 1)
    models, known = _solved(blur(sums, sigma), ridge, doubt or None)
    return smooth_models(fill(models, known).where(known.any(), models), halved(source))


def _moments(source: Tensor, target: Tensor, weight: Tensor) -> Iterator[Tensor]:
    weight = weight + 1e-4
    weighted = [source * weight, target * weight]
    yield from weighted
    yield from (plane * source for image in weighted for plane in image.split(1, 1))
    yield target.square().sum(1, keepdim=True) * weight
    yield weight


@fused
def _all_moments(source: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    return torch.cat([*_moments(source, target, weight)], 1)


@fused
def _solved(sums: Tensor, ridge: float, doubt: float | None) -> tuple[Tensor, Tensor]:
    """The models, and how far there was weight to fit them to."""
    means, moments, energy, _ = (sums / sums[:, -1:])[0].split([6, 18, 1, 1])
    covariance = moments.unflatten(0, (6, 3)) - means[:, None] * means[None, :3]
    identity = torch.eye(3, device=sums.device)[..., None, None]
    gain = (means[3:] + 0.02) / (means[:3] + 0.02)

    def solve(ridge: float | Tensor) -> Tensor:
        inverse = _inverse(covariance[:3] + ridge * identity)
        cross: Tensor = covariance[3:] + ridge * identity * gain
        return (cross[:, :, None] * inverse[None]).sum(1)

    slopes = solve(ridge)
    if doubt is not None:
        missed = energy[0] - means[3:].square().sum(0) - (slopes * covariance[3:]).sum(0).sum(0)
        slopes = solve(ridge + doubt * missed.clamp_min(0) / (gain.square().mean(0) + 0.1))
    offsets = means[3:] - (slopes * means[None, :3]).sum(1)
    models = torch.cat([slopes, offsets[:, None]], 1).flatten(0, 1)[None]
    return models, (sums[:, -1:] * 8 - 0.01).clamp(0, 1)


def _inverse(matrix: Tensor) -> Tensor:
    """Invert symmetric matrices [3, 3, H, W] by cofactors, far faster than a batched solve."""
    after, before = matrix.roll(-1, 0), matrix.roll(1, 0)
    cofactors = after.roll(-1, 1) * before.roll(1, 1) - after.roll(1, 1) * before.roll(-1, 1)
    return cofactors / (matrix[0] * cofactors[0]).sum(0)


def smooth_models(models: Tensor, guide: Tensor, radius: int = 2, edge: float = 0.1) -> Tensor:
    """A joint bilateral filter, by rows then columns: models mix only among like colours."""
    for axis in (2, 3):
        padding = (radius, radius, 0, 0) if axis == 3 else (0, 0, radius, radius)
        padded = F.pad(torch.cat([guide, models], 1), padding, mode="replicate")
        around = (padded.narrow(axis, start, guide.shape[axis]) for start in range(2 * radius + 1))
        models = _mixed(guide, edge, *around)
    return models


@fused
def _mixed(guide: Tensor, edge: float, *around: Tensor) -> Tensor:
    radius = len(around) // 2
    total, weights = around[0][:, 3:] * 0, guide[:, :1] * 0
    for start, near in enumerate(around):
        unlike = (near[:, :3] - guide).square().sum(1, keepdim=True) / (2 * edge * edge)
        weight = (-unlike - (start - radius) ** 2 / (2 * radius**2)).exp()
        total.addcmul_(near[:, 3:], weight)
        weights += weight
    return total / weights


def upsample_models(models: Tensor, guide: Tensor, fine: Tensor, edge: float = 0.1) -> Tensor:
    """Joint bilateral upsampling (Kopf et al. 2007): each pixel of `fine` takes the models of
    those among its four neighbours in `guide` that have its colour."""
    neighbours = []
    for small, large in zip(size_of(guide), size_of(fine), strict=True):
        at = (torch.arange(large, device=fine.device) + 0.5) * (small / large) - 0.5
        before, past = at.floor().long(), at - at.floor()
        neighbours.append(
            [(before.clamp_min(0), 1 - past), ((before + 1).clamp(max=small - 1), past)]
        )
    both = torch.cat([guide, models], 1)
    total, weights = fine.new_zeros(1, 12, *size_of(fine)), torch.zeros_like(fine[:, :1])
    for columns, across in neighbours[1]:
        wide = both[..., columns]
        for rows, down in neighbours[0]:
            near = wide.index_select(2, rows)
            unlike = (near[:, :3] - fine).square_().sum(1, keepdim=True) / (2 * edge**2)
            weight = (unlike.clamp_(max=8).neg_().exp_()).mul_(down[:, None] * across)
            total.addcmul_(near[:, 3:], weight)
            weights += weight
    return total.div_(weights)


def apply_affine(models: Tensor, image: Tensor) -> Tensor:
    """Each pixel under its model, from models of any size."""
    return under_models(resizing(models, size_of(image)), image)


@fused
def under_models(models: Tensor, image: Tensor, coverage: Tensor | None = None) -> Tensor:
    """If `image` is premultiplied by a `coverage`, so is the result."""
    rows = torch.unflatten(models, 1, (3, 4))
    result = rows[:, :, 3].clone() if coverage is None else rows[:, :, 3] * coverage
    for channel in range(3):
        result.addcmul_(rows[:, :, channel], image[:, channel : channel + 1])
    return result
