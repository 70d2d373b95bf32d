"""Giving each CPU core whole strips or tiles, whose operations are too short to share out."""

import contextvars
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

import torch

from . import interruption

_MOST_WORKERS = 8  # Each holds a strip's working memory, and all share Python's lock.


def across_cores[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], device: torch.device
) -> list[Result]:
    """`[work(item) for item in items]`, in any order, on as many threads as torch may use."""
    items, threads = list(items), torch.get_num_threads()
    inference, gradients = torch.is_inference_mode_enabled(), torch.is_grad_enabled()

    def run(item: Item) -> Result:
        interruption.check.get()()
        with torch.inference_mode(inference), torch.set_grad_enabled(gradients):
            return work(item)

    if device.type != "cpu" or min(threads, len(items)) < 2:
        return [run(item) for item in items]
    pool = _workers(min(threads, _MOST_WORKERS), os.getpid())
    jobs = [pool.submit(contextvars.copy_context().run, run, item) for item in items]
    try:
        return [job.result() for job in jobs]
    finally:
        wait([job for job in jobs if not job.cancel()])


@cache
def _workers(count: int, _process: int) -> ThreadPoolExecutor:
    """Threads in which torch uses one core. A forked process needs its own."""
    ready, own = threading.Barrier(count), torch.get_num_threads()

    def keep_to_one_core(_: int) -> None:
        torch.get_num_threads()  # A thread's first call sets it up, which would undo the next.
        torch.set_num_threads(1)
        ready.wait()

    pool = ThreadPoolExecutor(count, "gloaming")
    list(pool.map(keep_to_one_core, range(count)))
    torch.set_num_threads(own)  # The last call is also the default of threads yet to start.
    return pool
