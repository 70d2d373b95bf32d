"""`gloaming train`."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

from torch import Tensor

from ..errors import GloamingError, require_range
from ..evaluation.judge import JUDGED_TIMES, judge_features
from ..files.labels import has_all_windows, label_of, photos_by_time, photos_in
from ..files.reading import read_photo
from ..files.tensors import write_tensors
from ..models import Models, choose_device
from ..networks.clock import clock_features
from ..networks.segmenter import CELL
from ..options import TIMES, TRAINING
from ..stages.segment import decode_scene
from ..training.background import BackgroundRecipe
from ..training.classifiers import fit_classifier
from ..training.cluster import Cluster, join_cluster
from ..training.features import FeatureCache
from ..training.foreground import ForegroundRecipe
from ..training.loop import Recipe, Schedule, train
from ..training.refiners import GlassRecipe, MatteRecipe
from ..training.renders import write_renders
from ..training.segmenter import SegmenterRecipe


def run(arguments: Namespace) -> int:
    with join_cluster(choose_device(arguments.device)) as cluster:
        job = _Job(arguments, cluster)
        if arguments.network in ("clock", "judge"):
            path = job.fit_classifier(arguments.network)
        else:
            steps, batch = TRAINING[arguments.network]
            steps, batch = arguments.steps or steps, arguments.batch or batch
            for name, value in (
                ("steps", steps),
                ("batch", batch),
                ("save-every", arguments.save_every),
            ):
                require_range(f"--{name}", value, 1, 1e9)
            schedule = Schedule(steps, batch, arguments.seed, arguments.save_every)
            path = train(job.recipe(arguments.network), schedule, arguments.output, cluster)
        if cluster.rank == 0:
            print(f"Wrote {path}. Use it with --weights {arguments.output}")
    return 0


class _Job:
    def __init__(self, arguments: Namespace, cluster: Cluster) -> None:
        self.folders: list[Path] = arguments.folders
        self.output: Path = arguments.output
        self.cluster = cluster
        self.models = Models.from_folder(arguments.weights, cluster.device)
        self.cache = FeatureCache(self.output / "features")

    def recipe(self, name: str) -> Callable[[], Recipe]:
        if name == "foreground":
            by_time = self._by_time(("day", *TIMES), ["day"])
            self._cache([photo for photos in by_time.values() for photo in photos])
            return lambda: ForegroundRecipe(by_time, self.cache, self.models)
        if name == "background":
            by_time = photos_by_time(self.folders, TIMES)
            # A folder that is not sorted by time is taken to hold sunsets.
            for folder in self.folders:
                if not photos_by_time([folder], TIMES):
                    by_time.setdefault("golden", []).extend(photos_in(folder))
            return lambda: BackgroundRecipe(by_time, self.models)
        labelled = [p for folder in self.folders for p in photos_in(folder) if label_of(p)]
        if name == "matte":
            return lambda: MatteRecipe(labelled, self.cluster.device)
        if name == "glass":
            return lambda: GlassRecipe(labelled, self.cluster.device)
        facades = list(filter(has_all_windows, labelled))
        labelled += write_renders(self.output / "renders", len(labelled) // 18)
        self._cache(labelled)
        # Labelled facades are seen from afar, and users' houses from close by.
        close = FeatureCache(self.output / "features-close", zoom=2)
        sets = {self.cache: labelled, close: facades}
        close.fill(facades, self.models.backbone, self.cluster)
        return lambda: SegmenterRecipe(sets, self.cluster.device)

    def fit_classifier(self, name: str) -> Path:
        times = TIMES if name == "clock" else JUDGED_TIMES
        by_time = self._by_time(times, times)
        if name == "clock":
            self._cache([photo for photos in by_time.values() for photo in photos])
        path = self.output / f"{name}.safetensors"
        if self.cluster.rank == 0:
            describe = self._for_clock if name == "clock" else self._for_judge
            write_tensors(path, name, fit_classifier(by_time, describe).state_dict())
        return path

    def _for_clock(self, photo: Path) -> Tensor:
        pixels, features = (t.to(self.models.device) for t in self.cache.load(photo, CELL))
        scene = decode_scene(pixels / 255, features.float(), self.models)
        return clock_features(scene.image, scene.features, scene.sky)

    def _for_judge(self, photo: Path) -> Tensor:
        return judge_features(read_photo(photo).pixels, self.models)

    def _by_time(self, times: Sequence[str], needed: Sequence[str]) -> dict[str, list[Path]]:
        by_time = photos_by_time(self.folders, times)
        if missing := [time for time in needed if time not in by_time]:
            raise GloamingError(
                f"{self.folders[0]} needs a subfolder of photos named {missing[0]}."
            )
        return by_time

    def _cache(self, photos: Sequence[Path]) -> None:
        self.cache.fill(photos, self.models.backbone, self.cluster)
