"""Residual networks (He et al. 2016), under the names of their published files."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..imaging.colour import imagenet_normalise
from .layers import channels_last


class _Block(nn.Module):
    """`layers` has each convolution's inputs, outputs, kernel and stride."""

    def __init__(self, layers: Sequence[tuple[int, int, int, int]]) -> None:
        super().__init__()
        self.depth, inputs, self.outputs = len(layers), layers[0][0], layers[-1][1]
        for number, layer in enumerate(layers, start=1):
            self.add_module(f"conv{number}", nn.Conv2d(*layer, layer[2] // 2, bias=False))
            self.add_module(f"bn{number}", nn.BatchNorm2d(layer[1]))
        self.downsample = nn.Sequential()
        if inputs != self.outputs:
            stride = max(layer[3] for layer in layers)
            self.downsample.append(nn.Conv2d(inputs, self.outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(self.outputs))

    def forward(self, features: Tensor) -> Tensor:
        inner = features
        for number in range(1, self.depth + 1):
            conv, norm = (self.get_submodule(f"{name}{number}") for name in ("conv", "bn"))
            inner = norm(conv(inner.relu_() if number > 1 else inner))
        return torch.add(inner, self.downsample(features)).relu_()


class ResNet(nn.Module):
    def __init__(
        self, block: Callable[[int, int, int], _Block], depths: Sequence[int], stages: int
    ) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        inputs, self.stages = 64, stages
        for number, depth in enumerate(depths, start=1):
            first = block(inputs, 32 << number, min(number, 2))
            inputs = first.outputs
            rest = (block(inputs, 32 << number, 1) for _ in range(depth - 1))
            self.add_module(f"layer{number}", nn.Sequential(first, *rest))
        self.fc = nn.Linear(inputs, 1000)

    def forward(self, image: Tensor) -> list[Tensor]:
        """The features of the stem, at half size, and of each stage, at half of the last."""
        taps = [self.bn1(self.conv1(channels_last(imagenet_normalise(image)))).relu_()]
        features = F.max_pool2d(taps[0], 3, 2, 1)
        for number in range(1, self.stages + 1):
            features = self.get_submodule(f"layer{number}")(features)
            taps.append(features)
        return taps


def resnet18(stages: int = 4) -> ResNet:
    return ResNet(lambda i, w, s: _Block([(i, w, 3, s), (w, w, 3, 1)]), (2, 2, 2, 2), stages)


def resnet50() -> ResNet:
    return ResNet(
        lambda i, w, s: _Block([(i, w, 1, 1), (w, w, 3, s), (w, 4 * w, 1, 1)]), (3, 4, 6, 3), 4
    )
