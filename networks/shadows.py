"""Lifting the sun's shadows: how much brighter each pixel would be if its light were soft."""

from torch import Tensor, nn

from ..imaging.filters import blurring
from ..imaging.resize import resizing, size_of
from ..runtime.gpu.fusion import fused
from .backbone import SCENE_CHANNELS
from .layers import Rise, channels_last, conv_block

TOE = 0.06  # Added before a logarithm, so that the noise in black counts for little.


class ShadowLifter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # Left to grow, the tokens would drown what the pixels say.
        project = nn.Conv2d(SCENE_CHANNELS, 64, 1, bias=False), nn.BatchNorm2d(64), nn.ReLU()
        self.project = nn.Sequential(nn.Dropout2d(0.25), nn.Sequential(*project))
        self.down = nn.ModuleList(
            conv_block(a, b, 2) for a, b in ((3, 16), (16, 32), (32, 48), (48, 64))
        )
        # The middle of a shadow is known only by its far edges.
        self.context = nn.ModuleList(conv_block(64, 64, dilation=step) for step in (1, 2, 4))
        self.up = nn.ModuleList([Rise(64, 48), Rise(48, 32), Rise(32, 16)])
        self.head = nn.Conv2d(16, 5, 1)

    def forward(self, image: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of shade, and the log gain of each channel of `image + TOE` if it is in shade."""
        levels = _levels(image)
        skips = [channels_last(levels)]
        for down in self.down:
            skips.append(down(skips[-1]))
        coarse = skips.pop() + self.project(channels_last(features))
        for context in self.context:
            coarse = coarse + context(coarse)
        for up in self.up:
            coarse = up(coarse, skips.pop())
        lines = resizing(self.head(coarse).contiguous(), size_of(image))
        light = levels[:, 1:2].contiguous()
        return _along_edges(lines, light, blurring(light, 2.5))


@fused
def _levels(image: Tensor) -> Tensor:
    return (image + TOE).log() + 0.8


@fused
def _along_edges(lines: Tensor, light: Tensor, blurred: Tensor) -> tuple[Tensor, Tensor]:
    """The photo's own edge sharpens the shade's, which would otherwise leave a line along it."""
    logits = 2 * lines[:, :1] + 8 * lines[:, 1:2] * (light - blurred) - 1
    return logits, 0.5 + 0.3 * lines[:, 2:]
