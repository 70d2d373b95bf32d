"""Full-size pictures: [H, W, C] tensors of uint8, uint16 or floats, handled a strip at a time."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from ..runtime.graphs import is_queued
from ..runtime.parallel import Result, across_cores
from .resize import LEAST_SIDE, Size, fit_within, resize

_WHITE = {torch.uint8: 255, torch.uint16: 65535}
_PART = 1 << 23  # Bytes.


def strips(size: Size, device: torch.device) -> Iterator[slice]:
    """Runs of rows small enough for a CPU's cache, or large enough to keep a GPU busy."""
    height, width = size
    most_pixels, most_rows = (1 << 18, 128) if device.type == "cpu" else (1 << 22, 1024)
    step = min(max(8, most_pixels // width), most_rows)
    for top in range(0, height, step):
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
    if is_queued(planes) and planes.dtype == torch.uint8:  # A CPU is quicker in three passes.
        return torch.div(planes, 255, out=torch.empty(planes.shape, device=device))
    planes = planes.clone(memory_format=torch.contiguous_format)
    return planes.float().div_(_WHITE[pixels.dtype]) if pixels.dtype in _WHITE else planes.float()


def to_pixels(image: Tensor, dtype: torch.dtype) -> Tensor:
    """A picture [1, C, H, W] as stored pixels, clipped and rounded."""
    planes = image[0].clamp(0, 1)
    if dtype in _WHITE:
        planes.mul_(_WHITE[dtype]).add_(0.5)
    if is_queued(planes):
        interleaved = planes.permute(1, 2, 0)
        return planes.new_empty(interleaved.shape, dtype=dtype).copy_(interleaved)
    planes = planes.int() if dtype in _WHITE else planes  # This way round is vectorised.
    return torch.stack(planes.to(dtype).unbind(), 2)


def in_strips(
    work: Callable[[slice], Result], pixels: Tensor, device: torch.device
) -> list[Result]:
    """`work(rows)` for each strip of the pixels, on all cores."""
    return across_cores(work, strips((pixels.shape[0], pixels.shape[1]), device), device)


def filled(result: Tensor, image_of: Callable[[slice], Tensor]) -> Tensor:
    """The pixels `result`, with each strip set to the picture of its rows."""

    def store(rows: slice) -> None:
        result[rows] = to_pixels(image_of(rows), result.dtype)

    in_strips(store, result, result.device)
    return result


def shrink(pixels: Tensor, size: Size, device: torch.device) -> Tensor:
    """`resize(to_image(pixels), size)`, without a float copy of the whole picture."""

    def narrowed(rows: slice) -> Tensor:
        return resize(to_image(pixels[rows], device), (rows.stop - rows.start, size[1]))

    return resize(torch.cat(in_strips(narrowed, pixels, device), 2), size)


def shrink_as_bytes(pixels: Tensor, size: Size) -> Tensor:
    """`shrink`, to 8 bits. On a CPU, that is ten times as quick."""
    if not pixels.is_cpu:
        return shrink(pixels, size, pixels.device)

    def resized(part: Tensor, size: Size) -> Tensor:
        planes = part.contiguous()[None].permute(0, 3, 1, 2)
        return resize(planes, size)[0].permute(1, 2, 0)

    def narrowed(rows: slice) -> Tensor:
        part = pixels[rows]
        if part.dtype != torch.uint8:
            part = to_pixels(to_image(part, part.device), torch.uint8)
        return resized(part, (len(part), size[1]))

    narrow = torch.cat(in_strips(narrowed, pixels, pixels.device))
    return to_image(resized(narrow, size), pixels.device)


def limited(pixels: Tensor, longest: int) -> Tensor:
    """The pixels, shrunk if a side is past `longest`, though never to under 16 a side."""
    own = pixels.shape[:2]
    allowed = max(longest, LEAST_SIDE * max(own) / min(own))
    if allowed >= max(own):
        return pixels
    size = fit_within(own, allowed)
    return to_pixels(shrink(pixels, size, pixels.device), pixels.dtype).contiguous()
