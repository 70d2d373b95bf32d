"""What a stage does on a GPU, checked with no GPU."""

import copy
from contextlib import nullcontext
from unittest.mock import Mock

import gloaming
import numpy as np
import pytest
import torch
from gloaming.imaging.filters import blur
from gloaming.imaging.parts import label_runs
from gloaming.runtime import graphs
from gloaming.stages import blend, matte, picture, segment
from gloaming.stages.foreground import translate as foreground
from gloaming.stages.windows import lights as windows
from gloaming.stages.windows import panes
from helpers import psnr, renders_of_one_shape, resized
from scipy import ndimage
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

STAGES = [
    (segment, "_understood"),
    (matte, "_at_detail"),
    (matte, "_guides"),
    (foreground, "surfaces_of"),
    (foreground, "_relit"),
    (blend, "_fitted"),
    (blend, "sky_behind"),
    (panes, "_panes"),
    (windows, "_lights"),
]


def spiral(side):
    mask = torch.zeros(side, side, dtype=torch.bool)
    for ring in range(0, side // 2, 4):
        last = side - 1 - ring
        mask[ring, max(0, ring - 4) : last] = mask[last, ring:last] = True
        mask[ring : last + 1, last] = mask[ring + 4 : last, ring] = True
    return mask


@pytest.mark.parametrize(
    "draw",
    [
        lambda: torch.zeros(9, 8, dtype=torch.bool),
        lambda: torch.ones(300, 200, dtype=torch.bool),
        lambda: spiral(120),
        lambda: blur(torch.randn(1, 1, 400, 600), 2)[0, 0] > 0,
        lambda: blur(torch.randn(1, 1, 400, 600), 1)[0, 0] > 0.1,
        lambda: blur(torch.randn(1, 1, 600, 400), 6)[0, 0] > -0.01,
    ],
)
def test_runs_are_labelled_as_scipy_labels_them(draw):
    mask = draw()
    (labels, count), (wanted, _) = label_runs(mask), ndimage.label(mask)
    assert labels.max() < count
    assert (
        np.unique(np.append(0, labels.numpy()), return_inverse=True)[1][1:] == wanted.ravel()
    ).all()


class Tape(TorchDispatchMode):
    """Stands in for a CUDA graph: a replay repeats the same kernels on the same memory."""

    def __init__(self):
        super().__init__()
        self.calls, self.replays = [], 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **options or {})
        self.calls.append((function, arguments, options or {}, result))
        return result

    def pool(self):
        return None

    def replay(self):
        self.replays += 1
        for function, arguments, options, result in self.calls:
            again = function(*arguments, **options)
            for old, new in zip(tree_leaves(result), tree_leaves(again), strict=True):
                if old.data_ptr() != new.data_ptr():
                    old.copy_(new)


def test_replays_that_skip_nothing_give_the_cpus_pictures(china, monkeypatch):
    monkeypatch.setattr(picture, "TOKENS", 190)  # A tape keeps every tensor that it sees.
    monkeypatch.setattr(picture, "DETAIL_PIXELS", 120_000)
    jobs, tapes, stream = renders_of_one_shape(china, "cpu", 480), [], Mock()
    wanted = [job() for job in jobs]
    monkeypatch.setattr(graphs, "QUEUED", {"cpu"})
    for name, stand_in in {
        "current_stream": lambda *_: stream,
        "Stream": lambda _: Mock(),
        "stream": nullcontext,
        "device": nullcontext,
        "CUDAGraph": lambda: tapes.append(Tape()) or tapes[-1],
        "graph": lambda tape, *_, **__: tape,
    }.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    found = [job() for job in jobs]
    assert [tape.replays > 1 for tape in tapes] == [True] * len(STAGES)
    for tape in tapes:
        tape.calls.clear()
    assert min(psnr(*pair) for pair in zip(found, wanted, strict=True)) > 50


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
    monkeypatch.setattr(graphs, "QUEUED", {"meta"})  # Meta tensors have no values to read.
    for stage, arguments in calls:
        hollow = graphs.with_tensors(arguments, lambda tensor: tensor.to("meta"))
        hollow = [copy.deepcopy(a).to("meta") if hasattr(a, "forward") else a for a in hollow]
        stage(*hollow)  # As before a recording, this fills the tables of constants.
        with NothingFromTheHost():
            stage(*hollow)
