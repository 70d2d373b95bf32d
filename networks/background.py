"""The background translator: it turns a bare pattern into clouds lit as a look's are."""

import torch
from torch import Tensor, nn

from .layers import ModulatedUNet, zero_conv


class BackgroundTranslator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = ModulatedUNet(inputs=5, conditions=8, widths=(12, 24, 40, 56))
        self.head = zero_conv(12, 4, 3)

    def forward(self, pattern: Tensor, gradient: Tensor, altitude: Tensor, style: Tensor) -> Tensor:
        """Clouds in log colour. `style` is the look's cloud colour, cloud grain and time."""
        colour = style[:, :3, None, None]
        contrast = style[:, :3].norm(dim=1, keepdim=True).clamp_min(1e-4)
        conditions = torch.cat([style[:, :3] / contrast, 4 * contrast, style[:, 3:]], 1)
        inputs = torch.cat([pattern, gradient + 1, 2 * altitude - 1], 1)
        shape, tint = self.head(self.body(inputs, conditions)).split([1, 3], 1)
        clouds: Tensor = colour * (pattern + shape) + 0.3 * contrast[..., None, None] * tint
        return clouds


def altitude_of(sky: Tensor) -> Tensor:
    """From 1 at the top of `sky` to 0 at its last row, the horizon."""
    rows = torch.linspace(1, 0, sky.shape[2], device=sky.device)
    return rows[:, None].expand_as(sky[:, :1])
