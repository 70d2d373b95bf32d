"""Finding street lamps and porch lanterns, as the peaks of a heat map (Zhou et al. 2019)."""

from torch import Tensor, nn

from .backbone import SCENE_CHANNELS
from .layers import channels_last, conv_block, zero_conv

STRIDE = 4  # The working size's pixels to one of the heat map's.


class LanternFinder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Sequential(
            nn.Dropout2d(0.25),
            nn.Conv2d(SCENE_CHANNELS, 48, 1),
            conv_block(48, 48),
            nn.Conv2d(48, 16 * 16, 1),
            nn.PixelShuffle(4),
        )
        # It is too plain to place a lamp, and too plain to take a sheep or a dish for one.
        self.probe = nn.Sequential(nn.Dropout2d(0.25), zero_conv(SCENE_CHANNELS, 1))
        self.pixels = nn.Sequential(conv_block(3, 8, 2), conv_block(8, 16, 2))
        self.head = nn.Sequential(*(conv_block(16, 16) for _ in range(3)), nn.Conv2d(16, 2, 1))

    def forward(self, image: Tensor, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each cell's logit of a lamp's centre and its log radius; each token's logit of a lamp."""
        features = channels_last(features)
        both = self.tokens(features) + self.pixels(channels_last(image * 4 - 2))
        logits, radii = self.head(both).split(1, 1)
        return 2 * logits - 6, radii + 1.8, 0.1 * self.probe(features) - 4
