"""A trained segmenter's second recipe: the backbone adapts too, on crops of every scale."""

import math
import random
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..files.labels import UNKNOWN, read_label
from ..files.photo import CPU
from ..files.reading import read_photo
from ..imaging.colour import luminance
from ..imaging.pixels import limited, to_image, to_pixels
from ..imaging.resize import resize, size_of
from ..models import Models
from ..networks.adapter import Adapter
from ..networks.backbone import PATCH
from ..networks.segmenter import CELL, Segmenter
from ..stages.picture import TOKENS
from .data import jitter, masked_mean
from .loop import Losses, Recipe
from .segmenter import entropy, interest_of, label_losses
from .silhouettes import log_uniform

CROP_TOKENS = 24
FINE_BLOCKS = 6


class AdapterRecipe(Recipe):
    name = "segmenter"

    def __init__(self, photos: Sequence[Path], models: Models) -> None:
        self.backbone, self.device = models.backbone, models.device
        adapter, self.teacher = Adapter(FINE_BLOCKS), Segmenter()
        self.network = Segmenter(adapter)
        for network in (self.network, self.teacher):
            network.load_state_dict(models.read("segmenter"), strict=False)
            network.to(self.device)
        self.helpers = self.teacher.eval().requires_grad_(False)
        for module in self.network.modules():
            if isinstance(module, nn.BatchNorm2d):  # A CPU's batches are too small to measure.
                module.eval()
        with torch.device("meta"):
            self.skeleton = adapter.backbone()
        self.optimisers = [torch.optim.AdamW(self.network.parameters(), 6e-4, weight_decay=0.05)]
        with ThreadPoolExecutor() as pool:
            self.examples, self.interests = zip(*pool.map(self._example, photos), strict=True)

    def rate(self, step: int, steps: int) -> float:
        return min((step + 1) / 60, 1.0, 1.25 * (1 - step / steps))

    def _example(self, photo: Path) -> tuple[Tensor, float]:
        pixels = to_pixels(to_image(limited(read_photo(photo).pixels, 800), CPU), torch.uint8)
        image = pixels.permute(2, 0, 1)[None]
        label = read_label(photo.with_suffix(".png"), size_of(image))
        return torch.cat([image, label], 1).to(self.device), interest_of(image, label)

    def _batch(self, count: int) -> tuple[Tensor, Tensor]:
        drawn = random.choices(self.examples, self.interests, k=count)
        views = torch.tensor([random_view(*size_of(example)) for example in drawn]).to(self.device)
        side = CROP_TOKENS * CELL
        grids = F.affine_grid(views, [count, 1, side, side], align_corners=False).split(1)
        image, label = (
            torch.cat(
                [
                    F.grid_sample(example[:, part].float(), grid, mode, "reflection", False)
                    for example, grid in zip(drawn, grids, strict=True)
                ]
            )
            for part, mode in ((slice(3), "bicubic"), (slice(3, 6), "nearest"))
        )
        image = jitter(image / 255, 0.15)
        saturation = 1 + 0.25 * torch.randn_like(image[:, :1, :1, :1])
        return luminance(image).lerp(image, saturation).clamp(0, 1), label

    def _features(self, network: nn.Module, image: Tensor) -> Tensor:
        weights = cast(Adapter, network.adapter).changed(self.backbone.state_dict())
        features: Tensor = torch.func.functional_call(self.skeleton, weights, _for_backbone(image))
        return features

    def losses(self, batch: int) -> Iterator[Losses]:
        image, label = self._batch(batch)
        taught = slice(-(-batch // 2))  # The teacher costs as much as the pupil.
        with torch.autocast(self.device.type, torch.bfloat16, self.device.type == "cuda"):
            with torch.no_grad():
                published = self.backbone(_for_backbone(image[taught]))
                _, old_windows, old_classes = self.teacher(image[taught], published)
            features = self._features(self.network, image)
            sky, windows, classes = (part.float() for part in self.network(image, features))
        unlabelled = label[taught] == UNKNOWN
        likeness = (features[taught] * published).sum(1).mean() / features.shape[1]
        unlike = F.cross_entropy(classes[taught], old_classes.float().softmax(1), reduction="none")
        yield label_losses(sky, windows, classes, label) | {
            # Most kinds of building have no labels. These keep what was known of them, and keep
            # the features fit for networks that were trained on the published ones.
            "features": 3 * (1 - likeness),
            "kept windows": entropy(
                windows[taught], old_windows.float().sigmoid(), unlabelled[:, 2:]
            ),
            "kept classes": 0.2 * masked_mean(unlike, unlabelled[:, 1, 2::4, 2::4]),
        }

    def samples(self, network: nn.Module) -> list[Tensor]:
        image, _ = self._batch(6)
        sky, windows, classes = network(image, self._features(network, image))
        return [image, sky.sigmoid(), windows.sigmoid(), classes.softmax(1)[:, 1:4]]


def _for_backbone(image: Tensor) -> Tensor:
    return resize(image, (CROP_TOKENS * PATCH, CROP_TOKENS * PATCH))


def random_view(height: int, width: int) -> list[list[float]]:
    """For `affine_grid`: a square crop, stretched, leaning and perhaps mirrored."""
    # Labelled facades are seen from afar, and users' houses from close by.
    tokens = TOKENS * (log_uniform(1.5, 5) if random.random() < 0.2 else log_uniform(0.6, 1.5))
    side, stretch = CROP_TOKENS * math.sqrt(height * width / tokens), log_uniform(0.87, 1.15)
    wide, tall = side * stretch, side / stretch
    lean, slope = (random.gauss(0, 0.12) * (random.random() < 0.35) for _ in range(2))
    across, down = (max(0, 1 - s) * random.uniform(-1, 1) for s in (wide / width, tall / height))
    wide *= random.choice([-1, 1])
    return [
        [wide / width, lean * tall / width, across],
        [slope * wide / height, tall / height, down],
    ]
