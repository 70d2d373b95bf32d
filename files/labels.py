"""Folders of photos for training and scoring, and the labels beside them."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..errors import GloamingError
from ..imaging.resize import Size
from .folders import is_photo_name

UNKNOWN = 255


def photos_in(folder: Path) -> list[Path]:
    """Every photo under `folder`. A PNG beside a photo of the same name is its label."""
    files = sorted(path for path in folder.rglob("*") if is_photo_name(path))
    labels = {path.with_suffix(".png") for path in files if path.suffix != ".png"}
    photos = [path for path in files if path not in labels]
    if not photos:
        raise GloamingError(
            f"There are no photos in {folder}. See docs/training.md for the layout."
        )
    return photos


def label_of(photo: Path) -> Path | None:
    label = photo.with_suffix(".png")
    return label if label != photo and label.exists() else None


def photos_by_time(folders: Sequence[Path], times: Sequence[str]) -> dict[str, list[Path]]:
    """The photos in each folder's subfolders of these names. A time with none is left out."""
    found = {
        time: [
            photo
            for folder in folders
            if (folder / time).is_dir()
            for photo in photos_in(folder / time)
        ]
        for time in times
    }
    return {time: photos for time, photos in found.items() if photos}


def foreground_masks(
    folders: Sequence[Path], times: Sequence[str], masks: Path
) -> dict[Path, Path]:
    """Each photo's mask in `masks`, by its place in its own folder and its name less the suffix."""
    files = (path for path in masks.rglob("*") if is_photo_name(path))
    by_place = {path.relative_to(masks).with_suffix(""): path for path in files}
    found = {}
    for folder in folders:
        for photo in chain(*photos_by_time([folder], times).values()):
            place = photo.relative_to(folder).with_suffix("")
            if place not in by_place:
                raise GloamingError(f"{photo} has no mask. Put one at {masks / place}.png.")
            found[photo] = by_place[place]
    return found


def read_label(path: Path, size: Size | None = None) -> Tensor:
    """Sky opacity (to 254), class and window as uint8 [1, 3, H, W]. A grey file is a sky mask."""
    with Image.open(path) as file:
        image = file.resize(size[::-1], Image.Resampling.NEAREST) if size else file
        label = torch.from_numpy(np.array(image.convert("RGB"))).permute(2, 0, 1)[None]
    if (label[:, 0] == label[:, 1]).all() and (label[:, 0] == label[:, 2]).all():
        label[:, 1:] = torch.where(label[:, :1] > 240, 0, UNKNOWN)
        label[:, 0].clamp_(max=254)
    return label


def has_all_windows(photo: Path) -> bool:
    """Whether a photo's windows are labelled throughout."""
    label = label_of(photo)
    windows = read_label(label)[0, 2] if label else torch.zeros(1)
    return bool((windows == 1).any() and (windows == UNKNOWN).float().mean() < 0.1)
