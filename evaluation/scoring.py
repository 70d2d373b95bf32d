"""Scoring sets of results on a list of pairs, and the segmenter on labelled photos."""

import csv
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm

from ..errors import GloamingError, require_choice
from ..files.folders import gather
from ..files.labels import UNKNOWN, label_of, read_label
from ..files.photo import CPU
from ..files.reading import read_photo
from ..imaging.pixels import to_image
from ..imaging.resize import resize, size_of
from ..models import Models
from ..options import TIMES
from ..pipeline import Shot
from ..stages.picture import Picture
from ..stages.segment import rough_scene
from .judge import JUDGED_TIMES, judge
from .metrics import detail, edge_ssim, inception_score, iou

type Scores = dict[str, float]


@dataclass(frozen=True)
class Pair:
    id: str
    time: str
    photo: Path
    reference: Path


# From a pair and its segmented photo to the pixels of a result.
type Method = Callable[[Pair, Shot], Tensor]


def read_pairs(path: Path) -> list[Pair]:
    try:
        rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines(), restval=""))
        pairs = [
            Pair(row["id"], row["time"], path.parent / row["photo"], path.parent / row["reference"])
            for row in rows
        ]
    except OSError, KeyError, UnicodeDecodeError, csv.Error:
        pairs = []
    if not pairs:
        raise GloamingError(f"{path} must be a UTF-8 CSV with rows of id,time,photo,reference.")
    for pair in pairs:
        require_choice(f"The time of pair {pair.id}", pair.time, TIMES)
    return pairs


def stored_results(folder: Path, pairs: Sequence[Pair]) -> Method:
    """Results that any tool made, each named by its pair's id."""
    files = {path.stem: path for path in gather([folder])}
    if missing := [pair.id for pair in pairs if pair.id not in files]:
        raise GloamingError(f"{folder} has no result for pair {missing[0]}. Name each by its id.")
    return lambda pair, _: read_photo(files[pair.id]).pixels


def score_pairs(
    pairs: Sequence[Pair], methods: Mapping[str, Method], models: Models
) -> dict[str, Scores]:
    rows: dict[str, list[Scores]] = defaultdict(list)
    beliefs: dict[str, list[Tensor]] = defaultdict(list)
    for pair in tqdm(pairs, "pairs"):
        shot = Shot(read_photo(pair.photo).pixels, models)
        photo, sky = to_image(shot.picture.pixels, CPU), to_image(shot.matte, CPU)
        before = rough_scene(shot.picture, models).sky > 0.5
        for name, method in methods.items():
            pixels = method(pair, shot)
            result, logits = to_image(pixels, CPU), judge(pixels, models)
            after = rough_scene(Picture(pixels, models.device), models).sky
            after = resize(after, size_of(before)) > 0.5
            overlaps = torch.tensor([iou(before, after), iou(~before, ~after)])
            beliefs[name].append(logits[1:].softmax(0))
            rows[name].append(
                {
                    "reads as": JUDGED_TIMES[int(logits.argmax())] == pair.time,
                    "detail": detail(photo, result, sky),
                    "edge-SSIM": edge_ssim(photo, result),
                    "accuracy": TIMES[int(logits[1:].argmax())] == pair.time,
                    "IoU": float(overlaps.nanmean()),
                }
            )
    return {
        name: {**_means(rows[name]), "IS": inception_score(torch.stack(beliefs[name]))}
        for name in methods
    }


def score_presets(
    photos: Sequence[Path], render: Callable[[Shot, str], Tensor], models: Models
) -> Scores:
    """How often each main preset reads as its own time."""
    rows: list[Scores] = []
    for photo in tqdm(photos, "presets"):
        shot = Shot(read_photo(photo).pixels, models)
        verdicts = {time: int(judge(render(shot, time), models).argmax()) for time in TIMES}
        rows.append({time: JUDGED_TIMES[verdict] == time for time, verdict in verdicts.items()})
    return _means(rows)


def score_scenes(photos: Sequence[Path], window_prefix: str, models: Models) -> Scores:
    skies, found, labelled = [], [], []
    for photo in tqdm(photos, "scenes"):
        label = label_of(photo)
        if label is None:
            raise GloamingError(f"{photo} has no label. Put {photo.stem}.png beside it.")
        shot = Shot(read_photo(photo).pixels, models)
        sky, _, windows = read_label(label, shot.picture.size)[0]
        known = sky != UNKNOWN
        if (sky[known] > 127).sum() > 0.02 * sky.numel():
            skies.append(iou(shot.matte.cpu()[..., 0][known] > 127, sky[known] > 127))
        if photo.name.startswith(window_prefix):
            known = windows != UNKNOWN
            found.append(resize(shot.scene.windows, shot.picture.size).cpu()[0, 0][known] > 0.5)
            labelled.append(windows[known] == 1)
    return {
        "sky IoU": float(torch.tensor(skies).mean()),
        "window IoU": iou(torch.cat(found), torch.cat(labelled)) if found else torch.nan,
    }


def _means(rows: Sequence[Scores]) -> Scores:
    return {
        name: float(torch.tensor([float(row[name]) for row in rows]).nanmean()) for name in rows[0]
    }
