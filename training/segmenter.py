"""The segmenter's recipe."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..files.labels import UNKNOWN, label_of, read_label
from ..imaging.resize import size_of
from ..networks.segmenter import CELL, SceneClass, Segmenter
from .data import collate, crop_together, jitter, masked_mean
from .features import FeatureCache
from .loop import Losses, Recipe

CROP_TOKENS = 14
# Water is rare among the labels, and decides where the sky is reflected.
CLASS_WEIGHTS = (1.0, 1.0, 1.0, 2.0, 1.0, 1.0, 1.0)


@dataclass(frozen=True)
class _Example:
    features: Tensor
    image: Tensor
    label: Tensor

    @property
    def interest(self) -> float:
        """How often to draw it: windows, water and faint skylines are the hardest to learn."""
        _, classes, windows = self.label[0]
        glazed = bool((windows == 1).any())
        # A large photo has more crops to give, and frames that can be told from their walls.
        sharp = glazed and windows.numel() > 200_000
        water = bool((classes == SceneClass.WATER).any())
        # Labelled for its lack of windows alone, as ruins and arcades are.
        windowless = bool((windows == 0).all() and (classes == UNKNOWN).any())
        return 1.0 + glazed + 1.5 * sharp + 2.0 * (water + windowless + self.has_faint_skyline)

    @property
    def has_faint_skyline(self) -> bool:
        """Whether much of its skyline has about the same colour on both sides."""
        small = F.avg_pool2d(torch.cat([self.image, self.label[:, :1]], 1).float(), 4)[0]
        steps = (small[..., 2:] - small[..., :-2]).abs()
        contrasts = steps[:3].amax(0)[steps[3] > 200]
        return int((contrasts < 30).sum()) > 40


class SegmenterRecipe(Recipe):
    name = "segmenter"

    def __init__(self, sets: Mapping[FeatureCache, Sequence[Path]], device: torch.device) -> None:
        self.device = device
        self.network = Segmenter().to(device)
        self.optimisers = [torch.optim.AdamW(self.network.parameters(), 2e-3, weight_decay=0.05)]
        self.examples = []
        for cache, photo in ((cache, photo) for cache, photos in sets.items() for photo in photos):
            if label := label_of(photo):
                image, features = cache.load(photo, CELL)
                self.examples.append(_Example(features, image, read_label(label, size_of(image))))
        self.interests = [example.interest for example in self.examples]

    def _batch(self, count: int) -> list[Tensor]:
        drawn = random.choices(self.examples, self.interests, k=count)
        crops = [crop_together([e.features, e.image, e.label], CROP_TOKENS) for e in drawn]
        features, image, label = collate(crops, self.device)
        return [features, jitter(image / 255, 0.15), label]

    def losses(self, batch: int) -> Iterator[Losses]:
        features, image, label = self._batch(batch)
        sky, windows, classes = self.network(image, features)
        true_sky, true_classes, true_windows = label.split(1, 1)
        class_errors = F.cross_entropy(
            classes,
            true_classes[:, 0, 2::4, 2::4].long(),
            classes.new_tensor(CLASS_WEIGHTS),
            ignore_index=UNKNOWN,
            reduction="none",
        )
        # Beside labelled windows, unlabelled building is mostly wall and roof: a weak "no".
        labelled = (true_windows == 1).flatten(1).any(1).view(-1, 1, 1, 1)
        likely_wall = labelled & (true_windows == UNKNOWN) & (true_classes == SceneClass.BUILDING)
        window_weight = (true_windows != UNKNOWN) + 0.5 * likely_wall
        yield {
            "sky": 5 * _error(sky, (true_sky / 254).clamp(max=1), true_sky != UNKNOWN),
            "overlap": 0.7 * _missed_overlap(windows, true_windows == 1, true_windows != UNKNOWN),
            "windows": 3 * _error(windows, (true_windows == 1).float(), window_weight),
            "classes": 0.6 * class_errors.mean(),
        }

    def samples(self, network: nn.Module) -> list[Tensor]:
        features, image, _ = self._batch(8)
        sky, windows, classes = network(image, features)
        return [image, sky.sigmoid(), windows.sigmoid(), classes.softmax(1)[:, 1:4]]


def _missed_overlap(logits: Tensor, target: Tensor, known: Tensor) -> Tensor:
    """One less the soft IoU. Unlike entropy, it asks for whole windows and no faint ones."""
    belief = logits.sigmoid() * known
    both = (belief * target).sum()
    return 1 - (both + 1) / (belief.sum() + target.sum() - both + 1)


def _error(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    errors = F.binary_cross_entropy_with_logits(logits, target, reduction="none")
    return masked_mean(errors, weight.float())
