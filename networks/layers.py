"""Building blocks that the networks share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from .bands import in_bands


class _Undrawn(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable[..., Any], _: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        if getattr(function, "__module__", None) == nn.init.__name__:
            return options["tensor"]
        return function(*arguments, **options or {})


@contextmanager
def weightless() -> Iterator[None]:
    """For networks that are to be loaded. Even on meta, a random start has torch import sympy."""
    with torch.device("meta"), _Undrawn():
        yield


def conv_block(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    """Halving uses an even kernel, whose centre lines up with bilinear upsampling."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 2 + stride, stride, dilation, dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def zero_conv(inputs: int, outputs: int, kernel: int = 1) -> nn.Conv2d:
    """An output layer that starts by changing nothing."""
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, padding_mode="replicate")
    for parameter in conv.parameters():
        nn.init.zeros_(parameter)
    return conv


def upsample_to(coarse: Tensor, fine: Tensor) -> Tensor:
    return F.interpolate(coarse, fine.shape[2:], mode="bilinear")


def channels_last(image: Tensor) -> Tensor:
    return image.contiguous(memory_format=torch.channels_last)


class Rise(nn.Module):
    """One step up a U-Net."""

    def __init__(self, coarse: int, width: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(coarse, width, 1)
        self.mix = nn.Sequential(conv_block(width, width), conv_block(width, width))

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        return in_bands(self._mixed, skip, coarse)

    def _mixed(self, skip: Tensor, coarse: Tensor) -> Tensor:
        mixed: Tensor = self.mix(upsample_to(self.narrow(coarse), skip).add_(skip))
        return mixed


class Modulated(nn.Module):
    """A convolution scaled and shifted by a style vector.

    Unlike AdaIN it takes no statistics of the picture, so a crop behaves as the whole does.
    """

    def __init__(self, inputs: int, outputs: int, style: int, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, 2 + stride, stride, 1, padding_mode="replicate")
        nn.init.kaiming_uniform_(self.conv.weight, a=0.2)
        self.modulation = nn.Linear(style, 2 * outputs)

    def forward(self, features: Tensor, style: Tensor) -> Tensor:
        scale, shift = self.modulation(style)[..., None, None].chunk(2, 1)
        return F.leaky_relu(torch.addcmul(shift, self.conv(features), 1 + scale), 0.2)


class ModulatedUNet(nn.Module):
    """A U-Net under a look's `conditions`, halving once for each of `widths` after the first."""

    def __init__(self, inputs: int, conditions: int, widths: Sequence[int]) -> None:
        super().__init__()
        style = 64
        self.style = nn.Sequential(
            nn.Linear(conditions, style), nn.SiLU(), nn.Linear(style, style), nn.SiLU()
        )
        self.stem = Modulated(inputs, widths[0], style)
        self.down = nn.ModuleList(Modulated(a, b, style, 2) for a, b in pairwise(widths))
        self.middle = nn.ModuleList(Modulated(widths[-1], widths[-1], style) for _ in range(2))
        rising = list(pairwise(widths[::-1]))
        self.narrow = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in rising)
        self.up = nn.ModuleList(Modulated(b, b, style) for _, b in rising)

    def forward(self, inputs: Tensor, conditions: Tensor, context: Tensor | None = None) -> Tensor:
        """`context` joins at the smallest size."""
        style = self.style(conditions)
        skips = [self.stem(channels_last(inputs), style)]
        for down in self.down:
            skips.append(down(skips[-1], style))
        features: Tensor = skips.pop() if context is None else skips.pop() + context
        for middle in self.middle:
            features = features + middle(features, style)
        for narrow, up, skip in zip(self.narrow, self.up, reversed(skips), strict=True):
            features = up(upsample_to(narrow(features), skip) + skip, style)
        return features


def fold_batch_norms(network: nn.Module) -> None:
    """For inference: each block's normalisation becomes part of its convolution."""
    for block in list(network.modules()):
        if isinstance(block, nn.Sequential) and len(block) == 3:
            conv, norm, _ = block
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                block[0], block[1] = nn.utils.fuse_conv_bn_eval(conv, norm), nn.Identity()
