"""The matte refiner: from the segmenter's rough sky to true opacity, wire by wire."""

import torch
from torch import Tensor, nn

from ..imaging.filters import erode, smoothstep
from .layers import Rise, channels_last, conv_block, upsample_to

STRIDE = 8  # Sides must be multiples of this.


def sure_sky(rough: Tensor, margin: int) -> Tensor:
    """Where a rough matte can be trusted to show nothing but sky."""
    return erode(smoothstep(rough, 0.8, 0.97), margin)


class MatteRefiner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = conv_block(9, 8)
        self.down = nn.ModuleList(
            [conv_block(8, 16, 2), conv_block(16, 24, 2), conv_block(24, 40, 2)]
        )
        self.context = nn.Sequential(conv_block(40, 40), conv_block(40, 40))
        self.up = nn.ModuleList([Rise(40, 24), Rise(24, 16)])
        self.narrow = nn.Conv2d(16, 8, 1)
        self.head = nn.Sequential(conv_block(8, 8), nn.Conv2d(8, 1, 1))

    def forward(self, image: Tensor, old_sky: Tensor, rough: Tensor, foliage: Tensor) -> Tensor:
        """Logits of the sky's share of each pixel. `old_sky` is the sky's colour behind all."""
        difference = image - old_sky
        distance = (difference.square().sum(1, keepdim=True) + 1e-4).log() / 4 + 1
        inputs = torch.cat([image * 2 - 1, difference * 4, distance, rough * 2 - 1, foliage], 1)
        full = self.stem(channels_last(inputs))
        half = self.down[0](full)
        quarter = self.down[1](half)
        eighth = self.down[2](quarter)
        half = self.up[1](self.up[0](eighth + self.context(eighth), quarter), half)
        logits: Tensor = self.head(upsample_to(self.narrow(half), full) + full)
        return 2 * logits
