"""The backbone's matrix products, by the kernels that are quickest on the machine."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .convolutions import is_cpu_inference


def _convolves_sooner(rows: Tensor) -> bool:
    """On AMD's CPUs, torch uses AVX-512 to convolve but not to multiply, which halves its speed."""
    return is_cpu_inference(rows) and torch.backends.cpu.get_cpu_capability() == "AVX512"


def product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear` of rows [1, N, C], as a convolution."""
    column = rows.contiguous()[:, :, None].permute(0, 3, 1, 2)
    # Dilation changes nothing but that torch keeps to these kernels on one thread too.
    mixed = F.conv2d(column, weight.contiguous()[..., None, None], bias, dilation=2)
    return mixed.permute(0, 2, 3, 1)[:, :, 0]


class Dense(nn.Linear):
    def forward(self, rows: Tensor) -> Tensor:
        return (product if _convolves_sooner(rows) else F.linear)(rows, self.weight, self.bias)


def attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Of tokens [B, N, heads, C], with the heads joined: [B, N, heads C]."""
    if not _convolves_sooner(queries):
        queries, keys, values = (part.transpose(1, 2) for part in (queries, keys, values))
        return F.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)

    def attended(head: int) -> Tensor:
        scores = product(queries[:, :, head], keys[0, :, head] * keys.shape[3] ** -0.5)
        return product(torch.softmax(scores, 2, out=scores), values[0, :, head].T)

    return torch.cat([attended(head) for head in range(queries.shape[2])], 2)
