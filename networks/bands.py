"""A network's largest layers, in bands of rows that fit a core's cache."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..runtime.gpu.launch import is_queued
from ..runtime.parallel import across_cores
from .convolutions import is_cpu_inference

_ROWS = 64
_LEAST_PIXELS = 100_000


def in_bands(layers: Callable[..., Tensor], *images: Tensor, reach: int = 4) -> Tensor:
    """`layers(*images)`, if they see no more than `reach` of the first image's rows away.

    The other images and the result may be half as tall.
    """
    height, width = images[0].shape[2:]
    is_small = height <= _ROWS or height * width < _LEAST_PIXELS
    if is_small or is_queued(images[0]) or not is_cpu_inference(images[0]):
        return layers(*images)

    def cut(image: Tensor, start: int, stop: int, rows: int) -> Tensor:
        return image[:, :, start * image.shape[2] // rows : stop * image.shape[2] // rows]

    def band(top: int) -> Tensor:
        first, last = max(0, top - reach), min(height, top + _ROWS + reach)
        result = layers(*(cut(image, first, last, height) for image in images))
        return cut(result, top - first, top - first + _ROWS, last - first)

    start = band(0)
    size = (1, start.shape[1], start.shape[2] * height // _ROWS, start.shape[3])
    whole = torch.empty(size, memory_format=torch.channels_last)

    def put(top: int) -> None:
        cut(whole, top, top + _ROWS, height).copy_(band(top) if top else start)

    across_cores(put, range(0, height, _ROWS), whole.device)
    return whole
