import gloaming
import pytest
import torch
from gloaming.nodes import NODE_CLASS_MAPPINGS
from helpers import batch, difference, resized

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("blend", ["affine", "poisson"])
@pytest.mark.parametrize("sky", ["auto", "painted", "photo"])
def test_the_gpu_gives_the_cpus_picture(china, dusk, blend, sky):
    photo = resized(china, 2400)
    on_cpu, on_gpu = (
        gloaming.transfer(photo, dusk, blend=blend, sky=sky, device=d) for d in ("cpu", "cuda")
    )
    assert difference(on_cpu, on_gpu).mean() < 1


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
