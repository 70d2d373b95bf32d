"""The GPU's kernels on a CPU: the same C, built by g++ and run a thread at a time."""

import ctypes
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, nullcontext
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from gloaming.runtime.gpu import driver

CUDA = """
#define __device__
#define __global__
extern "C" float expf(float), exp2f(float), logf(float), log1pf(float), sqrtf(float), tanhf(float),
    floorf(float), ceilf(float), truncf(float), fabsf(float), erff(float), fminf(float, float),
    fmaxf(float, float), powf(float, float), hypotf(float, float);
static float rsqrtf(float a) { return 1 / sqrtf(a); }
static int min(int a, int b) { return a < b ? a : b; }
static int max(int a, int b) { return a > b ? a : b; }
static void atomicAdd(double *at, double a) { *at += a; }
static void atomicMax(int *at, int a) { *at = max(*at, a); }
static int atomicCAS(int *at, int a, int b) { int old = *at; if (old == a) *at = b; return old; }
static thread_local struct { unsigned x, y; } blockIdx, threadIdx;
"""
GRID = f"""
extern "C" void start(unsigned blocks, unsigned planes, Given *given) {{
    for (blockIdx.y = 0; blockIdx.y < planes; blockIdx.y++)
        for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
            for (threadIdx.x = 0; threadIdx.x < {driver.BLOCK}; threadIdx.x++) run(*given);
}}
"""
taping = []  # Lists that are to hear of each start.


def built(source, device):
    if device.type == "meta":
        return lambda *_: None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.so")
        command = ["g++", "-xc++", "-O1", "-shared", "-fPIC", "-o", path, "-"]
        subprocess.run(command, input=(CUDA + source + GRID).encode(), check=True)
        library = ctypes.CDLL(path)
    library.start.restype = None

    def start(*arguments):
        library.start(*arguments)
        for calls in taping:
            calls.append((lambda: library.start(*arguments), (), {}, None))

    return start


@contextmanager
def emulated(kind="cpu"):
    """Within it, tensors on that kind of device are treated as an NVIDIA GPU's are."""
    if not shutil.which("g++"):
        pytest.skip("needs g++, to build the GPU's kernels for the CPU")
    stream = Mock()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(driver, "has_kernels", lambda device: device.type == kind)
        patch.setattr(driver, "built", built)
        patch.setattr(torch.cuda, "current_stream", lambda *_: stream)
        patch.setattr(torch.cuda, "Stream", lambda _: Mock())
        patch.setattr(torch.cuda, "stream", nullcontext)
        patch.setattr(torch.cuda, "device", nullcontext)
        yield
