"""Running a few lines of C at every pixel. Sizes are arguments, so one build serves any photo."""

import struct
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from ...precision import is_plain
from . import driver

C_TYPES = {
    torch.bool: "bool",
    torch.uint8: "unsigned char",
    torch.uint16: "unsigned short",
    torch.int32: "int",
    torch.int64: "long long",
    torch.float32: "float",
    torch.float64: "double",
}


def is_queued(tensor: Tensor) -> bool:
    """Whether it is on a GPU that runs these kernels, and is not to be waited for."""
    return driver.has_kernels(tensor.device) and not is_plain()


def padded(sizes: Sequence[int]) -> tuple[int, ...]:
    """As batch, channels, height and width."""
    return (1,) * (4 - len(sizes)) + tuple(sizes)


def launch(
    body: str, shape: Sequence[int], tensors: Sequence[Tensor], numbers: Sequence[float] = ()
) -> None:
    """Run `body` at each place (b, c, y, x) of `shape`, with stacks t0, t1… and floats n0, n1…"""
    batch, channels, height, width = padded(shape)
    if not batch * channels * height * width:
        return
    words: list[int] = []
    for tensor in tensors:
        sizes = padded(tensor.shape)
        strides = zip(padded(tensor.stride()), sizes, strict=True)
        words += (tensor.data_ptr(), *sizes[2:], *[step if n > 1 else 0 for step, n in strides])
    dtypes = tuple([tensor.dtype for tensor in tensors])
    kernel, layout = _built(body, dtypes, len(numbers), tensors[0].device)
    argument = layout.pack(*words, *numbers, channels, height, width)
    kernel(-(-height * width // driver.BLOCK), batch * channels, argument)


@cache
def _built(
    body: str, dtypes: tuple[torch.dtype, ...], numbers: int, device: torch.device
) -> tuple[driver.Kernel, struct.Struct]:
    fields = {f"t{n}": f"Stack<{C_TYPES[dtype]}>" for n, dtype in enumerate(dtypes)}
    fields |= {f"n{n}": "float" for n in range(numbers)}
    source = f"""{_library()}
struct Given {{
    {" ".join(f"{kind} {name};" for name, kind in fields.items())}
    unsigned channels, height, width;
}};
extern "C" __global__ void run(const Given given) {{
    const unsigned place = blockIdx.x * {driver.BLOCK} + threadIdx.x;
    const int y = place / given.width, x = place % given.width;
    const int b = blockIdx.y / given.channels, c = blockIdx.y % given.channels;
    if (y >= given.height) return;
    {" ".join(f"const auto {name} = given.{name};" for name in fields)}
    {body}
}}"""
    return driver.built(source, device), struct.Struct("P6i" * len(dtypes) + f"{numbers}f3i0P")


@cache
def _library() -> str:
    files = (Path(__file__).with_name(f"{name}.cu") for name in ("planes", "filters", "parts"))
    return "".join(file.read_text("utf-8") for file in files)
