"""Time every interface on the best device, as Markdown tables.

    python tools/benchmark.py [--photo FILE] [SECTION...]

The `comfyui` section needs COMFYUI and COMFYUI_PYTHON, as the tests do. `memory` needs Linux.
"""

import argparse
import os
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
from gloaming.cli.arguments import build_parser
from gloaming.cli.train import prepare
from gloaming.files.tensors import write_tensors
from gloaming.gradio_app.graph import Controls, build_graph, node, numbered
from gloaming.gradio_app.studio import Studio
from gloaming.networks.chen import ChenTranslator
from gloaming.nodes.render import GloamingRender
from gloaming.options import TRAINING
from gloaming.pipeline import Settings, Shot, blend
from gloaming.precision import plain, reduced
from gloaming.training.cluster import Cluster
from gloaming.training.loop import take_step
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
HD, UHD, TWELVE = (1920, 1080), (3840, 2160), (4000, 3000)
PEAKS = """
import re, sys, gloaming, numpy, torch, PIL.Image
photo = numpy.array(PIL.Image.open(sys.argv[1]))
for _ in range(4):
    gloaming.transfer(photo)
print(1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
print(torch.cuda.max_memory_reserved() if torch.cuda.is_available() else 0)
"""
type Work = Callable[[], object]


def seconds(work: Work, repeats: int = 3, warm: bool = True) -> float:
    """The median. Quick, warm work is repeated more, which also gets past recording its graphs."""
    times = []
    while len(times) < repeats + warm or (warm and len(times) < 30 and min(times) < 0.1):
        start = time.perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[warm:])


