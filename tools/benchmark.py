"""Time each interface on the best device: `python tools/benchmark.py [PHOTO]`."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import gloaming
import numpy as np
import torch
from gloaming.gradio_app.graph import Controls, Runner, build_graph
from gloaming.gradio_app.studio import Studio
from gloaming.models import Models
from gloaming.nodes.render import GloamingRender
from PIL import Image

PHOTO = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1] / "examples" / "china.jpg"
UHD = (3840, 2160)


def photo_at(size: tuple[int, int]) -> np.ndarray:
    return np.array(Image.open(PHOTO).convert("RGB").resize(size, Image.Resampling.LANCZOS))


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def report(name: str, work: Callable[[], object], repeats: int = 3) -> None:
    taken = seconds(work, repeats)
    print(f"| {name} | {taken:.2f} s | {taken / unit:.2f} |", flush=True)


models, uhd = Models.from_folder(None), photo_at(UHD)
gloaming.transfer(uhd)
unit = seconds(partial(gloaming.transfer, uhd))
print(f"{models.device}, {torch.get_num_threads()} threads, torch {torch.__version__}\n")
print(f"| | Time | Against the first |\n| --- | --- | --- |\n| Library, 4K | {unit:.2f} s | 1 |")
for size in ((768, 512), (1920, 1080), (7680, 4320)):
    report(f"Library, {size[0]}x{size[1]}", partial(gloaming.transfer, photo_at(size)))
report(
    "Library, 1920x1080, Poisson",
    partial(gloaming.transfer, photo_at((1920, 1080)), blend="poisson"),
)
image, graph = torch.from_numpy(uhd)[None] / 255, build_graph(Controls(), "blue", set())
report("Render node, 4K", partial(GloamingRender().execute, image=image))
report("Staged nodes, 4K", lambda: Runner().run(graph, "lights", {"photo": image}))
with tempfile.TemporaryDirectory() as folder:
    Image.fromarray(photo_at((4000, 3000))).save(f"{folder}/a.jpg", quality=92)
    studio, hours = Studio(models), count(2, 0.1)
    studio.open(f"{folder}/a.jpg")
    studio.before_and_after(Controls())
    report(
        "App preview, time of day moved", lambda: studio.before_and_after(Controls(next(hours))), 5
    )
    report("App download, 12 megapixels", partial(studio.download, Controls(), "JPEG"), 1)
    render = ["render", f"{folder}/a.jpg", "-o", f"{folder}/b.jpg", "--overwrite"]
    for name, words in (("cold, 12-megapixel JPEG", render), ("`--help`", ["--help"])):
        command = [sys.executable, "-m", "gloaming", *words]
        report(
            f"Command line, {name}",
            partial(subprocess.run, command, check=True, capture_output=True),
        )
