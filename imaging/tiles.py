"""Running a network only where a picture needs it."""

from collections.abc import Callable, Iterator, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..precision import is_plain, reduced
from ..runtime.gpu.launch import is_queued
from ..runtime.parallel import across_cores
from .resize import size_of

CELL = 32
_ROWS, _COLUMNS = 6, 8  # A tile's cells. One shape is one set of kernels, and fits the cache.
_MARGIN = 16  # Of context round a tile; also a multiple of every refiner's stride.


def cell_maxima(image: Tensor) -> Tensor:
    """The greatest of each cell, of one channel."""
    height, width = size_of(image)
    padded = F.pad(image[0, 0], (0, -width % CELL, 0, -height % CELL))
    rows = torch.unflatten(padded, 0, (-1, CELL)).amax(1)
    return torch.unflatten(rows, 1, (-1, CELL)).amax(2)


def in_tiles(
    network: Callable[..., Tensor], inputs: Sequence[Tensor], needed: Callable[[], Tensor]
) -> Tensor:
    """The sigmoid of the network's logits in at least the `needed` cells, and 1 elsewhere."""
    # A GPU does the whole sooner than it could pick.
    if is_plain() or is_queued(inputs[0]) or not inputs[0].is_cpu:
        with reduced(inputs[0].device):
            return network(*inputs).float().sigmoid()
    result = torch.ones_like(inputs[0][:, :1])
    # Up to the stride, as the network pads a whole picture.
    limits = [side + -side % _MARGIN for side in size_of(result)]

    def refine(corner: tuple[int, int]) -> None:
        seen, kept, within = [], [], []
        for cell, cells, limit in zip(corner, (_ROWS, _COLUMNS), limits, strict=True):
            start, length = cell * CELL, cells * CELL
            first = max(0, min(start - _MARGIN, limit - length - 2 * _MARGIN))
            seen.append(slice(first, first + length + 2 * _MARGIN))
            kept.append(slice(start, start + length))
            within.append(slice(start - first, start - first + length))
        logits = network(*(image[..., seen[0], seen[1]] for image in inputs))
        result[..., kept[0], kept[1]] = logits[..., within[0], within[1]].sigmoid()

    across_cores(refine, _corners(needed()), result.device)
    return result


def _corners(needed: Tensor) -> Iterator[tuple[int, int]]:
    """Tiles that cover the cells: in each column of tiles, each as low as it can be."""
    used = needed.any(0).nonzero().flatten().tolist()
    for left in range(used[0], used[-1] + 1, _COLUMNS) if used else ():
        covered = 0
        for top in needed[:, left : left + _COLUMNS].any(1).nonzero().flatten().tolist():
            if top >= covered:
                covered = top + _ROWS
                yield top, left
