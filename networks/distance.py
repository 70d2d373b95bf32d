"""Telling a far town, whose windows are mere dots, from a near building's ornament."""

import torch.nn.functional as F
from torch import Tensor, nn

from .backbone import SCENE_CHANNELS

DISTANCES = ("near", "far")
REACH = 2  # Tokens on each side that have a say.


class DistanceProbe(nn.Linear):
    """A logistic regression on the backbone's features around each token."""

    def __init__(self) -> None:
        super().__init__(SCENE_CHANNELS, len(DISTANCES))

    def farness(self, features: Tensor) -> Tensor:
        logits = around(self(features.movedim(1, 3)).movedim(3, 1))
        return logits.softmax(1)[:, 1:]


def around(tokens: Tensor) -> Tensor:
    return F.avg_pool2d(F.pad(tokens, [REACH] * 4, mode="replicate"), 2 * REACH + 1, 1)
