"""The translator of Chen et al. (2022), section 4.3 and appendix B, as its released model has it.

It is one branch, foreground or background, between two domains. Pictures are full-range YCbCr
from -1 to 1, with sides that are multiples of 4.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .convolutions import MirroredConv, UpsamplingConv, is_cpu_inference
from .layers import channels_last

STYLE_LENGTH = 8
BLOCKS = 4


def _instance_norm(features: Tensor) -> Tensor:
    if features.dtype != torch.float32:  # Unlike instance_norm, it keeps the channels last.
        return F.group_norm(features, features.shape[1])
    if not is_cpu_inference(features):
        return F.instance_norm(features)
    # In place and channels last, where torch's own would copy twice or lose precision.
    features -= features.mean((2, 3), keepdim=True)
    squares = torch.stack([rows.square().sum((2, 3)) for rows in features.split(16, 2)]).sum(0)
    return features.mul_((squares / features[0, 0].numel() + 1e-5).rsqrt()[..., None, None])


class LayerNorm(nn.GroupNorm):
    def __init__(self, width: int) -> None:
        super().__init__(1, width)

    def forward(self, features: Tensor) -> Tensor:
        if not is_cpu_inference(features):
            return super().forward(features)
        features -= features.mean((1, 2, 3), keepdim=True)
        squares = torch.stack([rows.square().sum((1, 2, 3)) for rows in features.split(8, 2)])
        scale = (squares.sum(0) / features[0].numel() + self.eps).rsqrt()[:, None] * self.weight
        return torch.addcmul(
            self.bias[:, None, None], features, scale[..., None, None], out=features
        )


class Residual(nn.Module):
    def __init__(self, width: int, leak: float = 0.0) -> None:
        super().__init__()
        self.convs = nn.ModuleList(MirroredConv(width, width, 3) for _ in range(2))
        self.leak = leak

    def forward(self, features: Tensor, adaptation: Tensor | None = None) -> Tensor:
        """`adaptation` [B, 2, 2, C, 1, 1] makes it AdaIN: each layer's shift, then its scale."""
        inner = features
        for index, conv in enumerate(self.convs):
            inner = _instance_norm(conv(F.leaky_relu_(inner, self.leak) if index else inner))
            if adaptation is not None:
                inner = torch.addcmul(adaptation[:, index, 0], inner, adaptation[:, index, 1])
        return features + inner


class Content(NamedTuple):
    half: Tensor  # The encoder's features at half size.
    specific: Tensor  # Before the shared block.
    invariant: Tensor  # After it.


class ContentEncoder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.stem = MirroredConv(3, width, 7)
        self.to_half = MirroredConv(width, 2 * width, 4, 2)
        self.to_quarter = MirroredConv(2 * width, 2 * width, 4, 2)
        self.blocks = nn.Sequential(*(Residual(2 * width) for _ in range(BLOCKS)))

    def forward(self, image: Tensor, shared: Residual) -> Content:
        stem = F.leaky_relu_(self.stem(channels_last(image)), 0.01)
        half = _instance_norm(self.to_half(stem)).relu_()
        specific = self.blocks(_instance_norm(self.to_quarter(half)).relu_())
        return Content(half, specific, shared(specific))


class DomainMapping(nn.Module):
    """From content to what the other domain's decoder reads."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.up, self.up_norm = nn.ConvTranspose2d(width, width, 3, 2, 1, 1), LayerNorm(width)
        self.down, self.down_norm = nn.Conv2d(width, width, 3, 2, 1), LayerNorm(width)

    def forward(self, content: Content) -> Tensor:
        half = self.up_norm(self.up(content.invariant)).relu_() + content.half
        mapped: Tensor = self.down_norm(self.down(half))
        return mapped


class StyleEncoder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        widths = [width, 2 * width, 4 * width, 4 * width, 4 * width]
        halvings = (MirroredConv(a, b, 4, 2) for a, b in pairwise(widths))
        self.convs = nn.ModuleList([MirroredConv(3, width, 7), *halvings])
        self.code = nn.Linear(4 * width, STYLE_LENGTH)

    def forward(self, image: Tensor) -> Tensor:
        features = channels_last(image)
        for conv in self.convs:
            features = conv(features).relu_()
        code: Tensor = self.code(features.mean((2, 3)))
        return code


class Decoder(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        sizes = (STYLE_LENGTH, hidden, hidden, BLOCKS * 2 * 2 * 2 * width)
        self.mlp = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise(sizes))
        self.blocks = nn.ModuleList(Residual(2 * width) for _ in range(BLOCKS))
        self.ups = nn.ModuleList(UpsamplingConv(2 * width, n) for n in (2 * width, width))
        self.up_norms = nn.ModuleList(LayerNorm(n) for n in (2 * width, width))
        self.head = MirroredConv(width, 3, 7)

    def forward(self, features: Tensor, style: Tensor) -> Tensor:
        first, second, last = self.mlp
        adaptations = last(second(first(style).relu()).relu()).view(len(style), BLOCKS, 2, 2, -1)
        for block, adaptation in zip(self.blocks, adaptations.unbind(1), strict=True):
            features = block(features, adaptation[..., None, None])
        for up, norm in zip(self.ups, self.up_norms, strict=True):
            features = norm(up(features)).relu_()
        return torch.tanh(self.head(features))


class Domain(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.content = ContentEncoder(width)
        self.mapping = DomainMapping(2 * width)
        self.style = StyleEncoder(width)
        self.decoder = Decoder(width, hidden)


class ChenTranslator(nn.Module):
    def __init__(self, width: int = 64, hidden: int = 256) -> None:
        super().__init__()
        self.day, self.dusk = Domain(width, hidden), Domain(width, hidden)
        self.shared = Residual(2 * width, leak=0.01)

    @classmethod
    def sized_for(cls, state: Mapping[str, Tensor]) -> ChenTranslator:
        return cls(len(state["day.content.stem.bias"]), len(state["day.decoder.mlp.0.bias"]))

    def domains(self, reverse: bool) -> tuple[Domain, Domain]:
        """The source and the target."""
        return (self.dusk, self.day) if reverse else (self.day, self.dusk)

    def style_of(self, reference: Tensor, reverse: bool = False) -> Tensor:
        """The code [B, 8] of a picture of the target domain, 16 px a side or more."""
        code: Tensor = self.domains(reverse)[1].style(reference)
        return code

    def forward(self, image: Tensor, style: Tensor, reverse: bool = False) -> Tensor:
        """A day picture at dusk, or the reverse."""
        source, target = self.domains(reverse)
        result: Tensor = target.decoder(source.mapping(source.content(image, self.shared)), style)
        return result


class Discriminator(nn.Module):
    """A patch discriminator at each of three scales. It needs 64 px a side or more."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        widths = [3, width, 2 * width, 4 * width, 8 * width]
        self.scales = nn.ModuleList()
        for _ in range(3):
            scale = nn.Sequential()
            for inputs, outputs in pairwise(widths):
                scale.append(MirroredConv(inputs, outputs, 4, 2)).append(nn.LeakyReLU(0.2))
            self.scales.append(scale.append(nn.Conv2d(8 * width, 1, 1)))

    def forward(self, image: Tensor) -> list[Tensor]:
        verdicts = []
        for scale in self.scales:
            verdicts.append(scale(channels_last(image)))
            image = F.avg_pool2d(image, 3, 2, 1, count_include_pad=False)
        return verdicts
