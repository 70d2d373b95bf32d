"""The refiners: from the segmenter's rough masks to true opacity, wire by wire and bar by bar."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..imaging.colour import luminance
from ..imaging.filters import erode, smoothstep
from ..runtime.gpu.fusion import fused
from .bands import in_bands, is_banded
from .layers import Rise, channels_last, conv_block, upsample_to


def sure_sky(rough: Tensor, margin: int) -> Tensor:
    """Where a rough matte can be trusted to show nothing but sky."""
    return erode(smoothstep(rough, 0.8, 0.97), margin)


class Refiner(nn.Module):
    """A narrow U-Net, halving once for each of `widths`."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.stem = conv_block(inputs, 8)
        self.down = nn.ModuleList(conv_block(a, b, 2) for a, b in pairwise([8, *widths]))
        self.context = nn.Sequential(*(conv_block(widths[-1], widths[-1]) for _ in range(2)))
        self.up = nn.ModuleList(Rise(a, b) for a, b in pairwise(widths[::-1]))
        self.narrow = nn.Conv2d(widths[0], 8, 1)
        self.head = nn.Sequential(conv_block(8, 8), nn.Conv2d(8, 1, 1))

    def logits(self, inputs: Tensor) -> Tensor:
        (height, width), stride = inputs.shape[2:], 1 << len(self.down)
        if height % stride or width % stride:
            inputs = F.pad(inputs, (0, -width % stride, 0, -height % stride), mode="replicate")
        # In bands the stem runs at both ends, as to keep it would set a render's peak memory.
        kept = None if is_banded(inputs) else self.stem(channels_last(inputs))

        def stem(band: Tensor) -> Tensor:
            skip: Tensor = self.stem(channels_last(band)) if kept is None else kept
            return skip

        def finest(band: Tensor, coarse: Tensor) -> Tensor:
            logits: Tensor = self.head(upsample_to(self.narrow(coarse), band).add_(stem(band)))
            return logits

        skips = [in_bands(lambda band: self.down[0](stem(band)), inputs)]
        for down in self.down[1:]:
            skips.append(down(skips[-1]))
        features = skips.pop()
        features = features + self.context(features)
        for up in self.up:
            features = up(features, skips.pop())
        return 2 * in_bands(finest, inputs, features)[:, :, :height, :width]


class MatteRefiner(Refiner):
    def __init__(self) -> None:
        super().__init__(9, (16, 24, 40))

    def forward(self, image: Tensor, old_sky: Tensor, rough: Tensor, foliage: Tensor) -> Tensor:
        """Logits of the sky's share of each pixel. `old_sky` is the sky's colour behind all."""
        return self.logits(_matte_inputs(image, old_sky, rough, foliage))


@fused
def _matte_inputs(image: Tensor, old_sky: Tensor, rough: Tensor, foliage: Tensor) -> Tensor:
    difference = image - old_sky
    distance = (difference.square().sum(1, keepdim=True) + 1e-4).log() / 4 + 1
    return torch.cat([image * 2 - 1, difference * 4, distance, rough * 2 - 1, foliage], 1)


class GlassRefiner(Refiner):
    def __init__(self, widths: Sequence[int] = (16, 32, 64, 96)) -> None:
        super().__init__(5, widths)

    @classmethod
    def sized_for(cls, state: Mapping[str, Tensor]) -> GlassRefiner:
        return cls([len(state[f"down.{level}.0.weight"]) for level in range(4)])

    def forward(self, image: Tensor, rough: Tensor) -> Tensor:
        """Logits of the share of each pixel that is glass, and not frame, bar, wall or leaf."""
        return self.logits(_glass_inputs(image, rough))


@fused
def _glass_inputs(image: Tensor, rough: Tensor) -> Tensor:
    shadows = (luminance(image) + 0.03).log() + 1.3
    return torch.cat([image * 3 - 1.3, shadows, 3 * rough.sqrt() - 1], 1)
