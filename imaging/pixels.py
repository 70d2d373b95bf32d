"""Full-size pictures: [H, W, C] tensors of uint8, uint16 or floats, handled a strip at a time."""

import threading
import weakref
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from ..runtime.gpu.fusion import fused, fuses
from ..runtime.parallel import across_cores
from .resize import LEAST_SIDE, Size, fit_within, resize, resizing

_WHITE = {torch.uint8: 255, torch.uint16: 65535}
_PART = 1 << 22  # Bytes.
_MOST_PINNED = 1 << 28
_pinning = threading.Lock()
_pinned: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()


def strips(size: Size, device: torch.device) -> Iterator[slice]:
    """Runs of rows small enough for a CPU's cache, or large enough to keep a GPU busy."""
    height, width = size
    most_pixels, most_rows = (3 << 16, 128) if device.type == "cpu" else (1 << 22, 2048)
    step = min(max(8, most_pixels // width), most_rows)
    for top in range(0, height, step):
        yield slice(top, min(top + step, height))


def moved(pixels: Tensor, device: torch.device) -> Tensor:
    """`pixels.to(device)`. To or from a CUDA GPU, it goes through pinned memory."""
    if {pixels.device.type, device.type} != {"cpu", "cuda"}:
        return pixels.to(device)
    if pixels.nbytes < _PART:
        return pixels.to(device, non_blocking=pixels.is_cpu)
    if pixels.is_cuda and (result := _pinned_like(pixels)) is not None:
        return result.copy_(pixels)
    result = torch.empty(pixels.shape, dtype=pixels.dtype, device=device)
    rows = max(1, len(pixels) * _PART // pixels.nbytes)
    for source, target in zip(pixels.split(rows), result.split(rows), strict=True):
        pinned = torch.empty(source.shape, dtype=source.dtype, pin_memory=True)
        target.copy_(pinned.copy_(source), non_blocking=True)
    return result


def _pinned_like(pixels: Tensor) -> Tensor | None:
    """A result that stays in pinned memory is copied once, but only a few may be kept there."""
    with _pinning:
        if pixels.nbytes + sum(storage.nbytes() for storage in _pinned) > _MOST_PINNED:
            return None
        result = torch.empty(pixels.shape, dtype=pixels.dtype, pin_memory=True)
        _pinned.add(result.untyped_storage())
        return result


def to_image(pixels: Tensor, device: torch.device) -> Tensor:
    """Stored pixels as a float32 picture [1, C, H, W] on `device`."""
    planes = pixels.to(device).permute(2, 0, 1)[None]
    if fuses(planes):
        return _scaled(planes, _WHITE.get(pixels.dtype, 1))
    planes = planes.clone(memory_format=torch.contiguous_format)
    return planes.float().div_(_WHITE[pixels.dtype]) if pixels.dtype in _WHITE else planes.float()


@fused
def _scaled(planes: Tensor, white: int) -> Tensor:
    return planes / white


def to_pixels(image: Tensor, dtype: torch.dtype) -> Tensor:
    """A picture [1, C, H, W] as stored pixels, clipped and rounded."""
    return _store(image, image.new_empty(*image.shape[2:], image.shape[1], dtype=dtype))


def _store(image: Tensor, pixels: Tensor) -> Tensor:
    white = _WHITE.get(pixels.dtype)
    if fuses(image) and fuses(pixels):
        _levels(image[0], white, out=pixels.permute(2, 0, 1))
        return pixels
    planes = _levels(image[0], white)
    planes = planes.int() if white else planes  # This way round is vectorised.
    return pixels.copy_(torch.stack(planes.to(pixels.dtype).unbind(), 2))


@fused
def _levels(planes: Tensor, white: int | None) -> Tensor:
    planes = planes.clamp(0, 1)
    return planes if white is None else planes.mul_(white).add_(0.5)


def in_strips[Result](
    work: Callable[[slice], Result], pixels: Tensor, device: torch.device
) -> list[Result]:
    """`work(rows)` for each strip of the pixels, on all cores."""
    return across_cores(work, strips((pixels.shape[0], pixels.shape[1]), device), device)


def filled(result: Tensor, image_of: Callable[[slice], Tensor]) -> Tensor:
    """The pixels `result`, with each strip set to the picture of its rows."""
    in_strips(lambda rows: _store(image_of(rows), result[rows]), result, result.device)
    return result


def shrink(pixels: Tensor, size: Size, device: torch.device) -> Tensor:
    """`resize(to_image(pixels), size)`, without a float copy of the whole picture."""
    if pixels.device.type == device.type and fuses(pixels):
        return _scaled(resizing(pixels.permute(2, 0, 1)[None], size), _WHITE.get(pixels.dtype, 1))

    def narrowed(rows: slice) -> Tensor:
        return resize(to_image(pixels[rows], device), (rows.stop - rows.start, size[1]))

    return resize(torch.cat(in_strips(narrowed, pixels, device), 2), size)


def shrink_as_bytes(pixels: Tensor, size: Size) -> Tensor:
    """`shrink`, from 8 bits, so that a node's floats agree. A CPU is ten times as quick so."""

    def as_bytes(part: Tensor) -> Tensor:
        is_done = part.dtype == torch.uint8
        return part if is_done else to_pixels(to_image(part, part.device), torch.uint8)

    if fuses(pixels) or not pixels.is_cpu:
        if pixels.dtype != torch.uint8:
            pixels = torch.cat(in_strips(lambda r: as_bytes(pixels[r]), pixels, pixels.device))
        return shrink(pixels, size, pixels.device)

    def resized(part: Tensor, size: Size) -> Tensor:
        planes = part.contiguous()[None].permute(0, 3, 1, 2)
        return resize(planes, size)[0].permute(1, 2, 0)

    def narrowed(rows: slice) -> Tensor:
        part = as_bytes(pixels[rows])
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
