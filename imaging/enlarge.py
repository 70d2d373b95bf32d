"""A small picture at full size, for a strip or for chosen pixels alone."""

from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from ..graphs import is_queued
from .resize import Size, resize, size_of


def enlarge_rows(small: Tensor, size: Size, rows: slice) -> Tensor:
    """Those `rows` of `small` enlarged bilinearly to `size`, at the cost of the rows alone."""
    height = small.shape[2]
    if (height, small.shape[3]) == size:
        return small[:, :, rows].clone()
    first, shares = _row_shares(height, size[0], rows.start, rows.stop, small.device)
    near = small[0, :, first : first + shares.shape[1]]
    if is_queued(small):
        planes = resize(near[None].contiguous(), (near.shape[1], size[1]))[0]
    else:  # All rows go as the channels of one, which is the layout that a CPU vectorises.
        lines = near.flatten(0, 1).T.contiguous()
        wide = resize(lines[None, None].permute(0, 3, 1, 2), (1, size[1]))
        planes = torch.unflatten(wide[0, :, 0], 0, (small.shape[1], -1))
    return shares.expand(len(planes), -1, -1).bmm(planes)[None]


@lru_cache(16)
def _row_shares(
    height: int, enlarged: int, start: int, stop: int, device: torch.device
) -> tuple[int, Tensor]:
    """The first small row that a strip draws on, and each of its rows' share of those from it."""
    at = (torch.arange(start, stop, dtype=torch.float64) + 0.5) * height / enlarged - 0.5
    first, last = int(at.clamp_(0, height - 1)[0]), min(int(at[-1]) + 1, height - 1)
    with torch.inference_mode(False):
        places = (at - first).float().to(device)
        rows = torch.arange(last + 1 - first, device=device)
        return first, (1 - (places[:, None] - rows).abs()).clamp_min(0)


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
