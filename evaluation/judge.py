"""What time of day a picture reads as: a logistic regression on a frozen ResNet-50."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..imaging.colour import imagenet_normalise
from ..imaging.pixels import shrink
from ..models import Models
from ..options import TIMES

JUDGED_TIMES = ("day", *TIMES)
_FEATURES = 64 + 256 + 512 + 1024 + 2048


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(inputs, width, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2 = nn.Conv2d(width, width, 3, stride, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        self.conv3, self.bn3 = nn.Conv2d(width, 4 * width, 1, bias=False), nn.BatchNorm2d(4 * width)
        self.downsample = nn.Sequential()
        if inputs != 4 * width:
            self.downsample.append(nn.Conv2d(inputs, 4 * width, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(4 * width))

    def forward(self, features: Tensor) -> Tensor:
        inner = F.relu(self.bn2(self.conv2(F.relu(self.bn1(self.conv1(features))))))
        return F.relu(self.bn3(self.conv3(inner)) + self.downsample(features))


class ResNet50(nn.Module):
    """He et al. 2016, under the names of the published file."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        inputs = 64
        for number, depth in enumerate((3, 4, 6, 3), start=1):
            width = 32 << number
            first = _Bottleneck(inputs, width, min(number, 2))
            inputs = 4 * width
            rest = (_Bottleneck(inputs, width, 1) for _ in range(depth - 1))
            self.add_module(f"layer{number}", nn.Sequential(first, *rest))
        self.fc = nn.Linear(inputs, 1000)

    def forward(self, image: Tensor) -> Tensor:
        """The mean of each of the five stages."""
        features = F.relu(self.bn1(self.conv1(imagenet_normalise(image))))
        means = [features.mean((2, 3))]
        features = F.max_pool2d(features, 3, 2, 1)
        for number in range(1, 5):
            features = self.get_submodule(f"layer{number}")(features)
            means.append(features.mean((2, 3)))
        return torch.cat(means, 1)


def judge_features(pixels: Tensor, models: Models) -> Tensor:
    features: Tensor = models.network("judge_backbone", ResNet50)(
        shrink(pixels, (224, 224), models.device)
    )
    return features


def judge(pixels: Tensor, models: Models) -> Tensor:
    """The logits of JUDGED_TIMES."""
    classifier = models.network("judge", lambda: nn.Linear(_FEATURES, len(JUDGED_TIMES)))
    logits: Tensor = classifier(judge_features(pixels, models))
    return logits[0].cpu()
