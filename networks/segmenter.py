"""The segmenter: a small U-Net decoder over frozen backbone features."""

from enum import IntEnum

import torch.nn.functional as F
from torch import Tensor, nn

from .backbone import SCENE_CHANNELS
from .layers import Rise, channels_last, conv_block

CELL = 16  # The decoder's pixels to a backbone token.


class SceneClass(IntEnum):
    SKY = 0
    BUILDING = 1
    VEGETATION = 2
    WATER = 3
    GROUND = 4
    MOUNTAIN = 5
    OBJECT = 6


class Segmenter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Dropout2d(0.1), nn.Conv2d(SCENE_CHANNELS, 96, 1))
        self.context = nn.Sequential(conv_block(96, 96), conv_block(96, 96))
        self.down = nn.ModuleList(
            [conv_block(3, 16, 2), conv_block(16, 32, 2), conv_block(32, 56, 2)]
        )
        self.up = nn.ModuleList([Rise(96, 56), Rise(56, 32), Rise(32, 16)])
        self.classes = nn.Conv2d(32, len(SceneClass), 1)
        self.masks = nn.Conv2d(16, 2 * 4, 3, padding=1)

    def forward(self, image: Tensor, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits of sky and of windows at the image's size, and of classes at a quarter of it."""
        half = self.down[0](channels_last(image * 4 - 2))
        quarter = self.down[1](half)
        tokens = self.project(channels_last(features))
        eighth = self.up[0](tokens + self.context(tokens), self.down[2](quarter))
        quarter = self.up[1](eighth, quarter)
        sky, windows = F.pixel_shuffle(self.masks(self.up[2](quarter, half)), 2).split(1, 1)
        return sky, windows, self.classes(quarter)
