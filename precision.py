"""Half precision for the large networks, where the hardware has it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch

_plain: ContextVar[bool] = ContextVar("plain", default=False)


def half_type(device: torch.device) -> torch.dtype | None:
    if device.type == "cuda":
        return torch.float16
    # Without these instructions, bfloat16 is slower than float32.
    return (
        torch.bfloat16 if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else None
    )


def reduced(device: torch.device) -> torch.autocast:
    """Within it, convolutions and matrix products run at half precision."""
    dtype = None if _plain.get() else half_type(device)
    return torch.autocast(device.type if dtype else "cpu", dtype, enabled=dtype is not None)


def is_plain() -> bool:
    return _plain.get()


@contextmanager
def plain() -> Iterator[None]:
    """Float32 and no shortcuts: what the tests and the benchmark compare the default with."""
    token = _plain.set(True)
    try:
        yield
    finally:
        _plain.reset(token)
