"""A network's largest layers, in bands of rows that fit a core's cache."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..runtime.gpu.launch import is_queued
from ..runtime.parallel import across_cores
from .convolutions import is_cpu_inference

_ROWS = 64
_REACH = 4
_LEAST_PIXELS = 100_000


def is_banded(image: Tensor) -> bool:
    height, width = image.shape[2:]
    is_large = height > _ROWS and height * width >= _LEAST_PIXELS
    return is_large and is_cpu_inference(image) and not is_queued(image)


def in_bands(layers: Callable[..., Tensor], *images: Tensor) -> Tensor:
    """`layers(*images)`, if they see no more than `_REACH` of the first image's rows away.

    The other images and the result may be half as tall.
    """
    if not is_banded(images[0]):
        return layers(*images)
    height = images[0].shape[2]

    def cut(image: Tensor, start: int, stop: int, rows: int) -> Tensor:
        return image[:, :, start * image.shape[2] // rows : stop * image.shape[2] // rows]

    def band(top: int) -> Tensor:
        first, last = max(0, top - _REACH), min(height, top + _ROWS + _REACH)
        result = layers(*(cut(image, first, last, height) for image in images))
        return cut(result, top - first, top - first + _ROWS, last - first)

    start = band(0)
    size = (1, start.shape[1], start.shape[2] * height // _ROWS, start.shape[3])
    whole = torch.empty(size, memory_format=torch.channels_last)

    def put(top: int) -> None:
        cut(whole, top, top + _ROWS, height).copy_(band(top) if top else start)

    across_cores(put, range(0, height, _ROWS), whole.device)
    return whole
