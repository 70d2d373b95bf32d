"""Building and starting a kernel. torch's own calls for this need the CUDA toolkit's headers."""

import ctypes
import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import byref, c_char_p, c_size_t, c_void_p
from functools import cache
from pathlib import Path

import torch

from ...errors import GloamingError
from ...files.atomic import replacing

BLOCK = 256  # Threads.
_PROBE = 'extern "C" __global__ void run(double *sum) { if (sum) atomicAdd(sum, 1.0); }'

# Takes the blocks in a plane, the planes, and the packed argument.
type Kernel = Callable[[int, int, bytes], None]


@cache
def _nvrtc() -> ctypes.CDLL:
    major = int(str(torch.version.cuda).partition(".")[0])
    windows = sys.platform == "win32"
    return ctypes.CDLL(f"nvrtc64_{major}0_0.dll" if windows else f"libnvrtc.so.{major}")


@cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")


@cache
def has_kernels(device: torch.device) -> bool:
    """AMD's GPUs also go by "cuda", and a GPU may be too old, or newer than torch's NVRTC."""
    if device.type != "cuda" or torch.version.cuda is None:
        return False
    try:
        built(_PROBE, device)(1, 1, bytes(8))
    except OSError, RuntimeError:
        return False
    return True


def machine_code(source: str, capability: tuple[int, int]) -> bytes:
    nvrtc, program, size = _nvrtc(), c_void_p(), c_size_t()
    options = (c_char_p * 2)(b"--gpu-architecture=sm_%d%d" % capability, b"--use_fast_math")
    nvrtc.nvrtcCreateProgram(byref(program), source.encode(), None, 0, None, None)
    failed = nvrtc.nvrtcCompileProgram(program, len(options), options)
    product = "ProgramLog" if failed else "CUBIN"
    nvrtc[f"nvrtcGet{product}Size"](program, byref(size))
    nvrtc[f"nvrtcGet{product}"](program, result := ctypes.create_string_buffer(size.value))
    nvrtc.nvrtcDestroyProgram(byref(program))
    if failed:
        raise RuntimeError(f"NVRTC refused a kernel: {result.value.decode()}")
    return result.raw


def _kept_code(source: str, capability: tuple[int, int]) -> bytes:
    """A render's hundred kernels take seconds to build, so they are kept in torch's cache."""
    key = hashlib.sha256(repr((source, capability, torch.version.cuda)).encode()).hexdigest()
    path = Path(torch.hub.get_dir(), "gloaming", f"{key}.cubin")
    with suppress(OSError):
        digest, _, code = path.read_bytes().partition(b":")
        if digest == _digest(code):  # The driver trusts what it is given.
            return code
    code = machine_code(source, capability)
    with suppress(OSError, GloamingError), replacing(path) as partial:
        partial.write_bytes(_digest(code) + b":" + code)
    return code


def _digest(code: bytes) -> bytes:
    return hashlib.sha256(code).hexdigest().encode()


def built(source: str, device: torch.device) -> Kernel:
    """The source's function `run`, to start on the device's current stream."""
    driver, module, function = _driver(), c_void_p(), c_void_p()
    code = _kept_code(source, torch.cuda.get_device_capability(device))
    with _on(device):
        _check(driver.cuModuleLoadData(byref(module), code))
        _check(driver.cuModuleGetFunction(byref(function), module, b"run"))

    def start(blocks: int, planes: int, argument: bytes) -> None:
        stream = c_void_p(torch.cuda.current_stream(device).cuda_stream)
        shape, arguments = (blocks, planes, 1, BLOCK, 1, 1), byref(c_char_p(argument))
        with _on(device):
            _check(driver.cuLaunchKernel(function, *shape, 0, stream, arguments, None))

    return start


@cache
def _context(device: torch.device) -> c_void_p:
    context = c_void_p()
    _check(_driver().cuDevicePrimaryCtxRetain(byref(context), device.index))
    return context


@contextmanager
def _on(device: torch.device) -> Iterator[None]:
    """A new thread has no context yet, and an old one may have another GPU's."""
    _check(_driver().cuCtxPushCurrent_v2(_context(device)))
    try:
        yield
    finally:
        _driver().cuCtxPopCurrent_v2(byref(c_void_p()))


def _check(status: int) -> None:
    if status:
        _driver().cuGetErrorString(status, byref(text := c_char_p()))
        raise RuntimeError(f"CUDA error {status}: {(text.value or b'').decode()}")
