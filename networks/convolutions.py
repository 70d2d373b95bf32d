"""Wide convolutions with mirrored borders, in less arithmetic than the plain ones."""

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
# Which of three coarse pixels each of five taps falls on, for an even and an odd fine pixel.
_TAPS = ((0, 0, 1, 1, 2), (0, 1, 1, 2, 2))


def winograd(padded: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`F.conv2d` of one picture with a 3x3 kernel, in a quarter of the multiplications."""
    tile, kernel, product = (
        torch.kron(rows, rows) for rows in map(weight.new_tensor, (_TILE, _KERNEL_24THS, _PRODUCT))
    )
    outputs, inputs = weight.shape[:2]
    kernels = (kernel / 24**2 @ weight.permute(2, 3, 1, 0).reshape(9, -1)).view(36, inputs, outputs)
    height, width = padded.shape[2] - 2, padded.shape[3] - 2
    if height % 4 or width % 4:
        padded = F.pad(padded, (0, -width % 4, 0, -height % 4))
    tiles = padded[0].permute(1, 2, 0).unfold(0, 6, 4).unfold(1, 6, 4).permute(3, 4, 0, 1, 2)
    down, across = tiles.shape[2:4]
    result = padded.new_empty(down, 4, across, 4, outputs)
    step = max(1, _TILES_AT_ONCE // across)
    for part, place in zip(tiles.split(step, 2), result.split(step), strict=True):
        spectra = (tile @ part.reshape(36, -1)).view(36, -1, inputs)
        pixels = (product @ spectra.bmm(kernels).view(36, -1)).view(4, 4, -1, across, outputs)
        torch.add(pixels.permute(2, 0, 3, 1, 4), bias, out=place)
    return result.view(1, 4 * down, 4 * across, -1).permute(0, 3, 1, 2)[:, :, :height, :width]


def _convolve(padded: Tensor, weight: Tensor, bias: Tensor | None, stride: int = 1) -> Tensor:
    # A GPU's own kernels are faster, and so are a CPU's in half precision or on narrow layers.
    in_float = padded.is_cpu and not torch.is_autocast_enabled("cpu") and not is_plain()
    wide = weight.shape[1] >= 64 and weight.shape[3] == 3 and len(padded) == 1
    if in_float and wide and bias is not None and not weight.requires_grad | padded.requires_grad:
        return winograd(padded, weight, bias)
    return F.conv2d(padded, weight, bias, stride)


class MirroredConv(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, kernel, stride)

    def forward(self, features: Tensor) -> Tensor:
        padded = F.pad(features, [(self.kernel_size[0] - 1) // 2] * 4, mode="reflect")
        return _convolve(padded, self.weight, self.bias, self.stride[0])


class UpsamplingConv(MirroredConv):
    """Nearest-neighbour doubling, then a 5x5 convolution: four 3x3 ones at the coarse size."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 5)

    def plainly(self, features: Tensor) -> Tensor:
        return super().forward(F.interpolate(features, scale_factor=2.0))

    def forward(self, features: Tensor) -> Tensor:
        if is_plain():
            return self.plainly(features)
        count, _, height, width = features.shape
        taps = F.one_hot(torch.tensor(_TAPS)).to(self.weight)
        weight = torch.einsum("oiyx,pyv,qxu->pqoivu", self.weight, taps, taps).flatten(0, 2)
        bias = None if self.bias is None else self.bias.repeat(4)
        phases = _convolve(F.pad(features, [1] * 4, mode="replicate"), weight, bias)
        phases = torch.unflatten(phases, 1, (2, 2, -1)).permute(0, 4, 1, 5, 2, 3)
        result = phases.reshape(count, 2 * height, 2 * width, -1).permute(0, 3, 1, 2)
        # No padding of the coarse picture gives the fine one's mirror in the outermost pixels.
        for axis in (2, 3):
            for edge, start in ((0, 0), (-1, -2)):
                strip = self.plainly(features.narrow(axis, start, 2))
                result.select(axis, edge).copy_(strip.select(axis, edge))
        return result
