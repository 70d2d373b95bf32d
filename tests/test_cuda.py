from functools import partial

import gloaming
import pytest
import torch
from gloaming.nodes import NODE_CLASS_MAPPINGS
from gloaming.precision import plain
from helpers import batch, difference, psnr, resized

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("blend", ["affine", "poisson"])
@pytest.mark.parametrize("sky", ["auto", "painted", "photo"])
def test_the_gpu_gives_the_cpus_picture(china, dusk, blend, sky):
    photo = resized(china, 2400)
    on_cpu, on_gpu = (
        gloaming.transfer(photo, dusk, blend=blend, sky=sky, device=d) for d in ("cpu", "cuda")
    )
    assert difference(on_cpu, on_gpu).mean() < 1


def test_half_precision_is_within_45_db_of_float32(china):
    photo = resized(china, 3840)
    with plain():
        wanted = gloaming.transfer(photo, device="cuda")
    assert psnr(gloaming.transfer(photo, device="cuda"), wanted) > 45


def test_the_second_papers_tools_give_the_cpus_pictures(china, dusk):
    for tool in (gloaming.lift, gloaming.regularise, partial(gloaming.deep_photo, steps=10)):
        assert psnr(*(tool(china, dusk, device=device) for device in ("cpu", "cuda"))) > 35


@pytest.mark.parametrize("where", ["cpu", "cuda"])
def test_the_nodes_choose_the_gpu(china, where):
    scene, mask, *_ = NODE_CLASS_MAPPINGS["GloamingSegment"]().execute(image=batch(china).to(where))
    assert scene[0].models.device.type == "cuda"
    assert mask.device.type == "cpu"


def test_memory_is_bounded_and_given_back(china):  # Report 9.
    photo, held = resized(china, 6000), []
    torch.cuda.reset_peak_memory_stats()
    for _ in range(10):
        gloaming.transfer(photo, photo, device="cuda")
        held.append(torch.cuda.memory_allocated())
    assert held[-1] <= held[0]
    assert torch.cuda.max_memory_allocated() < 3e9
