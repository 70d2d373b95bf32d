"""Running a stage's thousand small kernels as one CUDA graph.

A graph cannot wait for an answer or copy from the host. So where a CPU looks at a result and skips
what is not needed, a stage in a graph does all of it: see `might` and `constant`.
"""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass, replace
from functools import cache, wraps
from typing import Any, ClassVar, cast

import torch
from torch import Tensor, nn

from .gpu.launch import is_queued

_recording = threading.RLock()
allowed = threading.Event()  # A host that moves networks and counts the GPU's memory clears it.
allowed.set()


def might(condition: Tensor) -> bool:
    """False only if it holds nowhere. What it guards must change nothing in that case."""
    return is_queued(condition) or bool(condition.any())


@cache
def constant(values: tuple[Any, ...], device: torch.device) -> Tensor:
    """For a few fixed tables. They are kept for good, since graphs hold their addresses."""
    with torch.inference_mode(False):
        return torch.tensor(values, dtype=torch.float32, device=device)


def with_tensors[Value](value: Value, change: Callable[[Tensor], Tensor]) -> Value:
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


def replayed[Stage: Callable[..., Any]](stage: Stage, kept: int = 4) -> Stage:
    """Record a pure function when its shapes come a second time, and replay it from then on.

    Its arguments are tensors, tuples and dataclasses of them, networks and plain values. A shoot
    has few shapes, so few graphs are `kept`.
    """
    graphs: OrderedDict[Hashable, _Graph] = OrderedDict()
    seen: OrderedDict[Hashable, None] = OrderedDict()

    @wraps(stage)
    def run(*arguments: Any) -> Any:
        leaves = list(_leaves(arguments))
        tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        if not (is_queued(tensors[0]) and allowed.is_set()):
            return stage(*arguments)
        key = (torch.cuda.current_stream(tensors[0].device), *map(_identity, leaves))
        with _recording, torch.cuda.device(tensors[0].device):
            if key not in graphs and key not in seen:
                _keep(seen, key, None, 4 * kept)
                return stage(*arguments)
            graph = graphs.get(key) or _Graph(stage, arguments)
            _keep(graphs, key, graph, kept)
            seen.pop(key, None)
            return graph.replay(tensors)

    return cast(Stage, run)


def _identity(leaf: Hashable) -> Hashable:
    if isinstance(leaf, Tensor):
        return leaf.shape, leaf.dtype
    return weakref.ref(leaf) if isinstance(leaf, nn.Module) else leaf


def _keep[Value](
    recent: OrderedDict[Hashable, Value], key: Hashable, value: Value, most: int
) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > most:
        recent.popitem(last=False)


@contextmanager
def meanwhile[Value](work: Callable[[], Value], beside: Tensor) -> Iterator[Value]:
    """Do `work` first. A GPU may be at it until the block ends, so use its result only then."""
    if not is_queued(beside):
        yield work()
        return
    stream = torch.cuda.current_stream(beside.device)
    other = _companion(stream, work.__code__)
    other.wait_stream(stream)
    try:
        with torch.cuda.stream(other):
            result = work()
        yield result
    finally:
        stream.wait_stream(other)


@cache
def _companion(stream: torch.cuda.Stream, purpose: Hashable) -> torch.cuda.Stream:
    return torch.cuda.Stream(stream.device)


class _Graph:
    living: ClassVar[weakref.WeakSet[_Graph]] = weakref.WeakSet()

    def __init__(self, stage: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.stream = torch.cuda.current_stream()
        self.graph: torch.cuda.CUDAGraph = torch.cuda.CUDAGraph()
        # A stream's graphs share their memory: they run in turn, and each result is copied out.
        pool = next((g.graph.pool() for g in self.living if g.stream == self.stream), None)
        recorder = _companion(self.stream, "recording")
        with torch.inference_mode(False), torch.no_grad():
            arguments = with_tensors(arguments, Tensor.clone)
            self.inputs = tensors_in(arguments)
            recorder.wait_stream(self.stream)
            with torch.cuda.stream(recorder):
                stage(*arguments)  # The libraries set themselves up for each stream and thread.
            with torch.cuda.graph(self.graph, pool, recorder, capture_error_mode="thread_local"):
                self.result = stage(*arguments)
        self.living.add(self)

    def replay(self, tensors: list[Tensor]) -> Any:
        torch._foreach_copy_(self.inputs, tensors)
        self.graph.replay()
        result = with_tensors(self.result, torch.empty_like)
        torch._foreach_copy_(tensors_in(result), tensors_in(self.result))
        return result


def tensors_in(value: object) -> list[Tensor]:
    return [leaf for leaf in _leaves(value) if isinstance(leaf, Tensor)]
