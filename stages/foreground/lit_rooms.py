"""Rooms whose lights were on for the shoot. They are sources, and do not dim with the day."""

import torch
from torch import Tensor

from ...imaging.colour import luminance
from ...imaging.filters import blurring, smoothstep
from ...runtime.gpu.fusion import fused
from ..segment import Scene


def with_lit_rooms(relit: Tensor, scene: Scene) -> Tensor:
    tones = _tones(scene.image, scene.windows)
    return _kept(relit, scene.image, scene.windows, blurring(tones, 4))


@fused
def _tones(image: Tensor, windows: Tensor) -> Tensor:
    """Luminance and warmth within windows, then their weight."""
    weight = windows.square()
    return torch.cat([luminance(image) * weight, (image[:, :1] - image[:, 2:]) * weight, weight], 1)


@fused
def _kept(relit: Tensor, image: Tensor, windows: Tensor, tones: Tensor) -> Tensor:
    # Unlit glass is dark, or has the sky's colour.
    light, warmth = (tones[:, :2] / (tones[:, 2:] + 1e-3)).chunk(2, 1)
    is_on = smoothstep(warmth, 0.14, 0.28) * smoothstep(light, 0.38, 0.52)
    is_inside = smoothstep(windows, 0.15, 0.6) * smoothstep(image[:, :1], 0.45, 0.7)
    return relit.lerp(image, is_on * is_inside)
