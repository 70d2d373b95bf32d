"""Keeping memory flat over photos of many shapes."""

import os


def limit_kernel_cache() -> None:
    """Call before the first convolution. Under ComfyUI the process is the host's, and is left be.

    On a CPU, torch keeps a kernel for each of the last 1,024 convolution shapes, and those pin
    the heap between freed pictures: it grew by 20 MB a photo. A few dozen serve the tiles.
    """
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "32")
