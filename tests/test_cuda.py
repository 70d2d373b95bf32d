import threading
from concurrent.futures import ThreadPoolExecutor

import gloaming
import numpy as np
import pytest
import torch
from gloaming.imaging import pixels
from gloaming.nodes import NODE_CLASS_MAPPINGS
from gloaming.precision import plain
from gloaming.runtime import graphs
from helpers import batch, difference, psnr, renders_of_one_shape, resized

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
CPU, GPU = torch.device("cpu"), torch.device("cuda")


@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16, torch.float32])
def test_pixels_cross_to_the_gpu_and_back_unchanged(dtype):
    photo = pixels.to_pixels(torch.rand(1, 4, 2001, 1999), dtype)[..., :3]
    there = pixels.to_pixels(pixels.to_image(pixels.moved(photo, GPU), GPU), dtype)
    assert pixels.moved(there, CPU).equal(photo)


@pytest.mark.parametrize("blend", ["affine", "poisson"])
@pytest.mark.parametrize("sky", ["auto", "painted", "photo"])
def test_the_gpu_gives_the_cpus_picture(china, dusk, blend, sky):
    photo = resized(china, 2400)
    on_cpu, on_gpu = (
        gloaming.transfer(photo, dusk, blend=blend, sky=sky, device=d) for d in ("cpu", "cuda")
    )
    assert difference(on_cpu, on_gpu).mean() < 1


@pytest.mark.parametrize("size", [(16, 16), (16, 9000), (5000, 17), (1500, 12000)])
def test_any_shape_and_depth_gives_the_cpus_picture(china, size):
    rows, columns = (
        np.linspace(0, a - 1, b).astype(int) for a, b in zip(china.shape[:2], size, strict=True)
    )
    photo = china[rows][:, columns].astype(np.uint16) * 257
    on_cpu, on_gpu = (gloaming.transfer(photo, device=d) / 257 for d in ("cpu", "cuda"))
    assert difference(on_cpu, on_gpu).mean() < 1.5


def test_the_tuned_path_is_within_45_db_of_the_plain_one(china):
    photo = resized(china, 3840)
    with plain():
        wanted = gloaming.transfer(photo, device="cuda")
    assert psnr(gloaming.transfer(photo, device="cuda"), wanted) > 45


def test_a_replay_is_the_picture_of_its_own_photo_and_controls(china, monkeypatch):
    jobs = renders_of_one_shape(china, "cuda", 1600)
    with monkeypatch.context() as patch:
        patch.setattr(graphs, "allowed", threading.Event())
        wanted = [job() for job in jobs]
    with ThreadPoolExecutor(3) as pool:
        found = [job() for job in jobs * 2] + list(pool.map(lambda job: job(), jobs * 2))
    assert all(psnr(a, b) > 70 for a, b in zip(found, wanted * 4, strict=True))


def test_the_second_papers_tools_give_the_cpus_pictures(china, dusk):
    for tool in (gloaming.lift, gloaming.regularise):
        assert psnr(*(tool(china, dusk, device=device) for device in ("cpu", "cuda"))) > 35


def test_deep_photo_gives_the_cpus_picture(china, dusk):
    results = (gloaming.deep_photo(china, dusk, steps=10, device=d) for d in ("cpu", "cuda"))
    assert psnr(*results) > 35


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
    assert held[-1] <= held[2]
    assert torch.cuda.max_memory_allocated() < 3e9
