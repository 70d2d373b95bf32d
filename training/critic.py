"""A critic of small heads on frozen backbone features.

One trained from scratch needs far more photos than there are, and gives rainbow blotches.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from ..networks.backbone import WIDTH
from ..options import TIMES

CRITIC_BLOCKS = (2, 4, 6)


class Critic(nn.Module):
    def __init__(self, width: int = 96) -> None:
        super().__init__()
        self.heads = nn.ModuleList(
            nn.Sequential(
                spectral_norm(nn.Conv2d(WIDTH, width, 1)),
                nn.LeakyReLU(0.2),
                spectral_norm(nn.Conv2d(width, width, 3, padding=1)),
                nn.LeakyReLU(0.2),
                spectral_norm(nn.Conv2d(width, 1 + len(TIMES), 1)),
            )
            for _ in CRITIC_BLOCKS
        )

    def forward(self, features: Tensor, time: Tensor) -> Tensor:
        """How real each patch looks for its time, one channel a head."""
        weights = F.pad(time, (1, 0), value=1)[..., None, None]
        pairs = zip(self.heads, features.split(WIDTH, 1), strict=True)
        return torch.stack([(head(tap) * weights).sum(1) for head, tap in pairs], 1)
