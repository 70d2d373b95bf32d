"""What a stage does on a GPU, checked with no GPU."""

import copy

import gloaming
import torch
from emulator import emulated, taping
from gloaming.runtime import graphs
from gloaming.stages import background, blend, matte, picture, segment
from gloaming.stages.foreground import shadows
from gloaming.stages.foreground import translate as foreground
from gloaming.stages.windows import lights as windows
from gloaming.stages.windows import panes
from helpers import psnr, renders_of_one_shape, resized
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

STAGES = [
    (segment, "_understood"),
    (matte, "_at_detail"),
    (matte, "_guides"),
    (shadows, "_shadows"),
    (foreground, "surfaces_of"),
    (foreground, "_relit"),
    (background, "_painted"),
    (blend, "_fitted"),
    (blend, "sky_behind"),
    (panes, "_panes"),
    (windows, "_lights"),
]


class Tape(TorchDispatchMode):
    """Stands in for a CUDA graph: a replay repeats the same kernels on the same memory."""

    def __init__(self):
        super().__init__()
        self.calls, self.replays = [], 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **options or {})
        self.calls.append((function, arguments, options or {}, result))
        return result

    def __enter__(self):
        taping.append(self.calls)
        return super().__enter__()

    def __exit__(self, *error):
        taping.pop()
        return super().__exit__(*error)

    def pool(self):
        return None

    def replay(self):
        self.replays += 1
        for function, arguments, options, result in self.calls:
            again = function(*arguments, **options)
            for old, new in zip(tree_leaves(result), tree_leaves(again), strict=True):
                if old is not None and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


def test_replays_that_skip_nothing_give_the_cpus_pictures(china, monkeypatch):
    monkeypatch.setattr(picture, "TOKENS", 190)  # A tape keeps every tensor that it sees.
    monkeypatch.setattr(picture, "DETAIL_PIXELS", 120_000)
    jobs, tapes = renders_of_one_shape(china, "cpu", 480), []
    wanted = [job() for job in jobs]
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: tapes.append(Tape()) or tapes[-1])
    monkeypatch.setattr(torch.cuda, "graph", lambda tape, *_, **__: tape)
    with emulated():
        found = [job() for job in jobs * 2]
    assert sum(tape.replays > 1 for tape in tapes) >= len(STAGES)
    for tape in tapes:
        tape.calls.clear()
    assert min(psnr(*pair) for pair in zip(found, wanted * 2, strict=True)) > 45


class NothingFromTheHost(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        tensors = [leaf for leaf in arguments if isinstance(leaf, torch.Tensor)]
        assert all(tensor.is_meta or tensor.ndim == 0 for tensor in tensors), function
        assert function is not torch.ops.aten.lift_fresh.default
        return function(*arguments, **options or {})


def test_no_recorded_stage_reads_a_value_or_copies_from_the_host(china, monkeypatch):
    calls = []
    for module, name in STAGES:
        stage = getattr(module, name).__wrapped__
        monkeypatch.setattr(module, name, lambda *a, s=stage: calls.append((s, a)) or s(*a))
    gloaming.transfer(resized(china, 1700), device="cpu")
    assert len({stage for stage, _ in calls}) == len(STAGES)
    for stage, arguments in calls:
        # Meta tensors have no values to read.
        hollow = graphs.with_tensors(arguments, lambda tensor: tensor.to("meta"))
        hollow = [copy.deepcopy(a).to("meta") if hasattr(a, "forward") else a for a in hollow]
        with emulated("meta"):
            stage(*hollow)  # As before a recording, this fills the tables of constants.
            with NothingFromTheHost():
                stage(*hollow)
