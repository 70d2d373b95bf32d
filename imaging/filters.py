"""Blurs, morphology and hole filling. Borders repeat the edge pixel."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from ..runtime.gpu.fusion import Filtered, Operand, fused, fuses, planewise, stored
from ..runtime.gpu.launch import launch
from .resize import resize, resizing, size_of


@planewise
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
    return stored(blurring(image, sigma))


def blurring(image: Tensor, sigma: float) -> Operand:
    """`blur`, for a fused function to read."""
    height, width = size_of(image)
    if sigma >= 3:
        factor = sigma / 1.4
        small = resize(image, (math.ceil(height / factor), math.ceil(width / factor)))
        # Shrinking and enlarging each add a variance of 1/6 of a small pixel.
        return resizing(blur(small, math.sqrt(1.4**2 - 1 / 3)), (height, width))
    radius = math.ceil(3 * sigma)
    if fuses(image):
        return _over_square("blurred", image, radius, -0.5 / sigma**2, torch.float32)
    taps = [math.exp(-0.5 * (offset / sigma) ** 2) for offset in range(radius + 1)]
    taps = [tap / (2 * sum(taps) - 1) for tap in taps]
    for axis in (2, 3):
        total = image * taps[0]
        for step in range(1, radius + 1):
            for part, shifted in _neighbours(total, image, axis, step):
                part.add_(shifted, alpha=taps[step])
        image = total
    return image


def _over_square(
    how: str, image: Tensor, radius: int, number: float, dtype: torch.dtype
) -> Filtered:
    """In one pass if there is little to do, and else in one for each axis."""
    size = size_of(image)
    if radius < 2 or (radius < 5 and image.numel() * radius**2 < 2e6):
        return Filtered(how, image, size, (radius, radius, number), dtype)
    columns = stored(Filtered(how, image, size, (radius, 0, number), dtype))
    return Filtered(how, columns, size, (0, radius, number), dtype)


def dilate(image: Tensor, radius: int) -> Tensor:
    """The maximum over a square. It takes booleans and integers too, and is quicker on them."""
    return stored(dilating(image, radius))


def erode(image: Tensor, radius: int) -> Tensor:
    return stored(eroding(image, radius))


def dilating(image: Tensor, radius: int) -> Operand:
    return _extreme(image, radius, torch.maximum)


def eroding(image: Tensor, radius: int) -> Operand:
    return _extreme(image, radius, torch.minimum)


def _extreme(image: Tensor, radius: int, pick: Callable[..., Tensor]) -> Operand:
    if fuses(image):
        return _over_square(
            "extreme", image, radius, 1 if pick is torch.maximum else -1, image.dtype
        )
    if image.dtype == torch.bool:  # Only the byte kernels are vectorised.
        return stored(_extreme(image.view(torch.uint8), radius, pick)).view(torch.bool)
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
    return ratio(*(part.sum((2, 3), keepdim=True) for part in (image * weight, weight)), 1e-6)


@planewise
def ratio(total: Tensor, weight: Tensor, least: float) -> Tensor:
    return total / weight.clamp_min(least)


def fill(image: Tensor, weight: Tensor) -> Tensor:
    """Keep `image` where `weight` is 1, and continue it smoothly where it is 0 (push-pull)."""
    return _pull(torch.cat([image * weight, weight], 1))


def _pull(weighted: Tensor) -> Tensor:
    colour, weight = weighted[:, :-1], weighted[:, -1:]
    height, width = size = size_of(weighted)
    if height == width == 1:
        return ratio(colour, weight, 1e-12)
    coarse = _pull(_doubled(resizing(weighted, ((height + 1) // 2, (width + 1) // 2))))
    return _known_or(resizing(coarse, size), colour, weight)


@planewise
def _doubled(weighted: Tensor) -> Tensor:
    """A half-known cell speaks for itself, so that fills stay local."""
    return 2 * weighted


@planewise
def _known_or(coarse: Tensor, colour: Tensor, weight: Tensor) -> Tensor:
    return coarse.lerp(ratio(colour, weight, 1e-12), weight.clamp(max=1))


def smooth_within_edges(image: Tensor, guide: Tensor, sigma: float, edge: float) -> Tensor:
    """The guided filter (He et al. 2010): it follows the guide's steps that are over `edge`."""
    moments = torch.cat([image, guide, guide * image, guide * guide], 1)
    slope, offset = blur(_line_through(blurring(moments, sigma), edge), sigma).chunk(2, 1)
    return slope * guide + offset


@fused
def _line_through(moments: Tensor, edge: float) -> Tensor:
    image, guide, product, square = moments.chunk(4, 1)
    slope = (product - guide * image) / ((square - guide * guide).clamp_min(0) + edge * edge)
    return torch.cat([slope, image - slope * guide], 1)


def spread_within_edges(values: Tensor, guide: Tensor, reach: int, edge: float) -> Tensor:
    """Average over about `reach` pixels, but not across steps of the guide taller than `edge`.

    The domain transform of Gastal and Oliveira (2011), taken in strides that halve.
    """
    values, paths = values.clone(), [_path(guide, axis, edge) for axis in (2, 3)]
    for stride in (reach >> n for n in range(1, reach.bit_length())):
        for axis, path in zip((2, 3), paths, strict=True):
            values = _spread(values, path, axis, stride)
    return values


def _path(guide: Tensor, axis: int, edge: float) -> Tensor:
    """How far each pixel is from the border, in edges crossed."""
    before = torch.cat(
        [guide.narrow(axis, 0, 1), guide.narrow(axis, 0, guide.shape[axis] - 1)], axis
    )
    steps = _steps(guide, before, edge)
    if axis == 2 and steps.is_cuda:  # A GPU sums along rows far faster.
        return steps.mT.contiguous().cumsum(3).mT.contiguous()
    return steps.cumsum(axis)


@fused
def _steps(guide: Tensor, before: Tensor, edge: float) -> Tensor:
    step = (guide - before).abs().amax(1, keepdim=True)
    return (step - 0.004).clamp_min(0) / edge  # Grain is no edge.


def _spread(values: Tensor, path: Tensor, axis: int, stride: int) -> Tensor:
    if fuses(values) and fuses(path):
        result, offset = torch.empty_like(values), (stride, 0) if axis == 2 else (0, stride)
        body = "t2(b, c)(y, x) = spread(t0(b, c), t1(b, c), y, x, n0, n1);"
        launch(body, values.shape, [values, path, result], offset)
        return result
    if (length := values.shape[axis] - stride) > 0:
        near, far = ((axis, start, length) for start in (0, stride))
        flow = (path.narrow(*near) - path.narrow(*far)).clamp_min_(-20).exp_()
        change = values.narrow(*far) - values.narrow(*near)
        values.narrow(*near).addcmul_(change, flow, value=1 / 3)
        values.narrow(*far).addcmul_(change, flow, value=-1 / 3)
    return values
