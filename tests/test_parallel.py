"""Strips on threads of their own behave as a plain loop does."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import gloaming
import pytest
import torch
from gloaming import precision
from gloaming.networks.bands import in_bands
from gloaming.runtime.parallel import across_cores
from helpers import psnr, resized

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


def test_workers_use_one_core_each_and_leave_other_threads_theirs():
    def describe(number):
        return number, torch.get_num_threads(), threading.current_thread().name[:8]

    assert across_cores(describe, range(20), CPU) == [(n, 1, "gloaming") for n in range(20)]
    assert torch.get_num_threads() == 3
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == 3


def test_workers_share_the_callers_modes():
    def modes(_):
        return torch.is_inference_mode_enabled(), torch.is_grad_enabled(), precision.is_plain()

    with torch.inference_mode(), precision.plain():
        assert set(across_cores(modes, range(6), CPU)) == {(True, False, True)}
    with torch.no_grad():
        assert set(across_cores(modes, range(6), CPU)) == {(False, False, False)}
    assert set(across_cores(modes, range(6), CPU)) == {(False, True, False)}


def test_an_error_stops_the_rest_and_leaves_none_running():
    started, finished = [], []

    def work(number):
        if number == 0:
            raise KeyError
        started.append(number)
        time.sleep(0.05)
        finished.append(number)

    with pytest.raises(KeyError):
        across_cores(work, range(1000), CPU)
    assert sorted(started) == sorted(finished)
    assert len(started) < 999


def test_the_picture_does_not_depend_on_the_threads(china):
    photo = resized(china, 1700)
    shared = gloaming.transfer(photo, device="cpu")
    torch.set_num_threads(1)
    assert psnr(gloaming.transfer(photo, device="cpu"), shared) > 60


@pytest.mark.parametrize(
    "size", [(704, 608), (611, 693), (64, 7000), (7000, 64), (80, 6000), (16, 7000)]
)
def test_bands_leave_no_seams(models, size):
    network, inputs = models.glass, torch.rand(1, 4, *size).split(3, 1)
    with torch.no_grad():
        banded = network(*inputs)
        with precision.plain():
            assert torch.allclose(banded, network(*inputs), atol=1e-3)


def test_a_large_layer_sees_a_band_at_a_time():
    heights, image = [], torch.rand(1, 2, 500, 400)
    with torch.no_grad():
        doubled = in_bands(lambda band: heights.append(band.shape[2]) or 2 * band, image)
    assert doubled.equal(2 * image) and max(heights) < 100
