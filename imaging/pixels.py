"""Full-size pictures: [H, W, C] tensors of uint8, uint16 or floats, handled a strip at a time."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import interruption
from .resize import Size, resize

_WHITE = {torch.uint8: 255, torch.uint16: 65535}


def strips(size: Size, device: torch.device) -> Iterator[slice]:
    """Runs of rows small enough for a CPU's cache, or large enough to keep a GPU busy."""
    height, width = size
    most_pixels, most_rows = (1 << 18, 128) if device.type == "cpu" else (1 << 22, 1024)
    step = min(max(8, most_pixels // width), most_rows)
    for top in range(0, height, step):
        interruption.check.get()()
        yield slice(top, min(top + step, height))


def to_image(pixels: Tensor, device: torch.device) -> Tensor:
    """Stored pixels as a float32 picture [1, C, H, W] on `device`."""
    planes = pixels.to(device).permute(2, 0, 1)[None].clone(memory_format=torch.contiguous_format)
    return planes.float().div_(_WHITE[pixels.dtype]) if pixels.dtype in _WHITE else planes.float()


def to_pixels(image: Tensor, dtype: torch.dtype) -> Tensor:
    """A picture [1, C, H, W] as stored pixels, clipped and rounded."""
    planes = image[0].clamp(0, 1)
    if dtype in _WHITE:
        planes = planes.mul_(_WHITE[dtype]).add_(0.5).int()  # This way round is vectorised.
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
    at = (torch.arange(rows.start, rows.stop, dtype=torch.float64) + 0.5) * height / size[0] - 0.5
    first, last = int(at.clamp_(0, height - 1)[0]), min(int(at[-1]) + 1, height - 1)
    shares = (1 - (at[:, None] - torch.arange(first, last + 1)).abs()).clamp_min(0).float()
    # Across, all rows go as the channels of one, which is the layout that torch vectorises.
    lines = small[0, :, first : last + 1].flatten(0, 1).T.contiguous()
    wide = resize(lines[None, None].permute(0, 3, 1, 2), (1, size[1]))
    planes = torch.unflatten(wide[0, :, 0], 0, (small.shape[1], -1))
    return shares.to(small.device).expand(len(planes), -1, -1).bmm(planes)[None]


def sample_at(small: Tensor, size: Size, row: Tensor, column: Tensor) -> Tensor:
    """`small` enlarged bilinearly to `size`, at the given pixels alone: [1, C, 1, N]."""
    grid = torch.stack([(2 * column + 1) / size[1] - 1, (2 * row + 1) / size[0] - 1], -1)
    # Clamping stands in for border padding, which MPS lacks.
    edge = 1 - 1 / grid.new_tensor([small.shape[3], small.shape[2]])
    return F.grid_sample(small, grid.clamp(-edge, edge)[None, None], align_corners=False)


def limited(pixels: Tensor, longest: int) -> Tensor:
    """The pixels, shrunk if a side is past `longest`, though never to under 16 a side."""
    height, width = pixels.shape[:2]
    scale = max(longest / max(height, width), 16 / min(height, width))
    if scale >= 1:
        return pixels
    size = (round(height * scale), round(width * scale))
    return to_pixels(shrink(pixels, size, pixels.device), pixels.dtype).contiguous()
