"""Resizing, and the working sizes that the networks run at."""

import math
from collections.abc import Sequence
from functools import lru_cache
from types import EllipsisType

import torch
import torch.nn.functional as F
from torch import Tensor

from ..runtime.gpu.fusion import Filtered, Operand, fuses, planewise, stored

type Box = tuple[EllipsisType, slice, slice]
type Size = tuple[int, int]

LEAST_SIDE = 16
_LARGE = 50_000  # Pixels.


def size_of(image: Operand) -> Size:
    return image.shape[-2], image.shape[-1]


def fit_area(size: Sequence[int], area: float) -> Size:
    """The height and width with the shape of `size` and about `area` cells, 2 a side or more."""
    short = max(2, round(math.sqrt(area * min(size) / max(size))))
    long = max(2, round(min(area / 2, short * max(size) / min(size))))
    return (short, long) if size[0] <= size[1] else (long, short)


def fit_within(size: Sequence[int], longest: float) -> Size:
    """`size`, shrunk if a side is past `longest`. A side that would be too short is stretched."""
    scale = min(1.0, longest / max(size))
    height, width = (max(LEAST_SIDE, round(side * scale)) for side in size)
    return height, width


def scaled(size: Size, factor: int) -> Size:
    return size[0] * factor, size[1] * factor


def resize(image: Tensor, size: Size) -> Tensor:
    """Bilinear, averaging properly where it shrinks."""
    height, width = size_of(image)
    if (height, width) == size:
        return image
    if fuses(image):
        return stored(resizing(image, size))
    if size[1] == 1 < size[0]:  # Averaging into one column, torch 2.13 repeats the first row.
        return resize(image.mT, (1, size[0])).mT
    large = max(height * width, size[0] * size[1]) >= _LARGE and height != size[0]
    planar = image.dtype == torch.float32 and image.is_contiguous() and not image.requires_grad
    if large and planar and image.is_cpu:
        # torch resizes planes a pixel at a time, so it is given as few rows as can be.
        if size[0] < height:
            return resize(mix_rows(image, *row_taps(height, size[0], image.device)), size)
        return mix_rows(resize(image, (height, size[1])), *row_taps(height, size[0], image.device))
    shrinks = size[0] < height or size[1] < width
    return F.interpolate(image, size, mode="bilinear", antialias=shrinks)


def resizing(image: Tensor, size: Size) -> Operand:
    """`resize`, for a fused function to read."""
    if size_of(image) == size or not fuses(image):
        return resize(image, size)
    down, across = image.shape[-2] / size[0], image.shape[-1] / size[1]
    if max(down, across) <= 1:
        return Filtered("enlarged", image, size, (down, across, 0))
    if min(down, across) > 1 and down * across > 10:  # Then two passes are quicker than one.
        return resizing(resize(image, (size[0], image.shape[-1])), size)
    return Filtered("shrunk", image, size, (down, across))


@lru_cache(64)
def row_taps(height: int, resized: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """For each resized row, the rows that it is mixed from and their shares."""
    reach = max(1, height / resized)
    with torch.inference_mode(False):
        at = (torch.arange(resized, dtype=torch.float64)[:, None] + 0.5) * height / resized - 0.5
        rows = (at - reach).floor().long() + 1 + torch.arange(math.ceil(2 * reach))
        shares = (reach - (rows - at).abs()).clamp_min(0) * ((rows >= 0) & (rows < height))
        shares = (shares / shares.sum(1, keepdim=True)).float()
        return rows.clamp(0, height - 1).to(device), shares.to(device)


def mix_rows(image: Tensor, rows: Tensor, shares: Tensor) -> Tensor:
    """Row i of the result is the sum over k of `shares[i, k]` times the image's `rows[i, k]`."""
    *planes, height, width = image.shape
    if not image.is_cpu:  # MPS may lack the kernel below.
        mixed = image.index_select(-2, rows[:, 0]).mul_(shares[:, :1])
        for tap in range(1, rows.shape[1]):
            mixed.addcmul_(image.index_select(-2, rows[:, tap]), shares[:, tap, None])
        return mixed
    firsts = torch.arange(0, math.prod(planes) * height, height)[:, None, None]
    mixed = F.embedding_bag(
        (firsts + rows).flatten(0, 1),
        image.contiguous().view(-1, width),
        mode="sum",
        per_sample_weights=shares.repeat(len(firsts), 1),
    )
    return mixed.view(*planes, len(rows), width)


def halved(image: Tensor) -> Tensor:
    height, width = size_of(image)
    if height % 2 or width % 2:
        return resize(image, ((height + 1) // 2, (width + 1) // 2))
    even, odd = image[:, :, ::2], image[:, :, 1::2]
    if fuses(image):
        return _mean_of(even[..., ::2], odd[..., ::2], even[..., 1::2], odd[..., 1::2])
    rows = even + odd
    return (rows[..., ::2] + rows[..., 1::2]).div_(4)


@planewise
def _mean_of(first: Tensor, second: Tensor, third: Tensor, fourth: Tensor) -> Tensor:
    return (first + second + (third + fourth)) / 4
