"""The foreground translator: it says where the light of a look falls."""

import torch
from torch import Tensor, nn

from .backbone import SCENE_CHANNELS
from .layers import ModulatedUNet, channels_last, zero_conv
from .segmenter import SceneClass

CELL = 4  # The network's pixels to a backbone token.
FIELDS = 7
GLOW = 2  # The field of the key light.


class ForegroundTranslator(nn.Module):
    """It draws no pixels, only coarse fields for `lighting.relight`, so it can move no edge."""

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Conv2d(SCENE_CHANNELS, 96, 1)
        inputs = 3 + len(SceneClass) + 4
        self.body = ModulatedUNet(inputs, conditions=13, widths=(40, 64, 96))
        self.head = zero_conv(40, FIELDS, 3)

    def forward(self, maps: Tensor, features: Tensor, conditions: Tensor) -> Tensor:
        """Fields from -1 to 1, all 0 before training."""
        context = self.project(channels_last(features))
        return torch.tanh(0.25 * self.head(self.body(maps, conditions, context)))
