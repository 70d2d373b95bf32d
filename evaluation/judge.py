"""What time of day a picture reads as: a logistic regression on a frozen ResNet-50."""

import torch
from torch import Tensor, nn

from ..imaging.pixels import shrink
from ..models import Models
from ..networks.resnet import resnet50
from ..options import TIMES

JUDGED_TIMES = ("day", *TIMES)
_FEATURES = 64 + 256 + 512 + 1024 + 2048


def judge_features(pixels: Tensor, models: Models) -> Tensor:
    """The mean of each of the five stages."""
    network = models.network("judge_backbone", resnet50)
    return torch.cat(
        [s.mean((2, 3)) for s in network(shrink(pixels, (224, 224), models.device))], 1
    )


def judge(pixels: Tensor, models: Models) -> Tensor:
    """The logits of JUDGED_TIMES."""
    classifier = models.network("judge", lambda: nn.Linear(_FEATURES, len(JUDGED_TIMES)))
    logits: Tensor = classifier(judge_features(pixels, models))
    return logits[0].cpu()
