"""`gloaming train`."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from ..errors import GloamingError, require_range
from ..evaluation.judge import JUDGED_TIMES, judge_features
from ..files.labels import (
    UNKNOWN,
    foreground_masks,
    has_all_windows,
    label_of,
    photos_by_time,
    photos_in,
    read_label,
)
from ..files.photo import CPU
from ..files.reading import read_mask, read_photo
from ..files.tensors import write_tensors
from ..imaging.pixels import to_image
from ..imaging.resize import resize, size_of
from ..models import Models, choose_device
from ..networks.clock import clock_features
from ..networks.distance import DISTANCES, around
from ..networks.segmenter import CELL, SceneClass
from ..options import CHEN, CHEN_TRAINING, TIMES, TRAINING
from ..stages.segment import Scene, decode_scene
from ..training.background import BackgroundRecipe
from ..training.chen import ChenRecipe, ChenSetup
from ..training.classifiers import fit_classifier
from ..training.cluster import Cluster, join_cluster
from ..training.drawn.renders import write_renders
from ..training.drawn.towers import write_towers
from ..training.features import FeatureCache
from ..training.foreground import ForegroundRecipe
from ..training.lanterns import LanternRecipe, read_marks
from ..training.loop import Recipe, Schedule, train
from ..training.refiners import GlassRecipe, MatteRecipe
from ..training.segmenter import SegmenterRecipe
from ..training.shadows import ShadowRecipe, write_sunny
from ..training.traced.crops import TracedHouse
from ..training.traced.photos import write_houses
from .common import given_for

_MOST_HOUSES, _MOST_SUNNY_HOUSES = 2700, 1000


def run(arguments: Namespace) -> int:
    with join_cluster(choose_device(arguments.device)) as cluster:
        if arguments.network in TRAINING:
            path = train(*prepare(arguments, cluster), arguments.output, cluster)
        else:
            _chen_setup(arguments)  # It refuses that network's options.
            path = _Job(arguments, cluster).fit_classifier(arguments.network)
        if cluster.rank == 0:
            print(f"Wrote {path}. Use it with --weights {arguments.output}")
    return 0


def prepare(arguments: Namespace, cluster: Cluster) -> tuple[Callable[[], Recipe], Schedule]:
    job, chen = _Job(arguments, cluster), _chen_setup(arguments)
    steps, batch = CHEN_TRAINING if chen else TRAINING[arguments.network]
    steps, batch = arguments.steps or steps, arguments.batch or batch
    for name, value in (("steps", steps), ("batch", batch), ("save-every", arguments.save_every)):
        require_range(f"--{name}", value, 1, 1e9)
    recipe = job.chen_recipe(chen, arguments.masks) if chen else job.recipe(arguments.network)
    return recipe, Schedule(steps, batch, arguments.seed, arguments.save_every)


def _chen_setup(arguments: Namespace) -> ChenSetup | None:
    given = given_for(arguments, ChenSetup)
    if arguments.translator == CHEN:
        return ChenSetup(arguments.network, **given)
    if given or arguments.masks:
        flag = next(iter(given), "masks").replace("_", "-")
        raise GloamingError(f"--{flag} is for Chen et al.'s network. Add --translator chen.")
    return None


class _Job:
    def __init__(self, arguments: Namespace, cluster: Cluster) -> None:
        self.folders: list[Path] = arguments.folders
        self.output: Path = arguments.output
        self.marks: Path | None = arguments.marks
        if self.marks and arguments.network != "lanterns":
            raise GloamingError("--marks is for `gloaming train lanterns`.")
        self.house_count: int | None = arguments.houses
        require_range("--houses", self.house_count or 0, 0, 10_000)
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
        photos = [photo for folder in self.folders for photo in photos_in(folder)]
        labelled = list(filter(label_of, photos))
        if name == "lanterns":
            marks = read_marks(self.marks, photos) if self.marks else {}
            self._cache(photos)
            marked, houses = {photo: marks.get(photo, []) for photo in photos}, self._houses(photos)
            return lambda: LanternRecipe(marked, houses, self.cache, self.models)
        if name == "shadows":
            count = self._count_of_houses(photos, _MOST_SUNNY_HOUSES)
            sunny = write_sunny(self.output / "sunny", photos, count, self.cluster)
            if not sunny:
                raise GloamingError("No photo shows a labelled, overcast sky, so give --houses.")
            self._cache(sunny)
            return lambda: ShadowRecipe(sunny, self.cache, self.cluster.device)
        if name == "matte":
            return lambda: MatteRecipe(labelled, self.cluster.device)
        if not labelled:
            raise GloamingError("No photo has a label: put NAME.png beside each NAME.jpg.")
        houses = self._houses(photos)
        if name == "glass":
            traced = [TracedHouse.read(house, self._scene(house).windows.cpu()) for house in houses]
            return lambda: GlassRecipe(labelled, traced, self.cluster.device)
        facades = list(filter(has_all_windows, labelled))
        count = len(labelled) // 18
        # Under torchrun, each process writes the same files, whole.
        labelled += write_towers(self.output / "towers", labelled, count)
        labelled += write_renders(self.output / "renders", count)
        self._cache(labelled)
        # Labelled facades are seen from afar, and users' houses from close by.
        close = FeatureCache(self.output / "features-close", zoom=2)
        sets = {self.cache: labelled + houses, close: facades}
        close.fill(facades, self.models.backbone, self.cluster)
        return lambda: SegmenterRecipe(sets, self.cluster.device)

    def chen_recipe(self, setup: ChenSetup, mask_folder: Path | None) -> Callable[[], Recipe]:
        times = ("day", setup.time)
        days, dusks = self._by_time(times, times).values()
        given = foreground_masks(self.folders, times, mask_folder) if mask_folder else {}
        self._cache([photo for photo in days + dusks if not (photo in given or label_of(photo))])

        def sky_of(photo: Path) -> Tensor:
            if photo in given:
                return to_image(read_mask(given[photo], invert=True), CPU)
            if label := label_of(photo):
                sky = read_label(label)[:, :1]
                return (sky / 254).where(sky != UNKNOWN, 0)
            return self._scene(photo).sky.cpu()

        return lambda: ChenRecipe(setup, days, dusks, sky_of, self.cluster.device)

    def fit_classifier(self, name: str) -> Path:
        classes, describe = {
            "clock": (TIMES, self._for_clock),
            "distance": (DISTANCES, self._for_distance),
            "judge": (JUDGED_TIMES, self._for_judge),
        }[name]
        photos = self._by_time(classes, classes)
        if name != "judge":
            self._cache([photo for paths in photos.values() for photo in paths])
        path = self.output / f"{name}.safetensors"
        if self.cluster.rank == 0:
            write_tensors(path, name, fit_classifier(photos, describe).state_dict())
        return path

    def _count_of_houses(self, photos: Sequence[Path], most: int) -> int:
        usual = min(3 * len(photos) // 4 + 1, most)
        return usual if self.house_count is None else self.house_count

    def _houses(self, photos: Sequence[Path]) -> list[Path]:
        count = self._count_of_houses(photos, _MOST_HOUSES)
        houses = write_houses(self.output / "houses", photos, count, self.cluster)
        self._cache(houses)
        return houses

    def _scene(self, photo: Path) -> Scene:
        pixels, features = (t.to(self.models.device) for t in self.cache.load(photo, CELL))
        return decode_scene(pixels / 255, features.float(), self.models.segmenter)

    def _for_clock(self, photo: Path) -> Tensor:
        scene = self._scene(photo)
        return clock_features(scene.image, scene.features, scene.sky)

    def _for_distance(self, photo: Path) -> Tensor:
        """Eight of its tokens, spread over those that are most surely building."""
        scene = self._scene(photo)
        built = resize(scene.share(SceneClass.BUILDING) * (1 - scene.sky), size_of(scene.features))
        places = (built >= 0.7 * built.max()).flatten().nonzero().flatten()
        chosen = places[torch.linspace(0, len(places) - 1, 8).long()]
        return around(scene.features)[0].flatten(1).T[chosen]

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
