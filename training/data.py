"""Cutting batches from training photos."""

import random
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor


def crop_together(layers: Sequence[Tensor], cells: int) -> list[Tensor]:
    """One random square of `cells` of the first layer's pixels from each layer.

    The other layers are whole multiples of the first in size. A small picture is padded. It is
    never mirrored, since a token would still say where in itself each edge was before.
    """
    height, width = layers[0].shape[2:]
    top, left = (random.randint(0, max(0, side - cells)) for side in (height, width))
    crops = []
    for layer in layers:
        k = layer.shape[2] // height
        crop = layer[..., top * k : (top + cells) * k, left * k : (left + cells) * k].float()
        if min(height, width) < cells:
            lacking = (0, cells * k - crop.shape[3], 0, cells * k - crop.shape[2])
            crop = F.pad(crop, lacking, mode="replicate")
        crops.append(crop)
    return crops


def collate(samples: Sequence[Sequence[Tensor]], device: torch.device) -> list[Tensor]:
    return [torch.cat(parts).to(device) for parts in zip(*samples, strict=True)]


def jitter(image: Tensor, amount: float) -> Tensor:
    """A random exposure, colour cast and gamma for each picture."""

    def spread(channels: int) -> Tensor:
        return torch.randn(len(image), channels, 1, 1, device=image.device) * amount

    gain = (spread(1) + 0.3 * spread(3)).exp()
    return (image.clamp_min(1e-3) ** (0.7 * spread(1)).exp() * gain).clamp(0, 1)


def mean_step(error: Tensor) -> Tensor:
    """From each pixel to the next: down, plus across."""
    return error.diff(dim=2).abs().mean() + error.diff().abs().mean()


def masked_mean(values: Tensor, weight: Tensor) -> Tensor:
    return (values * weight).sum() / weight.expand_as(values).sum().clamp_min(1)
