"""A photo at the three sizes that the stages use."""

import copy
from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor

from ..errors import GloamingError
from ..imaging.pixels import filled, moved, shrink, shrink_as_bytes, to_image
from ..imaging.resize import LEAST_SIDE, Size, fit_area, resize, scaled
from ..networks.segmenter import CELL

TOKENS = 1000
DETAIL_PIXELS = 1_600_000
MOST_PIXELS = 210_000_000

# A strip's rows and the photo there, to the result there.
type Layer = Callable[[slice, Tensor], Tensor]


def require_size(height: int, width: int, name: str = "The picture") -> None:
    if min(height, width) < LEAST_SIDE:
        raise GloamingError(f"{name} is {width}x{height}. Use {LEAST_SIDE} px a side or more.")
    if height * width > MOST_PIXELS:
        raise GloamingError(
            f"{name} is {width}x{height}, past the limit of {MOST_PIXELS // 10**6} megapixels. "
            "Scale it down."
        )


class Picture:
    """Pixels [H, W, 3], moved to the device once, with their smaller copies made on demand."""

    def __init__(self, pixels: Tensor, device: torch.device) -> None:
        self.size: Size = (pixels.shape[0], pixels.shape[1])
        require_size(*self.size)
        self.pixels = moved(pixels, device)
        self.device = device
        self.grid = fit_area(self.size, TOKENS)

    @cached_property
    def detail(self) -> Tensor:
        """The photo where edges and windows are found: its own size, up to 1.6 megapixels."""
        if self.size[0] * self.size[1] <= DETAIL_PIXELS:
            return to_image(self.pixels, self.device)
        return shrink_as_bytes(self.pixels, fit_area(self.size, DETAIL_PIXELS))

    @cached_property
    def working(self) -> Tensor:
        """The photo as the networks see it, at a size that depends on its shape alone."""
        return resize(self.detail, scaled(self.grid, CELL))

    def at(self, size: Size) -> Tensor:
        return shrink(self.pixels, size, self.device)

    def at_working_size(self, mask: Tensor) -> Tensor:
        return shrink(mask, scaled(self.grid, CELL), self.device)

    def to(self, device: torch.device) -> Picture:
        """The picture on another device, with the smaller copies that it has made."""
        there = copy.copy(self)
        vars(there).update(
            {n: moved(v, device) for n, v in vars(self).items() if isinstance(v, Tensor)}
        )
        there.device = device
        return there

    def render(self, layer: Layer, channels: int = 3, dtype: torch.dtype | None = None) -> Tensor:
        """Full-size pixels, stored as the photo's are unless `dtype` says otherwise."""
        result = self.pixels.new_empty((*self.size, channels), dtype=dtype)
        return filled(result, lambda rows: layer(rows, to_image(self.pixels[rows], self.device)))
