"""Resizing, and the working sizes that the networks run at."""

import math
from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor

Size = tuple[int, int]

LEAST_SIDE = 16


def size_of(image: Tensor) -> Size:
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
    if size_of(image) == size:
        return image
    shrinks = size[0] < image.shape[-2] or size[1] < image.shape[-1]
    return F.interpolate(image, size, mode="bilinear", antialias=shrinks)


def halved(image: Tensor) -> Tensor:
    height, width = size_of(image)
    if height % 2 or width % 2:
        return resize(image, ((height + 1) // 2, (width + 1) // 2))
    rows = image[:, :, ::2] + image[:, :, 1::2]
    return (rows[..., ::2] + rows[..., 1::2]).div_(4)
