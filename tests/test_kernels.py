"""Each GPU kernel against torch or SciPy: on a GPU if there is one, and else emulated."""

import sys
from contextlib import nullcontext
from functools import cache
from unittest.mock import patch

import gloaming
import pytest
import torch
import torch.nn.functional as F
from emulator import emulated
from gloaming.imaging import enlarge, filters, parts, pixels
from gloaming.imaging.resize import halved, resize
from gloaming.precision import plain
from gloaming.runtime import graphs
from gloaming.runtime.gpu import driver, fusion, launch
from helpers import resized
from scipy import ndimage

SIZES = [(1, 1), (2, 7), (33, 50), (300, 257)]


@pytest.fixture
def device():
    with nullcontext() if torch.cuda.is_available() else emulated():
        yield torch.empty(0, device="cuda" if torch.cuda.is_available() else "cpu").device


def agrees(function, *arguments, device, within=1e-4):
    with plain():
        wanted = function(*arguments)
    found = function(*graphs.with_tensors(arguments, lambda tensor: tensor.to(device))).cpu()
    same_kind = found.dtype == wanted.dtype and found.shape == wanted.shape
    return same_kind and (found.double() - wanted.double()).abs().max() <= within


def test_the_device_runs_kernels(device):
    assert driver.has_kernels(device)


@pytest.mark.parametrize("size", SIZES)
def test_the_filters_agree(device, size):
    image, weight = torch.rand(2, 3, *size[::-1]).mT, torch.rand(2, 1, *size) ** 8
    for sigma in (0.3, 0.9, 2.9, 7):
        assert agrees(filters.blur, image, sigma, device=device)
    for values in (image, image > 0.9, (image * 255).byte(), (image * 1e6).int()):
        for extreme, radius in ((filters.dilate, 1), (filters.dilate, 5), (filters.erode, 3)):
            assert agrees(extreme, values, radius, device=device, within=0)
    assert agrees(filters.fill, image, weight, device=device)
    assert agrees(filters.spread_within_edges, image, image, 16, 3.0, device=device)


@pytest.mark.parametrize("size", SIZES)
def test_resizing_agrees(device, size):
    image = torch.rand(1, 2, *size)
    for wanted in (*SIZES, (64, 1), (1, 90), (500, 20), (150, 129)):
        assert agrees(resize, image, wanted, device=device)
    assert agrees(halved, image, device=device)
    for full in ((400, 700), (310, 40)):
        assert agrees(enlarge.enlarge_rows, image, full, slice(290, 310), device=device)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16, torch.float32])
def test_pixels_become_a_picture_and_pixels_again(device, dtype):
    with plain():
        photo = pixels.to_pixels(torch.rand(1, 4, 90, 71), dtype)[..., :3]
    assert agrees(lambda p: pixels.shrink(p, (20, 30), p.device), photo, device=device)
    assert pixels.to_pixels(pixels.to_image(photo, device), dtype).cpu().equal(photo)


def spiral(side):
    mask = torch.zeros(side, side, dtype=torch.bool)
    for ring in range(0, side // 2, 4):
        last = side - 1 - ring
        mask[ring, max(0, ring - 4) : last] = mask[last, ring:last] = True
        mask[ring : last + 1, last] = mask[ring + 4 : last, ring] = True
    return mask


def blobs(sigma, level):
    return torch.from_numpy(ndimage.gaussian_filter(torch.randn(701, 903), sigma) > level)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: torch.zeros(9, 8, dtype=torch.bool),
        lambda: torch.ones(300, 200, dtype=torch.bool),
        lambda: spiral(520),
        lambda: blobs(2, 0),
        lambda: blobs(0.5, 0.2),
        lambda: blobs(6, -0.01),
    ],
)
def test_parts_are_labelled_and_summed_as_scipy_does(device, draw):
    mask = draw()
    values, (labels, count) = torch.rand(mask.shape), ndimage.label(mask)
    found = parts.Parts(mask[None, None].to(device))
    assert (found.labels.cpu().numpy() == labels).all()
    means = found.painted(found.means(found.inside(values.to(device))))[0, 0].cpu()
    wanted = F.pad(torch.tensor(ndimage.mean(values, labels, range(1, count + 1))), (1, 0))
    assert torch.allclose(means, wanted.float()[labels], atol=1e-5)
    assert found.greatest(found.inside(found.labels))[: count + 1].tolist() == [*range(count + 1)]


def test_a_fused_function_may_not_reach_other_pixels(device):
    with pytest.raises(ValueError, match="other pixels"):
        fusion.fused(lambda image: image - image.mean(3))(torch.rand(1, 1, 4, 4, device=device))


@pytest.mark.skipif(torch.version.cuda is None, reason="needs a torch that comes with NVRTC")
def test_nvrtc_builds_every_kernel_of_a_render(china, monkeypatch):
    monkeypatch.setattr(graphs.allowed, "is_set", lambda: False)
    monkeypatch.setattr(launch, "_built", cache(launch._built.__wrapped__))
    with emulated(), patch.object(driver, "built", wraps=driver.built) as built:
        gloaming.transfer(china, "night", device="cpu")
    codes = [driver.machine_code(call.args[0], (9, 0)) for call in built.call_args_list]
    assert len(codes) > 80 and all(code.startswith(b"\x7fELF") for code in codes)


def test_every_fused_function_gives_what_torch_gives(device, china, monkeypatch):
    functions, checked, wrapper = set(), set(), filters.smoothstep.__code__

    def checking(fused):
        def run(*arguments, out=None):
            tensors = [a for a in map(fusion.stored, arguments) if isinstance(a, torch.Tensor)]
            if not all(map(fusion.fuses, tensors)):
                return fused(*arguments, out=out)
            copies = graphs.with_tensors(tuple(map(fusion.stored, arguments)), torch.clone)
            with plain():
                wanted = fused.__wrapped__(*copies)
            found = fused(*arguments)
            for ours, theirs in zip(*map(graphs.tensors_in, (found, wanted)), strict=True):
                assert (ours.dtype, ours.numel()) == (theirs.dtype, theirs.numel()), fused
                close = ours.float().isclose(theirs.float(), rtol=2e-3, atol=2e-3)
                assert (~close).sum() <= (
                    1e-3 * close.numel() if ours.element_size() != 4 else 0
                ), fused
            checked.add(fused)
            return found if out is None else out.copy_(found)

        return run

    transfer, lift, photo = gloaming.transfer, gloaming.lift, resized(china, 1700)  # Imports them.
    lanterns = torch.tensor([[0.5, 0.6, 0.01, 0.5, 1]], device=device)
    monkeypatch.setattr("gloaming.stages.windows.panes.find_lanterns", lambda *_: lanterns)
    monkeypatch.setattr("gloaming.stages.background.PAINTED_PIXELS", 100_000)  # So it is frayed.
    monkeypatch.setattr(graphs.allowed, "is_set", lambda: False)
    for name, module in list(sys.modules.items()):
        for attribute, value in vars(module).items() if name.startswith("gloaming.") else ():
            if getattr(value, "__code__", 0) is wrapper and module != fusion:
                functions.add(value)
                monkeypatch.setattr(module, attribute, checking(value))
    lift(photo, transfer(photo, "night", device=device)[::4, ::4], device=device)
    assert checked == functions and len(checked) > 50
