"""Running a stage's thousand small kernels as one CUDA graph.

A graph cannot wait for an answer or copy from the host. So where a CPU looks at a result and skips
what is not needed, a stage in a graph does all of it: see `might`, `places_of` and `constant`.
"""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass, replace
from functools import cache, wraps
from typing import Any, ClassVar, TypeVar, cast

import torch
from torch import Tensor, nn

from ..precision import is_plain

Value = TypeVar("Value")
Stage = TypeVar("Stage", bound=Callable[..., Any])

QUEUED = {"cuda"}  # The kinds of device that are never waited for.
_KEPT = 4  # A stage's graphs: a shoot has few shapes.
_recording = threading.RLock()
allowed = threading.Event()  # A host that moves networks and counts the GPU's memory clears it.
allowed.set()


def is_queued(tensor: Tensor) -> bool:
    return tensor.device.type in QUEUED


def might(condition: Tensor) -> bool:
    """False only if it holds nowhere. What it guards must change nothing in that case."""
    return is_queued(condition) or bool(condition.any())


def places_of(mask: Tensor) -> Tensor:
    """Flat indices that include every pixel of the mask."""
    if is_queued(mask):
        return torch.arange(mask.numel(), device=mask.device)
    return mask.flatten().nonzero().flatten()


@cache
def constant(values: tuple[Any, ...], device: torch.device) -> Tensor:
    """For a few fixed tables. They are kept for good, since graphs hold their addresses."""
    with torch.inference_mode(False):
        return torch.tensor(values, dtype=torch.float32, device=device)


def with_tensors(value: Value, change: Callable[[Tensor], Tensor]) -> Value:
    """A tensor, or a tuple or dataclass of them, with each one changed."""
    if isinstance(value, Tensor):
        return cast(Value, change(value))
    parts = [with_tensors(part, change) for part in _parts(value)]
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: p for f, p in zip(fields(value), parts, strict=True)})
    return cast(Value, getattr(value, "_make", tuple)(parts)) if parts else value


def _parts(value: object) -> tuple[Any, ...]:
    if is_dataclass(value):
        return tuple(getattr(value, field.name) for field in fields(value))
    return value if isinstance(value, tuple) else ()


def _leaves(value: object) -> Iterator[Any]:
    if parts := _parts(value):
        for part in parts:
            yield from _leaves(part)
    else:
        yield value


def replayed(stage: Stage) -> Stage:
    """Record a pure function when its shapes come a second time, and replay it from then on.

    Its arguments are tensors, tuples and dataclasses of them, networks and plain values.
    """
    graphs: OrderedDict[Hashable, _Graph] = OrderedDict()
    seen: OrderedDict[Hashable, None] = OrderedDict()

    @wraps(stage)
    def run(*arguments: Any) -> Any:
        leaves = list(_leaves(arguments))
        tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        if not (is_queued(tensors[0]) and allowed.is_set()) or is_plain():
            return stage(*arguments)
        key = (torch.cuda.current_stream(tensors[0].device), *map(_identity, leaves))
        with _recording, torch.cuda.device(tensors[0].device):
            if key not in graphs and key not in seen:
                _keep(seen, key, None, 4 * _KEPT)
                return stage(*arguments)
            graph = graphs.get(key) or _Graph(stage, arguments)
            _keep(graphs, key, graph, _KEPT)
            seen.pop(key, None)
            return graph.replay(tensors)

    return cast(Stage, run)


def _identity(leaf: Hashable) -> Hashable:
    if isinstance(leaf, Tensor):
        return leaf.shape, leaf.dtype
    return weakref.ref(leaf) if isinstance(leaf, nn.Module) else leaf


def _keep(recent: OrderedDict[Hashable, Value], key: Hashable, value: Value, most: int) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > most:
        recent.popitem(last=False)


@contextmanager
def meanwhile(work: Callable[[], object], device: torch.device) -> Iterator[None]:
    """Do `work` first. A GPU may still be at it, on another stream, until the block ends."""
    if device.type not in QUEUED:
        work()
        yield
        return
    stream = torch.cuda.current_stream(device)
    other = _companion(stream, "meanwhile")
    other.wait_stream(stream)
    try:
        with torch.cuda.stream(other):
            work()
        yield
    finally:
        stream.wait_stream(other)


@cache
def _companion(stream: torch.cuda.Stream, purpose: str) -> torch.cuda.Stream:
    return torch.cuda.Stream(stream.device)


class _Graph:
    living: ClassVar[weakref.WeakSet["_Graph"]] = weakref.WeakSet()

    def __init__(self, stage: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.stream = torch.cuda.current_stream()
        self.graph: torch.cuda.CUDAGraph = torch.cuda.CUDAGraph()
        # A stream's graphs share their memory: they run in turn, and each result is copied out.
        pool = next((g.graph.pool() for g in self.living if g.stream == self.stream), None)
        recorder = _companion(self.stream, "recording")
        with torch.inference_mode(False), torch.no_grad():
            arguments = with_tensors(arguments, Tensor.clone)
            self.inputs = [leaf for leaf in _leaves(arguments) if isinstance(leaf, Tensor)]
            recorder.wait_stream(self.stream)
            with torch.cuda.stream(recorder):
                stage(*arguments)  # The libraries set themselves up for each stream and thread.
            with torch.cuda.graph(self.graph, pool, recorder, capture_error_mode="thread_local"):
                self.result = stage(*arguments)
        self.living.add(self)

    def replay(self, tensors: list[Tensor]) -> Any:
        for held, given in zip(self.inputs, tensors, strict=True):
            held.copy_(given)
        self.graph.replay()
        return with_tensors(self.result, Tensor.clone)
