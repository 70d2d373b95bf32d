"""The matte refiner's recipe: plain supervision on composites, whose matte is known exactly."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..networks.matte import MatteRefiner
from .composites import Swatches, composite
from .data import collate
from .loop import Losses, Recipe


class MatteRecipe(Recipe):
    name = "matte"

    def __init__(self, photos: Sequence[Path], device: torch.device) -> None:
        self.device = device
        self.network = MatteRefiner().to(device)
        self.optimisers = [torch.optim.AdamW(self.network.parameters(), 4e-3, weight_decay=0.02)]
        self.swatches = Swatches.cut_from(photos)

    def _batch(self, count: int) -> list[Tensor]:
        return collate([composite(self.swatches) for _ in range(count)], self.device)

    def losses(self, batch: int) -> Iterator[Losses]:
        *inputs, matte = self._batch(batch)
        logits = self.network(*inputs)
        error = logits.sigmoid() - matte
        yield {
            "entropy": F.binary_cross_entropy_with_logits(logits, matte.clamp(0, 1)),
            "error": 2 * error.abs().mean(),
            "edges": error.diff(dim=2).abs().mean() + error.diff(dim=3).abs().mean(),
        }

    def samples(self, network: nn.Module) -> list[Tensor]:
        image, old_sky, rough, foliage, matte = self._batch(12)
        return [image, rough, network(image, old_sky, rough, foliage).sigmoid(), matte]
