"""Wide convolutions with mirrored borders, in less arithmetic than the plain ones."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..precision import is_plain

# Winograd's F(4, 3) (Lavin and Gray 2016): the transforms of a tile, a kernel and their product.
_TILE = (
    (4, 0, -5, 0, 1, 0),
    (0, -4, -4, 1, 1, 0),
    (0, 4, -4, -1, 1, 0),
    (0, -2, -1, 2, 1, 0),
    (0, 2, -1, -2, 1, 0),
    (0, 4, 0, -5, 0, 1),
)
_KERNEL_24THS = ((6, 0, 0), (-4, -4, -4), (-4, 4, -4), (1, 2, 4), (1, -2, 4), (0, 0, 24))
_PRODUCT = ((1, 1, 1, 1, 1, 0), (0, 1, -1, 2, -2, 0), (0, 1, 1, 4, 4, 0), (0, 1, -1, 8, -8, 1))
_TILES_AT_ONCE = 192  # Their transforms stay in the cache.
_LEAST_WIDTH = 64  # On narrower layers the transforms cost more than they save.
_STRIP_ROWS = 64
# Which of three coarse pixels each of five taps falls on, for an even and an odd fine pixel.
_TAPS = ((0, 0, 1, 1, 2), (0, 1, 1, 2, 2))


def _strips_of(features: Tensor, reach: int, rows: int, mode: str) -> Iterator[tuple[int, Tensor]]:
    """Each run of `rows`, by its first, padded by `reach`. No padded copy of the whole is made."""
    height = features.shape[2]
    for top in range(0, height, rows):
        first, last = top - reach, min(top + rows, height) + reach
        start = max(0, min(first, height - reach - 1))  # A mirror needs that many rows to copy.
        padding = (reach, reach, max(0, -first), max(0, last - height))
        yield (
            top,
            F.pad(features[:, :, start:last], padding, mode=mode)[:, :, max(0, first) - start :],
        )


def winograd(features: Tensor, weight: Tensor, bias: Tensor, mode: str, phases: int = 1) -> Tensor:
    """A padded 3x3 convolution of one picture, in a quarter of the multiplications.

    With 2 `phases`, each quarter of the channels is one place in a 2x2 block of pixels.
    """
    tile, kernel, product = (
        torch.kron(rows, rows) for rows in map(weight.new_tensor, (_TILE, _KERNEL_24THS, _PRODUCT))
    )
    (outputs, inputs), (height, width) = weight.shape[:2], features.shape[2:]
    kernels = (kernel / 24**2 @ weight.permute(2, 3, 1, 0).reshape(9, -1)).view(36, inputs, outputs)
    down, across = -(-height // 4), -(-width // 4)
    result = features.new_empty(down, 4, phases, across, 4, outputs // phases)
    for top, strip in _strips_of(features, 1, 4 * max(1, _TILES_AT_ONCE // across), mode):
        if strip.shape[2] % 4 != 2 or width % 4:
            strip = F.pad(strip, (0, -width % 4, 0, (2 - strip.shape[2]) % 4))
        tiles = strip[0].permute(1, 2, 0).unfold(0, 6, 4).unfold(1, 6, 4).permute(3, 4, 0, 1, 2)
        spectra = (tile @ tiles.reshape(36, -1)).view(36, -1, inputs)
        pixels = product @ spectra.bmm(kernels).view(36, -1)
        pixels = pixels.view(4, 4, -1, across, phases, outputs // phases).permute(2, 0, 4, 3, 1, 5)
        torch.add(pixels, bias.view(phases, 1, 1, -1), out=result[top // 4 :][: len(pixels)])
    whole = result.view(1, 4 * down * phases, 4 * across * phases, -1).permute(0, 3, 1, 2)
    return whole[:, :, : height * phases, : width * phases]


def is_cpu_inference(features: Tensor) -> bool:
    """Where shortcuts pay. Half-precision kernels are quicker, and training needs gradients."""
    other_mode = torch.is_grad_enabled() or torch.is_autocast_enabled("cpu") or is_plain()
    return features.is_cpu and len(features) == 1 and not other_mode


class MirroredConv(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, kernel, stride)

    def plainly(self, features: Tensor) -> Tensor:
        reach = (self.kernel_size[0] - 1) // 2
        return super().forward(F.pad(features, [reach] * 4, mode="reflect"))

    def forward(self, features: Tensor) -> Tensor:
        (kernel, _), (stride, _) = self.kernel_size, self.stride
        if not is_cpu_inference(features) or self.bias is None:
            return self.plainly(features)
        if kernel == 3 and self.in_channels >= _LEAST_WIDTH:
            return winograd(features, self.weight, self.bias, "reflect")
        height, width = (side // stride for side in features.shape[2:])
        result = features.new_empty(1, height, width, self.out_channels).permute(0, 3, 1, 2)
        for top, strip in _strips_of(features, (kernel - 1) // 2, _STRIP_ROWS, "reflect"):
            if strip.shape[2] >= kernel:  # A last, odd row adds nothing to a halving.
                result[:, :, top // stride : (top + _STRIP_ROWS) // stride] = self._on_strip(strip)
        return result

    def _on_strip(self, strip: Tensor) -> Tensor:
        if self.out_channels > 3 or self.stride[0] > 1:
            return super().forward(strip)
        # Three outputs leave most of a vector idle, so each row of the kernel gets its own three.
        kernel = self.kernel_size[0]
        by_row = F.conv2d(strip, self.weight.permute(2, 0, 1, 3).flatten(0, 1)[:, :, None])
        parts = enumerate(by_row.contiguous().chunk(kernel, 1))
        total = torch.stack([part.narrow(2, n, strip.shape[2] - kernel + 1) for n, part in parts])
        return total.sum(0) + (0 if self.bias is None else self.bias[:, None, None])


class UpsamplingConv(MirroredConv):
    """Nearest-neighbour doubling, then a 5x5 convolution: four 3x3 ones at the coarse size."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 5)

    def plainly(self, features: Tensor) -> Tensor:
        return super().plainly(F.interpolate(features, scale_factor=2.0))

    def forward(self, features: Tensor) -> Tensor:
        if is_plain() or self.bias is None:
            return self.plainly(features)
        taps = F.one_hot(torch.tensor(_TAPS)).to(self.weight)
        weight = torch.einsum("oiyx,pyv,qxu->pqoivu", self.weight, taps, taps).flatten(0, 2)
        bias, (count, _, height, width) = self.bias.repeat(4), features.shape
        if is_cpu_inference(features) and self.in_channels >= _LEAST_WIDTH:
            result = winograd(features, weight, bias, "replicate", phases=2)
        else:
            phases = F.conv2d(F.pad(features, [1] * 4, mode="replicate"), weight, bias)
            phases = torch.unflatten(phases, 1, (2, 2, -1)).permute(0, 4, 1, 5, 2, 3)
            result = phases.reshape(count, 2 * height, 2 * width, -1).permute(0, 3, 1, 2)
        # No padding of the coarse picture gives the fine one's mirror in the outermost pixels.
        for axis in (2, 3):
            for edge, start in ((0, 0), (-1, -2)):
                strip = self.plainly(features.narrow(axis, start, 2))
                result.select(axis, edge).copy_(strip.select(axis, edge))
        return result
