"""Keeping a process's memory low, and flat over photos of many shapes."""

import ctypes
import os
import sys

_M_ARENA_MAX = -8  # From glibc's malloc.h.


def limit_kernel_cache() -> None:
    """Call before the first convolution. Under ComfyUI the process is the host's, and is left be.

    On a CPU, torch keeps a kernel for each of the last 1,024 convolution shapes, and those pin
    the heap between freed pictures: it grew by 20 MB a photo. A few dozen serve the tiles.
    """
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "32")


def share_one_heap() -> None:
    """For Gloaming's own process. glibc gives each thread a heap, which adds 60 MB at 4K."""
    if sys.platform == "linux":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
