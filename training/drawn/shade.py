"""Drawn shadows on real photos that were taken under cloud."""

import random
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from ...files.labels import label_of, read_label
from ...files.photo import CPU
from ...files.reading import read_photo
from ...imaging.filters import blur
from ...imaging.pixels import shrink
from ...imaging.resize import Size, fit_area
from ...networks.segmenter import SceneClass
from . import silhouettes
from .composites import chance
from .silhouettes import SIDE, log_uniform


def is_overcast(photo: Path) -> bool:
    """Whether it shows a bright sky with no blue in it."""
    if not (label := label_of(photo)):
        return False
    is_sky = read_label(label, (64, 64))[0, 0] == 254
    if is_sky.float().mean() < 0.04:
        return False
    sky = shrink(read_photo(photo).pixels, (64, 64), CPU)[0][:, is_sky]
    blueness = (sky[2] - sky[0]) / (sky.mean(0) + 0.01)
    return bool(blueness.quantile(0.95) < 0.12 and sky.mean() > 0.6)


def shaded_photo(photo: Path) -> Tensor:
    """[1, 6, H, W]: the picture, a hard sun's light, a soft one's, and where those are known."""
    pixels = read_photo(photo).pixels
    size = fit_area(pixels.shape[:2], 160_000)
    _, classes, windows = read_label(photo.with_suffix(".png"), size).split(1, 1)
    shadows = torch.zeros(1, 1, *size)
    for kind, squash in ((SceneClass.BUILDING, 1.0), (SceneClass.GROUND, log_uniform(1.5, 5))):
        if chance(0.7):
            shadows += _shadow(size, squash) * blur(((classes == kind) & (windows != 1)).float(), 1)
    soft = torch.full_like(shadows, 0.75)
    return torch.cat([shrink(pixels, size, CPU), soft * (1 - shadows), soft, soft > 0], 1)


def _shadow(size: Size, squash: float) -> Tensor:
    """A skyline or a tree, askew. The ground is seen at a slant, which will `squash` it."""
    shape = silhouettes.foliage() if chance(0.35) else silhouettes.building()[0]
    turn = torch.tensor(random.uniform(0, 6.3))
    across, down = turn.cos(), turn.sin()
    placing = torch.tensor([[across, -down * squash, 0], [down, across * squash, 0]])
    placing *= log_uniform(0.2, 0.7) * max(size) / SIDE
    placing[:, 2].uniform_(-1, 1)
    grid = F.affine_grid(placing[None], [1, 1, *size], align_corners=False)
    shadow = F.grid_sample(shape, grid, padding_mode="reflection", align_corners=False)
    return blur(shadow, log_uniform(0.3, 2))
