"""Full-size pictures: [H, W, C] tensors of uint8, uint16 or floats, handled a strip at a time."""

from collections.abc import Iterator
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import interruption
from ..graphs import is_queued
from .resize import Size, fit_within, resize, size_of

_WHITE = {torch.uint8: 255, torch.uint16: 65535}
_PART = 1 << 23  # Bytes.


def strips(size: Size, device: torch.device) -> Iterator[slice]:
    """Runs of rows small enough for a CPU's cache, or large enough to keep a GPU busy."""
    height, width = size
    most_pixels, most_rows = (1 << 18, 128) if device.type == "cpu" else (1 << 22, 1024)
    step = min(max(8, most_pixels // width), most_rows)
    for top in range(0, height, step):
        interruption.check.get()()
        yield slice(top, min(top + step, height))


def moved(pixels: Tensor, device: torch.device) -> Tensor:
    """`pixels.to(device)`. To or from a CUDA GPU, it goes in parts through pinned memory."""
    if {pixels.device.type, device.type} != {"cpu", "cuda"} or pixels.nbytes < _PART:
        return pixels.to(device)
    result = torch.empty(pixels.shape, dtype=pixels.dtype, device=device)
    rows = max(1, len(pixels) * _PART // pixels.nbytes)
    for source, target in zip(pixels.split(rows), result.split(rows), strict=True):
        pinned = torch.empty(source.shape, dtype=source.dtype, pin_memory=True)
        target.copy_(pinned.copy_(source), non_blocking=True)
    return result


def to_image(pixels: Tensor, device: torch.device) -> Tensor:
    """Stored pixels as a float32 picture [1, C, H, W] on `device`."""
    planes = pixels.to(device).permute(2, 0, 1)[None]
    if (
        is_queued(planes) and planes.dtype == torch.uint8
    ):  # In one pass, where a CPU is quicker in three.
        return torch.div(planes, 255, out=torch.empty(planes.shape, device=device))
    planes = planes.clone(memory_format=torch.contiguous_format)
    return planes.float().div_(_WHITE[pixels.dtype]) if pixels.dtype in _WHITE else planes.float()


def to_pixels(image: Tensor, dtype: torch.dtype) -> Tensor:
    """A picture [1, C, H, W] as stored pixels, clipped and rounded."""
    planes = image[0].clamp(0, 1)
    if dtype in _WHITE:
        planes.mul_(_WHITE[dtype]).add_(0.5)
    if is_queued(planes):
        return planes.new_empty((*size_of(planes), len(planes)), dtype=dtype).copy_(
            planes.permute(1, 2, 0)
        )
    planes = planes.int() if dtype in _WHITE else planes  # This way round is vectorised.
    return torch.stack(planes.to(dtype).unbind(), 2)


def shrink(pixels: Tensor, size: Size, device: torch.device) -> Tensor:
    """`resize(to_image(pixels), size)`, without a float copy of the whole picture."""
    narrow = [
        resize(to_image(pixels[rows], device), (rows.stop - rows.start, size[1]))
        for rows in strips((pixels.shape[0], pixels.shape[1]), device)
    ]
    return resize(torch.cat(narrow, 2), size)


def shrink_as_bytes(pixels: Tensor, size: Size) -> Tensor:
    """`shrink`, to 8 bits. On a CPU, that is ten times as quick."""
    if not pixels.is_cpu:
        return shrink(pixels, size, pixels.device)

    def resized(part: Tensor, size: Size) -> Tensor:
        planes = part.contiguous()[None].permute(0, 3, 1, 2)
        return resize(planes, size)[0].permute(1, 2, 0)

    narrow = []
    for rows in strips((pixels.shape[0], pixels.shape[1]), pixels.device):
        part = pixels[rows]
        if part.dtype != torch.uint8:
            part = to_pixels(to_image(part, part.device), torch.uint8)
        narrow.append(resized(part, (len(part), size[1])))
    return to_image(resized(torch.cat(narrow), size), pixels.device)


def enlarge_rows(small: Tensor, size: Size, rows: slice) -> Tensor:
    """Those `rows` of `small` enlarged bilinearly to `size`, at the cost of the rows alone."""
    height = small.shape[2]
    if (height, small.shape[3]) == size:
        return small[:, :, rows].clone()
    first, shares = _row_shares(height, size[0], rows.start, rows.stop, small.device)
    near = small[0, :, first : first + shares.shape[1]]
    if not is_queued(
        small
    ):  # All rows go as the channels of one, the layout that torch vectorises.
        lines = near.flatten(0, 1).T.contiguous()
        wide = resize(lines[None, None].permute(0, 3, 1, 2), (1, size[1]))
        planes = torch.unflatten(wide[0, :, 0], 0, (small.shape[1], -1))
    else:
        planes = resize(near[None].contiguous(), (near.shape[1], size[1]))[0]
    return shares.to(planes.dtype).expand(len(planes), -1, -1).bmm(planes)[None]


@lru_cache(256)
def _row_shares(
    height: int, enlarged: int, start: int, stop: int, device: torch.device
) -> tuple[int, Tensor]:
    """The first small row that a strip draws on, and each of its rows' share of those from it."""
    at = (torch.arange(start, stop, dtype=torch.float64) + 0.5) * height / enlarged - 0.5
    first, last = int(at.clamp_(0, height - 1)[0]), min(int(at[-1]) + 1, height - 1)
    with torch.inference_mode(False):
        distances = at.sub(first).float().to(device)[:, None] - torch.arange(
            last + 1 - first, device=device
        )
        return first, (1 - distances.abs()).clamp_min(0)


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


def limited(pixels: Tensor, longest: int) -> Tensor:
    """The pixels at the size that `fit_within` gives."""
    size = fit_within(pixels.shape[:2], longest)
    if size == pixels.shape[:2]:
        return pixels
    return to_pixels(shrink(pixels, size, pixels.device), pixels.dtype).contiguous()
