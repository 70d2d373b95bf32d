"""Colour conversions."""

import torch
from torch import Tensor

from ..runtime.gpu.fusion import fused, planewise
from ..runtime.graphs import constant

# A pure power keeps a gain in linear light a gain in the encoded picture.
GAMMA = 2.2
_NEUTRAL = 128 / 255
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@fused
def luminance(image: Tensor) -> Tensor:
    """Rec. 601 luma, keeping the channel axis (the third from last)."""
    red, green, blue = image.chunk(3, -3)
    return (red * 0.299).add_(green, alpha=0.587).add_(blue, alpha=0.114)


@planewise
def to_bytes(image: Tensor) -> Tensor:
    """Rounded down. A CPU dilates bytes far faster than floats."""
    return (255 * image).clamp_(0, 255).byte()


def to_linear(image: Tensor) -> Tensor:
    return image.clamp_min(0) ** GAMMA


def from_linear(light: Tensor) -> Tensor:
    # The floor keeps the slope finite at black.
    return light.clamp_min(1e-7) ** (1 / GAMMA)


def to_ycbcr(image: Tensor) -> Tensor:
    """JPEG's full-range YCbCr, from -1 to 1."""
    light = luminance(image)
    blue, red = (image[:, 2:] - light) / 1.772, (image[:, :1] - light) / 1.402
    return torch.cat([light, blue + _NEUTRAL, red + _NEUTRAL], 1) * 2 - 1


def from_ycbcr(coded: Tensor) -> Tensor:
    light, blue, red = ((coded + 1) / 2).chunk(3, 1)
    blue, red = light + 1.772 * (blue - _NEUTRAL), light + 1.402 * (red - _NEUTRAL)
    return torch.cat([red, (light - 0.299 * red - 0.114 * blue) / 0.587, blue], 1)


def imagenet_normalise(image: Tensor) -> Tensor:
    mean, spread = (rgb(values, image) for values in _IMAGENET)
    return (image - mean) / spread


def rgb(values: tuple[float, float, float], like: Tensor) -> Tensor:
    """A fixed colour [3, 1, 1] on a picture's device."""
    return constant(values, like.device).view(3, 1, 1)
