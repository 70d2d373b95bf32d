"""VGG-19 (Simonyan and Zisserman 2015) up to relu5_1, as torchvision and timm name its layers."""

from torch import Tensor, nn

from ..imaging.colour import imagenet_normalise
from .layers import channels_last

_STAGES = ((64, 2), (128, 2), (256, 4), (512, 4), (512, 1))
_TAPS = (1, 6, 11, 20, 29, 22)


class VGG19(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features, inputs = nn.Sequential(), 3
        for width, depth in _STAGES:
            for _ in range(depth):
                self.features.append(nn.Conv2d(inputs, width, 3, padding=1)).append(nn.ReLU(True))
                inputs = width
            self.features.append(nn.MaxPool2d(2, ceil_mode=True))

    def forward(self, image: Tensor) -> list[Tensor]:
        """The paper's style layers, relu1_1 to relu5_1, then its content layer, relu4_2."""
        features, taps = channels_last(imagenet_normalise(image)), {}
        for index, layer in enumerate(list(self.features)[: max(_TAPS) + 1]):
            features = layer(features)
            if index in _TAPS:
                taps[index] = features
        return [taps[index] for index in _TAPS]


def used_layers(published: dict[str, Tensor]) -> dict[str, Tensor]:
    starts = tuple(f"features.{index}." for index in range(max(_TAPS)))
    return {name: tensor for name, tensor in published.items() if name.startswith(starts)}
