"""The lantern finder's recipe: views of many sizes round marked lamps and their lookalikes."""

import csv
import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor, nn
from tqdm import tqdm

from ..errors import GloamingError
from ..files.photo import CPU
from ..files.reading import read_photo
from ..imaging.colour import luminance
from ..imaging.filters import blur, dilate
from ..imaging.pixels import to_image
from ..imaging.resize import Size, resize, size_of
from ..models import Models
from ..networks.backbone import PATCH, Backbone
from ..networks.lanterns import STRIDE, LanternFinder
from ..networks.segmenter import CELL
from .data import collate, crop_together, jitter, masked_mean
from .drawn.sconces import with_sconce
from .drawn.silhouettes import log_uniform
from .features import FeatureCache
from .loop import Losses, Recipe
from .traced.photos import read_truth

type Mark = tuple[float, float, float]  # Across, down and radius, in pixels. Radius 0 is no lamp.

_TOKENS = 12
_SIDE = _TOKENS * CELL
_REAL_LAMP_VIEWS, _OTHER_VIEWS = 12, 2


def read_marks(path: Path, photos: Sequence[Path]) -> dict[Path, list[Mark]]:
    """Each photo's marks, if it has any."""
    by_name, marks = {photo.name: photo for photo in photos}, defaultdict(list)
    names = Counter(photo.name for photo in photos)
    try:
        rows = csv.DictReader(path.read_text("utf-8-sig").splitlines(), restval="")
        listed = [
            (row["photo"], (float(row["x"]), float(row["y"]), float(row["radius"]))) for row in rows
        ]
        if not all(0 <= value < math.inf for _, mark in listed for value in mark):
            raise ValueError
    except (OSError, KeyError, ValueError, csv.Error) as error:
        raise GloamingError(f"{path} must be a UTF-8 CSV with rows of photo,x,y,radius.") from error
    for name, mark in listed:
        if names[name] != 1:
            fault = "the name of several photos" if names[name] else "in no given folder"
            raise GloamingError(f"{path} lists {name!r}, which is {fault}.")
        marks[by_name[name]].append(mark)
    return marks


def traced_marks(house: Path) -> list[Mark]:
    glass = (dilate(read_truth(house)[:, 1:], 1)[0, 0] > 0.5).numpy()  # Across its bars.
    boxes = ndimage.find_objects(ndimage.label(glass)[0])
    return [
        (
            (wide.start + wide.stop) / 2,
            (tall.start + tall.stop) / 2,
            (wide.stop - wide.start) / 2 - 1,
        )
        for tall, wide in boxes
        if min(tall.stop - tall.start, wide.stop - wide.start) > 5
    ]


