"""A small picture at full size, for a strip or for chosen pixels alone."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..runtime.graphs import is_queued
from .resize import Size, mix_rows, resize, row_taps, size_of


def enlarge_rows(small: Tensor, size: Size, rows: slice) -> Tensor:
    """Those `rows` of `small` enlarged bilinearly to `size`, at the cost of the rows alone."""
    height = small.shape[2]
    if (height, small.shape[3]) == size:
        return small[:, :, rows].clone()
    # Worked out here, since a GPU would have to be waited for.
    reach = height // size[0] + 1
    first = max(0, rows.start * height // size[0] - reach)
    near = small[:, :, first : rows.stop * height // size[0] + reach + 1]
    sources, shares = row_taps(height, size[0], small.device)
    sources = (sources[rows] - first).clamp_(0, near.shape[2] - 1)
    return mix_rows(_widened(near, size[1]), sources, shares[rows])


def _widened(rows: Tensor, width: int) -> Tensor:
    if is_queued(rows) or not rows.is_cpu:
        return resize(rows.contiguous(), (rows.shape[2], width))
    # A CPU mixes rows far faster than columns.
    columns = mix_rows(rows.flatten(0, 2).T, *row_taps(rows.shape[3], width, rows.device))
    return columns.T.contiguous().view(*rows.shape[:3], width)


def sample_at(small: Tensor, size: Size, row: Tensor, column: Tensor) -> Tensor:
    """`small` enlarged bilinearly to `size`, at the given pixels alone: [1, C, 1, N]."""
    # Clamping stands in for border padding, which MPS lacks.
    grid = [
        (at * (2 / full)).add_(1 / full - 1).clamp_(1 / side - 1, 1 - 1 / side)
        for at, full, side in zip((column, row), size[::-1], size_of(small)[::-1], strict=True)
    ]
    return F.grid_sample(small, torch.stack(grid, -1)[None, None], align_corners=False)


class Picked:
    """The few pixels of a strip that a mask [rows, W] marks, as a picture [1, C, 1, N]."""

    def __init__(self, mask: Tensor, size: Size, rows: slice) -> None:
        self.row, self.column = mask.nonzero().unbind(1)
        self._places = torch.add(self.column, self.row, alpha=size[1])
        self.row, self._size = self.row + rows.start, size

    def of(self, strip: Tensor) -> Tensor:
        return strip.flatten(2).gather(2, self._places.expand(*strip.shape[:2], -1))[:, :, None]

    def enlarged(self, small: Tensor) -> Tensor:
        return sample_at(small, self._size, self.row, self.column)

    def put(self, strip: Tensor, values: Tensor) -> Tensor:
        places = self._places.expand(*strip.shape[:2], -1)
        return strip.flatten(2).scatter_(2, places, values[:, :, 0]).view_as(strip)
