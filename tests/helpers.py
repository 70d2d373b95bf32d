import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from functools import partial

import gloaming
import numpy as np
import torch
from gloaming.networks.backbone import SCENE_CHANNELS
from gloaming.networks.segmenter import SceneClass
from gloaming.stages.segment import Scene
from PIL import Image, ImageDraw


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float))


def psnr(first, second):
    return 10 * np.log10(255**2 / max(1e-9, (difference(first, second) ** 2).mean()))


def grey(image):
    return np.asarray(image, float)[..., :3] @ [0.299, 0.587, 0.114]


def batch(*arrays):
    return torch.from_numpy(np.stack(arrays)) / 255


def resized(array, width):
    image = Image.fromarray(array)
    height = round(image.height * width / image.width)
    return np.array(image.resize((width, height), Image.Resampling.LANCZOS))


def house(width=640, wall=(150, 70, 55), sky=(150, 190, 240)):
    """A drawn house with its exact masks: picture, sky, windows (with frames) and panes."""
    unit = width / 640
    layers = [Image.new("RGB", (width, width * 3 // 4), sky)]
    layers += [Image.new("L", layers[0].size, level) for level in (255, 0, 0)]

    def box(corners, *fills):
        for layer, fill in zip(layers, fills, strict=False):
            ImageDraw.Draw(layer).rectangle([round(c * unit) for c in corners], fill)

    box((0, 400, 640, 480), (90, 120, 60), 0)
    box((140, 160, 500, 400), wall, 0)
    box((130, 140, 510, 160), (60, 60, 65), 0)
    for left in (170, 250, 330, 410):
        for top in (185, 295):
            box((left, top, left + 60, top + 76), (240, 240, 235), 0, 255)
            for x in (left + 5, left + 32):
                for y in (top + 5, top + 40):
                    box((x, y, x + 23, y + 31), (40, 48, 60), 0, 255, 255)
    picture, *masks = map(np.array, layers)
    texture = np.random.default_rng(0).normal(0, 2, (*picture.shape[:2], 1))
    return (picture + texture).clip(0, 255).astype(np.uint8), *masks


def plain_scene(image, windows, sky, kind=SceneClass.BUILDING):
    """One kind of thing, as a segmenter would report it."""
    grid = [side // 16 for side in image.shape[2:]]
    classes = torch.zeros(1, len(SceneClass), *(4 * side for side in grid))
    classes[:, kind] = 1
    return Scene(image, torch.zeros(1, SCENE_CHANNELS, *grid), sky, windows, classes)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def torchrun():
    """The start of a command that runs as two processes on loopback."""
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    return [*launch, "--master-addr=127.0.0.1", f"--master-port={free_port()}"]


@contextmanager
def serving(command, url, log, **options):
    """Run a server of ours on loopback until the block ends."""
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        for _ in range(600):
            assert process.poll() is None, log.read_text()
            try:
                urllib.request.urlopen(url, timeout=5).close()
                break
            except OSError:
                time.sleep(0.3)
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def browser():
    import shutil

    import pytest
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def renders_of_one_shape(china, device, width):
    """Calls that share their CUDA graphs, and differ in all that a graph is given."""
    drawn, _, windows, _ = house(width)
    photo = resized(china, width * 8 // 7)[: len(drawn), :width]
    render = partial(gloaming.transfer, device=device)
    return [
        partial(render, drawn, "night", seed=1),
        partial(render, drawn * 0 + 90, "blue-violet"),
        partial(render, photo, "blue", exposure=1, window_share=0.9),
        partial(render, drawn, "night", window_mask=windows, lamps=0.5),
    ]
