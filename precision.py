"""The default, tuned path, and the plain float32 one that it is held to."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

import torch

_plain: ContextVar[bool] = ContextVar("plain", default=False)


def reduced(device: torch.device, coarse: bool = False) -> AbstractContextManager[object]:
    """Within it, a CUDA GPU convolves and multiplies in float16.

    If `coarse` will do, a CPU with matrix units does so in bfloat16. It will not do for the
    segmenter, where it changes which windows are lit.
    """
    if halves(device):
        return torch.autocast("cuda", torch.float16)
    if coarse and device.type == "cpu" and torch.cpu._is_amx_tile_supported() and not is_plain():
        return torch.autocast("cpu", torch.bfloat16)
    return nullcontext()


def halves(device: torch.device) -> bool:
    return device.type == "cuda" and not is_plain()


def is_plain() -> bool:
    return _plain.get()


@contextmanager
def plain() -> Iterator[None]:
    """Float32 and no shortcuts, for the tests and the benchmark to compare with."""
    token = _plain.set(True)
    try:
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            yield
    finally:
        _plain.reset(token)
