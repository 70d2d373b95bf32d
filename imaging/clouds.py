"""A random layer of cloud in perspective: the pattern that the background network paints from."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..runtime.gpu.fusion import fused
from .noise import fractal_noise
from .resize import Size


class Weather(NamedTuple):
    wind: Tensor
    eddies: Tensor
    layers: Tensor


def random_weather(grain: float, generator: torch.Generator | None = None) -> Weather:
    return Weather(
        torch.randn(1, generator=generator).clamp(-1.5, 1.5) * 0.3,
        fractal_noise(2, 128, 1.9, 2, generator),
        fractal_noise(2, 512, 1.9 - 0.8 * min(grain, 0.6), 3, generator),
    )


def cloud_pattern(size: Size, weather: Weather) -> Tensor:
    """A field [1, 1, H, W] of unit variance, with the horizon along its last row."""
    (height, width), device = size, weather.wind.device
    # A thin strip of sky is the low part of a taller one, and not that one squashed.
    span = max(height, 0.45 * width)
    rows, columns = torch.arange(height, device=device), torch.arange(width, device=device)
    ground = _on_ground(rows[:, None], columns, weather.wind, height, width, span)
    ground = ground.permute(1, 2, 0)[None]

    def sample(texture: Tensor, at: Tensor) -> Tensor:
        return F.grid_sample(texture, at, padding_mode="reflection", align_corners=False)

    eddies = sample(weather.eddies, ground).permute(0, 2, 3, 1)
    pattern = _banked(sample(weather.layers, ground + 0.011 * eddies))
    return (pattern - pattern.mean()) / pattern.std().clamp_min(1e-3)


@fused
def _on_ground(
    row: Tensor, column: Tensor, wind: Tensor, height: int, width: int, span: float
) -> Tensor:
    distance = 1 / ((height - 0.5 - row) / span + 0.45)
    across = (column + 0.5 - width / 2) / span * distance
    return torch.stack([across, 2.6 * distance - 3.8 + wind * across]) * 0.3


@fused
def _banked(layers: Tensor) -> Tensor:
    """Banks of cloud with clear sky between them, and not one even mottle."""
    cloud, cover = layers.split(1, 1)
    return F.softplus(cloud + 0.2, beta=2.5) - 0.45 * F.softplus(cover - 0.3, beta=2.5)