def _target(marks: Sequence[Mark], size: Size, zoom: float, left: int = 0, top: int = 0) -> Tensor:
    """The heat map, over the log radius of each cell's lamp, for a zoomed view of that `size`."""
    rows, columns = ((torch.arange(side // STRIDE) + 0.5) * STRIDE for side in size)
    target = torch.zeros(1, 2, len(rows), len(columns))
    for x, y, radius in (mark for mark in marks if mark[2]):
        across, down = columns - (x - left) * zoom, rows[:, None] - (y - top) * zoom
        heat = (-(across**2 + down**2) / (2 * (2 + 0.3 * radius * zoom) ** 2)).exp()
        target[0, 1].masked_fill_(heat > target[0, 0], math.log(radius * zoom))
        target[0, 0].clamp_min_(heat)
    return target


def view_of(image: Tensor, marks: Sequence[Mark], around: Mark) -> tuple[Tensor, Tensor]:
    """A square of any zoom that holds `around`, and its target."""
    x, y, radius = around
    zoom = min(max(log_uniform(3, 24) / radius, 0.5), 2.5) if radius else log_uniform(0.7, 1.8)
    side = min(round(_SIDE / zoom), *size_of(image))
    top, left = (
        min(max(0, round(at - side * random.uniform(0.1, 0.9))), length - side)
        for at, length in zip((y, x), size_of(image), strict=True)
    )
    view = resize(image[..., top : top + side, left : left + side], (_SIDE, _SIDE))
    target = _target(marks, size_of(view), _SIDE / side, left, top)
    return (view.flip(3), target.flip(3)) if random.random() < 0.5 else (view, target)


def _drawn_view(image: Tensor, marks: Sequence[Mark]) -> tuple[Tensor, Tensor]:
    height, width = size_of(image)
    view, target = view_of(image, marks, (random.uniform(0, width), 0.6 * height, 0))
    # Lost in clutter or in the dark, it would teach the finder to guess.
    light = luminance(view)
    clutter = blur((light - blur(light, 4)).abs(), 6) / (light + 0.03) + (light < 0.15)
    places = [(random.uniform(16, _SIDE - 16), random.uniform(16, _SIDE - 16)) for _ in range(8)]
    x, y = min(places, key=lambda at: float(clutter[0, 0, int(at[1]), int(at[0])]))
    drawn = (x, y, log_uniform(2.2, 9))
    own = _target([drawn], size_of(view), 1)
    return with_sconce(view, *drawn), own.where(own[:, :1] > target[:, :1], target)


class LanternRecipe(Recipe):
    name = "lanterns"

    def __init__(
        self,
        marked: Mapping[Path, Sequence[Mark]],
        houses: Sequence[Path],
        cache: FeatureCache,
        models: Models,
    ) -> None:
        self.device = models.device
        self.network = LanternFinder().to(self.device)
        self.optimisers = [torch.optim.AdamW(self.network.parameters(), 3e-3, weight_decay=0.1)]
        self.views: list[list[Tensor]] = []
        self.wholes: list[list[Tensor]] = []
        traced = {house: traced_marks(house) for house in houses}
        for photo, marks in tqdm({**marked, **traced}.items(), "views"):
            image, (small, features) = (
                to_image(read_photo(photo).pixels, CPU),
                cache.load(photo, CELL),
            )
            zoom = small.shape[3] / image.shape[3]
            self.wholes.append([features, small, _target(marks, size_of(small), zoom)])
            for mark in marks:
                for _ in range(_REAL_LAMP_VIEWS if mark[2] and photo in marked else _OTHER_VIEWS):
                    self._keep(*view_of(image, marks, mark), models.backbone)
            if photo in marked and random.random() < 0.3:
                self._keep(*_drawn_view(image, marks), models.backbone)

    @torch.no_grad()
    def _keep(self, view: Tensor, target: Tensor, backbone: Backbone) -> None:
        view = jitter(view, 0.1)
        features = backbone(resize(view, (_TOKENS * PATCH,) * 2).to(self.device))
        self.views.append([features.half().cpu(), (255 * view).round().byte(), target])

    def _batch(self, count: int) -> list[Tensor]:
        # Lamps are rare, and a finder that saw little else would light every knob.
        pools = random.choices([self.views or self.wholes, self.wholes], k=count)
        drawn = [random.choice(pool) for pool in pools]
        crops = [crop_together(layers, _TOKENS) for layers in drawn]
        features, image, target = collate(crops, self.device)
        return [image / 255, features, target]

    def losses(self, batch: int) -> Iterator[Losses]:
        image, features, target = self._batch(batch)
        logits, radii, probed = self.network(jitter(image, 0.1), features)
        heat, true_radii = target.split(1, 1)
        entropy = F.binary_cross_entropy_with_logits(logits, heat, reduction="none")
        # Nearly every cell is plainly empty, and those count for little.
        focus = (logits.sigmoid().detach() - heat).abs() + 0.02 + heat
        holds = F.max_pool2d(heat, CELL // STRIDE)
        yield {
            "heat": (entropy * focus).sum() / (10 * batch),
            "probe": 3 * F.binary_cross_entropy_with_logits(probed, holds, 1 + 8 * holds),
            "radius": masked_mean((radii - true_radii).abs(), heat * (heat > 0.2)),
        }

    def samples(self, network: nn.Module) -> list[Tensor]:
        image, features, target = self._batch(8)
        found = network(image, features)[0].sigmoid()
        return [image, *(resize(heat, size_of(image)) for heat in (found, target[:, :1]))]
