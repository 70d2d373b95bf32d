"""A small picture at full size, for a strip or for chosen pixels alone."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from ..runtime.gpu.fusion import Filtered, Operand, fuses, planewise, stored
from .resize import Size, mix_rows, resize, row_taps, size_of


def enlarge_rows(small: Tensor, size: Size, rows: slice) -> Tensor:
    """Those `rows` of `small` enlarged bilinearly to `size`, at the cost of the rows alone."""
    return stored(enlarging(small, size, rows))


def enlarging(small: Tensor, size: Size, rows: slice) -> Operand:
    """`enlarge_rows`, for a fused function to read."""
    height, width = size_of(small)
    if (height, width) == size:
        return small[:, :, rows].clone()
    if fuses(small) and height <= size[0] and width <= size[1]:
        return _zoomed("enlarged", small, size, rows)
    # Worked out here, since a GPU would have to be waited for.
    reach = height // size[0] + 1
    first = max(0, rows.start * height // size[0] - reach)
    near = small[:, :, first : rows.stop * height // size[0] + reach + 1]
    sources, shares = row_taps(height, size[0], small.device)
    sources = (sources[rows] - first).clamp_(0, near.shape[2] - 1)
    return mix_rows(_widened(near, size[1]), sources, shares[rows])


def _zoomed(how: str, small: Tensor, size: Size, rows: slice) -> Filtered:
    zooms = small.shape[-2] / size[0], small.shape[-1] / size[1]
    return Filtered(how, small, (rows.stop - rows.start, size[1]), (*zooms, rows.start))


def _widened(rows: Tensor, width: int) -> Tensor:
    if not rows.is_cpu:
        return resize(rows.contiguous(), (rows.shape[2], width))
    # A CPU mixes rows far faster than columns.
    columns = mix_rows(rows.flatten(0, 2).T, *row_taps(rows.shape[3], width, rows.device))
    return columns.T.contiguous().view(*rows.shape[:3], width)


def repeating(band: Tensor, rows: slice) -> Operand:
    """Those `rows` of a `band` [H, W] that repeats downwards, for a fused function to read."""
    if fuses(band):
        return Filtered("wrapped", band, (rows.stop - rows.start, band.shape[1]), (rows.start,))
    return band[torch.arange(rows.start, rows.stop, device=band.device) % len(band)]


def sample_at(small: Tensor, size: Size, row: Tensor, column: Tensor) -> Tensor:
    """`small` enlarged bilinearly to `size`, at the given pixels alone: [1, C, 1, N]."""
    grid = list(map(_on_grid, (column, row), size[::-1], size_of(small)[::-1], strict=True))
    return F.grid_sample(small, torch.stack(grid, -1)[None, None], align_corners=False)


@planewise
def _on_grid(at: Tensor, full: int, side: int) -> Tensor:
    # Clamping stands in for border padding, which MPS lacks.
    return (at * (2 / full)).add_(1 / full - 1).clamp_(1 / side - 1, 1 - 1 / side)


class Picked:
    """The few pixels of a strip that a mask [rows, W] marks, as a picture [1, C, 1, N]."""

    def __init__(self, mask: Tensor, size: Size, rows: slice) -> None:
        row, self._column = mask.nonzero().unbind(1)
        self._places = torch.add(self._column, row, alpha=size[1])
        self._row, self._size = row + rows.start, size

    def coordinates(self) -> tuple[Tensor, Tensor]:
        """Rows and columns in the whole picture."""
        return self._row, self._column

    def of(self, strip: Tensor) -> Tensor:
        return strip.flatten(2).gather(2, self._places.expand(*strip.shape[:2], -1))[:, :, None]

    def enlarged(self, small: Tensor) -> Operand:
        return sample_at(small, self._size, self._row, self._column)

    def nearest(self, small: Tensor) -> Operand:
        """Of a plane [H, W]."""
        row, column = map(
            nearest_places, self.coordinates(), size_of(small), self._size, strict=True
        )
        return small.take(row * small.shape[1] + column)

    def put(self, strip: Tensor, values: Tensor) -> Tensor:
        places = self._places.expand(*strip.shape[:2], -1)
        return strip.flatten(2).scatter_(2, places, values[:, :, 0]).view_as(strip)


def nearest_places(at: Tensor, small: int, full: int) -> Tensor:
    return ((at + 0.5) * (small / full)).long().clamp_(max=small - 1)


class _Every(Picked):
    def __init__(self, size: Size, rows: slice, device: torch.device) -> None:
        self._size, self._rows, self._device = size, rows, device

    def coordinates(self) -> tuple[Tensor, Tensor]:
        rows = torch.arange(self._rows.start, self._rows.stop, device=self._device)
        return rows[:, None], torch.arange(self._size[1], device=self._device)

    def of(self, strip: Tensor) -> Tensor:
        return strip

    def enlarged(self, small: Tensor) -> Operand:
        return _zoomed("enlarged", small, self._size, self._rows)

    def nearest(self, small: Tensor) -> Operand:
        return _zoomed("nearest", small, self._size, self._rows)

    def put(self, strip: Tensor, values: Tensor) -> Tensor:
        return values


def pick(mask: Callable[[], Tensor], size: Size, rows: slice, beside: Tensor) -> Picked:
    """At least the mask's pixels. A GPU takes them all, so the work must change no others."""
    return _Every(size, rows, beside.device) if fuses(beside) else Picked(mask(), size, rows)
