"""Random fields. They are drawn on the CPU, so that a seed means the same on every device."""

from collections.abc import Callable, Hashable
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from ..runtime.graphs import with_tensors
from .resize import Size


def seeded(seed: int, purpose: int = 0) -> torch.Generator:
    """A generator for any integer seed, independent for each `purpose`."""
    # The CPU generator keeps only 32 bits, so the higher ones are folded in.
    return torch.Generator().manual_seed((seed * 2654435761 + purpose) % 4294967291)


def smooth_noise(size: Size, cells: int, generator: torch.Generator | None = None) -> Tensor:
    """A field [1, 1, H, W] of about unit variance, with `cells` random values across each side."""
    values = torch.randn(1, 1, cells, cells, generator=generator)
    return F.interpolate(values, size, mode="bicubic")


def fractal_noise(
    channels: int, side: int, slope: float, lowest: float, generator: torch.Generator | None = None
) -> Tensor:
    """A square of unit variance whose amplitude falls as frequency^-`slope` above `lowest`."""
    cycles = torch.hypot(torch.fft.fftfreq(side)[:, None], torch.fft.rfftfreq(side)) * side
    amplitude = cycles / (cycles.square() + lowest**2) ** ((slope + 1) / 2)
    white = torch.randn(1, channels, side, side, generator=generator)
    field: Tensor = torch.fft.irfft2(torch.fft.rfft2(white) * amplitude)
    return field / field.std((2, 3), keepdim=True)


@lru_cache(24)
def drawn[Drawn](
    draw: Callable[..., Drawn], seed: int, purpose: int, device: torch.device, *arguments: Hashable
) -> Drawn:
    """`draw(*arguments, generator)` on a device, kept for the next photo. Do not change it."""
    return with_tensors(draw(*arguments, seeded(seed, purpose)), lambda field: field.to(device))


def white_noise(
    shapes: tuple[tuple[int, ...], ...], generator: torch.Generator
) -> tuple[Tensor, ...]:
    return tuple(torch.randn(shape, generator=generator) for shape in shapes)