def shown(taken: float) -> str:
    return f"{taken:.2f} s" if taken > 0.1 else f"{1000 * taken:.1f} ms"


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def table(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def gloaming_command(*words: object) -> None:
    command = [sys.executable, "-m", "gloaming", *map(str, words)]
    subprocess.run(command, check=True, capture_output=True)


class Benchmark:
    def __init__(self, photo: Path, folder: Path) -> None:
        self.photo, self.folder = Image.open(photo).convert("RGB"), folder
        self.models = gloaming.load_weights()
        self.unit = seconds(partial(gloaming.transfer, self.at(UHD)))
        for branch in ("foreground", "background"):  # Random weights take as long as trained ones.
            write_tensors(folder / f"{branch}.safetensors", "chen", ChenTranslator().state_dict())
        self.paper = gloaming.load_weights(folder)

    def at(self, size: tuple[int, int]) -> np.ndarray:
        return np.array(self.photo.resize(size, Image.Resampling.BICUBIC))

    def saved(self, name: str, size: tuple[int, int]) -> Path:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(self.at(size)).save(self.folder / name, quality=92)
        return self.folder / name

    def report(self, name: str, taken: float) -> None:
        row(name, shown(taken), f"{taken / self.unit:.2f}")

    def both_branches(self, size: tuple[int, int]) -> None:
        """As the authors run them: the style and the translation, at the photo's size."""
        image = torch.rand(1, 3, size[1], size[0], device=self.models.device)
        with torch.no_grad(), reduced(self.models.device, coarse=True):
            for network in (self.paper.foreground, self.paper.background):
                network(image, network.style_of(image))

    def poisson(self) -> float:
        """What the Poisson blend adds at 1080p."""
        shot, look = Shot(torch.from_numpy(self.at(HD)), self.models), gloaming.load_look("blue")
        parts = shot.foreground(look, Settings()), shot.background(look, Settings()), shot.matte

        def join(method: str) -> None:
            shot.picture.render(blend(shot.picture, *parts, Settings(blend=method)))

        return seconds(partial(join, "poisson")) - seconds(partial(join, "affine"))

    def baselines(self) -> None:
        table("", "Time", "Baseline", "Its time", "Speed-up", "PSNR")
        for size in (HD, UHD):
            render = partial(gloaming.transfer, self.at(size))
            tuned, result = seconds(render), render().astype(np.float32)
            with plain():
                slow, error = seconds(render), ((render() - result) ** 2).mean()
            score = f"{10 * np.log10(255**2 / max(error, 1e-6)):.0f} dB"
            name = "Library, {}x{}".format(*size)
            row(name, shown(tuned), "Plain float32", shown(slow), f"{slow / tuned:.1f}", score)
            if size == HD:
                with plain():
                    slow = seconds(partial(self.both_branches, HD), 1, False) + self.poisson()
                baseline = "The paper's network, plain, and the Poisson blend"
                row(name, shown(tuned), baseline, shown(slow), f"{slow / tuned:.1f}", "")
        branches = partial(self.both_branches, (768, 512))
        tuned = seconds(branches, 2)
        with plain():
            slow = seconds(branches, 2, False)
        name = "The paper's network, both branches and styles, 768x512"
        row(name, shown(tuned), "Plain float32", shown(slow), f"{slow / tuned:.1f}", "")

    def sizes(self) -> None:
        table("Library", "Time", "Against 4K", "First call", "Second call")
        for size in ((512, 342), HD, UHD, (2160, 3840), (12000, 2000), (7680, 4320), (12248, 8165)):
            render = partial(gloaming.transfer, self.at(size))
            first, second = (shown(seconds(render, 1, False)) for _ in range(2))
            taken = seconds(render)
            row("{}x{}".format(*size), shown(taken), f"{taken / self.unit:.2f}", first, second)

    def memory(self) -> None:
        table("A new process, four renders", "Its peak memory", "Reserved on the GPU")
        for size in (UHD, (7680, 4320)):
            command = [sys.executable, "-c", PEAKS, self.saved("memory.jpg", size)]
            peaks = subprocess.run(command, check=True, capture_output=True).stdout.split()
            row("{}x{}".format(*size), *(f"{int(peak) / 1e9:.2f} GB" for peak in peaks))

    def interfaces(self) -> None:
        table("Interface", "Time", "Against the library at 4K")
        clip = [np.roll(self.at(HD), 16 * number, 1) for number in range(4)]
        batch = seconds(lambda: [gloaming.transfer(frame) for frame in clip], 1)
        self.report("Library, each of a batch of 1080p frames", batch / len(clip))
        frames = torch.from_numpy(self.at(HD)).expand(4, -1, -1, -1) / 255
        batch = seconds(partial(GloamingRender().execute, image=frames), 1)
        self.report("Render node, each of a batch of 1080p frames", batch / len(frames))
        self.report("What the Poisson blend adds at 1080p", self.poisson())
        studio, hours = Studio(self.models), count(2, 0.1)
        photos = [self.saved(f"shoot/{number}.jpg", TWELVE) for number in range(6)]
        studio.open(str(photos[0]))
        preview = seconds(lambda: studio.before_and_after(Controls(next(hours))), 5)
        self.report("App preview, time of day moved", preview)
        download = seconds(partial(studio.download, Controls(), "JPEG"), 1, False)
        self.report("App download, 12 megapixels", download)
        render = partial(gloaming_command, "render", "--overwrite", "-o", self.folder / "results")
        self.report("Command line, cold, a 12-megapixel JPEG", seconds(partial(render, photos[0])))
        shoot = seconds(partial(render, photos[0].parent), 1, False)
        self.report("Command line, cold, each of a folder of six", shoot / len(photos))
        self.report("Command line, `--help`", seconds(partial(gloaming_command, "--help")))

    def comfyui(self) -> None:
        sys.path.insert(0, str(ROOT / "tests"))
        from comfyui import comfyui

        table("In a ComfyUI server on the CPU, 4K", "Time", "Against the library at 4K")
        staged = build_graph(Controls(), "blue", set())
        controls = {"preset": "blue", "strength": 1, "windows": 1, "seed": 0}
        single = {"lights": node("GloamingRender", image=["photo", 0], **controls)}
        with comfyui(self.folder / "host") as server:
            self.saved("host/input/uhd.jpg", UHD)

            def run(graph: dict, last: str, width: int) -> float:
                # Another width is another photo to the host's cache. No PNG is written.
                scaling = {"upscale_method": "nearest-exact", "height": UHD[1], "crop": "disabled"}
                graph = graph | {
                    "file": node("LoadImage", image="uhd.jpg"),
                    "photo": node("ImageScale", image=["file", 0], width=width, **scaling),
                    "size": node("GetImageSize", image=[last, 0]),
                    "save": node("PreviewAny", source=["size", 0]),
                }
                status = server.wait(server.queue(numbered(graph)))["status"]
                assert status["status_str"] == "success", status
                stamps = [message["timestamp"] for _, message in status["messages"]]
                return (stamps[-1] - stamps[0]) / 1000

            for name, graph in (("The Render node", single), ("The staged nodes", staged)):
                times = []
                for width in range(UHD[0] - 3, UHD[0] + 1):
                    run(graph, "photo", width)
                    times.append(run(graph, "lights", width))
                self.report(name, statistics.median(times[1:]))

    def photoreal(self) -> None:
        table("Tool", "Time", "Against the library at 4K")
        large, small, edit = self.at((6000, 4000)), self.at((700, 467)), self.at((1224, 816))
        dusk, lifting = gloaming.transfer(small), partial(gloaming.lift, large, edit // 2)
        self.report("Lift, 1 megapixel onto 24", seconds(lifting, 1))
        noisy = (dusk + np.random.default_rng(0).normal(0, 20, dusk.shape)).clip(0, 255)
        solving = partial(gloaming.regularise, small, noisy.astype(np.uint8))
        self.report("Regulariser, 700 px", seconds(solving))
        gloaming.deep_photo(small, dusk, steps=2)
        restyling = partial(gloaming.deep_photo, small, dusk[:, ::-1])
        self.report("Deep Photo Style Transfer, 700 px", seconds(restyling, 1, False))

    def training(self) -> None:
        table("A training step", "Time", "Against the library at 4K")
        for time_of_day in ("day", "blue"):
            path = self.saved(f"times/{time_of_day}/a.jpg", (640, 480))
            mask = Image.fromarray((gloaming.sky_mask(path) * 255).astype(np.uint8))
            mask.save(path.with_suffix(".png"))
        chen = "foreground --translator chen --time blue"
        for words in (*TRAINING, chen):
            options = [str(self.folder / "times"), "-o", str(self.folder / "runs")]
            arguments = build_parser().parse_args(["train", *words.split(), *options])
            recipe, schedule = prepare(arguments, Cluster(self.models.device))
            step = partial(take_step, recipe(), schedule.batch, Cluster(self.models.device))
            self.report(f"`{words}`", seconds(step, *((1, False) if words == chen else (3, True))))


SECTIONS = ("baselines", "sizes", "memory", "interfaces", "comfyui", "photoreal", "training")
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
parser.add_argument("--photo", type=Path, default=ROOT / "examples" / "china.jpg")
arguments = parser.parse_args()
runnable = [name for name in SECTIONS if name != "comfyui" or "COMFYUI" in os.environ]
with tempfile.TemporaryDirectory() as scratch:
    benchmark = Benchmark(arguments.photo, Path(scratch))
    print(
        f"{benchmark.models.device}, {torch.get_num_threads()} threads, torch {torch.__version__}"
    )
    for section in arguments.sections or runnable:
        getattr(benchmark, section)()
