"""Blurs, morphology and hole filling. Borders repeat the edge pixel."""

import math
from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from ..runtime.graphs import constant, is_queued
from .resize import resize, size_of


def smoothstep(value: Tensor, low: float | Tensor, high: float | Tensor) -> Tensor:
    """Rise smoothly from 0 at `low` to 1 at `high`."""
    ramp = (value - low).div_(high - low).clamp_(0, 1)
    return torch.rsub(ramp, 3, alpha=2) * ramp * ramp


def _neighbours(
    total: Tensor, image: Tensor, axis: int, step: int
) -> Iterator[tuple[Tensor, Tensor]]:
    """Views of `total`, each with what lies `step` before or after it in `image`, unpadded."""
    length = image.shape[axis]
    step = min(step, length)
    for near, far, border, edge in ((0, step, length - step, length - 1), (step, 0, 0, 0)):
        yield total.narrow(axis, near, length - step), image.narrow(axis, far, length - step)
        yield total.narrow(axis, border, step), image.narrow(axis, edge, 1)


def blur(image: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur. Wide ones run on a smaller copy, so the cost does not grow with sigma."""
    height, width = size_of(image)
    if sigma >= 3:
        factor = sigma / 1.4
        small = resize(image, (math.ceil(height / factor), math.ceil(width / factor)))
        # Shrinking and enlarging each add a variance of 1/6 of a small pixel.
        return resize(blur(small, math.sqrt(1.4**2 - 1 / 3)), (height, width))
    radius = math.ceil(3 * sigma)
    taps = [math.exp(-0.5 * (offset / sigma) ** 2) for offset in range(radius + 1)]
    taps = [tap / (2 * sum(taps) - 1) for tap in taps]
    if image.is_cuda:
        return _convolved(image, constant((*taps[:0:-1], *taps), image.device))
    for axis in (2, 3):
        total = image * taps[0]
        for step in range(1, radius + 1):
            for part, shifted in _neighbours(total, image, axis, step):
                part.add_(shifted, alpha=taps[step])
        image = total
    return image


def _convolved(image: Tensor, taps: Tensor) -> Tensor:
    """In three kernels. `conv2d` would hand one channel to cuDNN, which rounds to ten bits."""
    planes = image.flatten(0, 1)[:, None]
    planes = F.pad(planes, [len(taps) // 2] * 4, mode="replicate").contiguous()
    for shape in ((len(taps), 1), (1, len(taps))):
        kernel = taps.view(1, 1, *shape).to(image.dtype)
        planes = torch.ops.aten._conv_depthwise2d(
            planes, kernel, shape, None, (1, 1), (0, 0), (1, 1)
        )
    return planes.view(image.shape)


def dilate(image: Tensor, radius: int) -> Tensor:
    """The maximum over a square. It takes booleans and integers too, and is quicker on them."""
    return _extreme(image, radius, torch.maximum)


def erode(image: Tensor, radius: int) -> Tensor:
    return _extreme(image, radius, torch.minimum)


def _extreme(image: Tensor, radius: int, pick: Callable[..., Tensor]) -> Tensor:
    if is_queued(image):  # Few kernels matter more there than little work.
        side, pooled = 2 * radius + 1, image.float() if pick is torch.maximum else -image.float()
        for shape in [(side, side)] if radius < 2 else [(side, 1), (1, side)]:
            pooled = F.max_pool2d(pooled, shape, 1, (shape[0] // 2, shape[1] // 2))
        return (pooled if pick is torch.maximum else -pooled).to(image.dtype)
    if image.dtype == torch.bool:  # Only the byte kernels are vectorised.
        return _extreme(image.view(torch.uint8), radius, pick).view(torch.bool)
    reached = 0
    while reached < radius:  # In steps that triple in reach.
        step = min(2 * reached + 1, radius - reached)
        for axis in (2, 3):
            result = image.clone()
            for part, shifted in _neighbours(result, image, axis, step):
                pick(part, shifted, out=part)
            image = result
        reached += step
    return image


def weighted_mean(image: Tensor, weight: Tensor) -> Tensor:
    """Each channel's mean under `weight`, as [B, C, 1, 1]; zero where there is no weight."""
    total = weight.sum((2, 3), keepdim=True).clamp_min(1e-6)
    return (image * weight).sum((2, 3), keepdim=True) / total


def fill(image: Tensor, weight: Tensor) -> Tensor:
    """Keep `image` where `weight` is 1, and continue it smoothly where it is 0 (push-pull)."""
    return _pull(torch.cat([image * weight, weight], 1))


def _pull(weighted: Tensor) -> Tensor:
    colour, weight = weighted[:, :-1], weighted[:, -1:]
    mean = colour / weight.clamp_min(1e-12)
    height, width = size_of(weighted)
    if height == width == 1:
        return mean
    # Doubling the weight lets a half-known cell speak for itself, so that fills stay local.
    coarse = _pull(2 * resize(weighted, ((height + 1) // 2, (width + 1) // 2)))
    return resize(coarse, (height, width)).lerp(mean, weight.clamp(max=1))


def smooth_within_edges(image: Tensor, sigma: float, edge: float) -> Tensor:
    """The guided filter (He et al. 2010) under itself: it keeps steps taller than `edge`."""
    mean, square = blur(torch.cat([image, image * image], 1), sigma).chunk(2, 1)
    variance = (square - mean * mean).clamp_min(0)
    slope = variance / (variance + edge**2)
    slope, offset = blur(torch.cat([slope, mean * (1 - slope)], 1), sigma).chunk(2, 1)
    return slope * image + offset


def spread_within_edges(values: Tensor, guide: Tensor, reach: int, edge: float) -> Tensor:
    """Average over about `reach` pixels, but not across steps of the guide taller than `edge`.

    The domain transform of Gastal and Oliveira (2011), taken in strides that halve.
    """
    values, paths = values.clone(), []
    for axis in (2, 3):
        steps = guide.diff(dim=axis, prepend=guide.narrow(axis, 0, 1)).abs().amax(1, keepdim=True)
        paths.append(((steps - 0.004).clamp_min(0) / edge).cumsum(axis))  # Grain is no edge.
    for stride in (reach >> n for n in range(1, reach.bit_length())):
        for axis, path in zip((2, 3), paths, strict=True):
            if (length := values.shape[axis] - stride) > 0:
                near, far = ((axis, start, length) for start in (0, stride))
                flow = (path.narrow(*near) - path.narrow(*far)).clamp_min_(-20).exp_()
                change = values.narrow(*far) - values.narrow(*near)
                values.narrow(*near).addcmul_(change, flow, value=1 / 3)
                values.narrow(*far).addcmul_(change, flow, value=-1 / 3)
    return values
