"""The refiners' recipes: plain supervision on drawn pictures, whose opacity is known exactly."""

import random
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..networks.refiners import GlassRefiner, MatteRefiner
from .data import collate, masked_mean, mean_step
from .drawn.composites import Swatches, chance, composite
from .drawn.facades import cut_outs, drawn_facade, labelled_facades, real_facade
from .loop import Losses, Recipe
from .traced.crops import TracedHouse


class _RefinerRecipe(Recipe):
    sharpness = 1.0

    def __init__(self, network: nn.Module, photos: Sequence[Path], device: torch.device) -> None:
        self.device = device
        self._begin_with(network)
        self.swatches = Swatches.cut_from(photos)

    def _begin_with(self, network: nn.Module) -> None:
        self.network = network.to(self.device)
        self.optimisers = [torch.optim.AdamW(self.network.parameters(), 4e-3, weight_decay=0.02)]

    @abstractmethod
    def example(self) -> list[Tensor]:
        """The network's inputs, then the true opacity, then where that is known."""

    def losses(self, batch: int) -> Iterator[Losses]:
        *inputs, truth, known = collate([self.example() for _ in range(batch)], self.device)
        logits = self.network(*inputs)
        entropy = F.binary_cross_entropy_with_logits(logits, truth.clamp(0, 1), reduction="none")
        error = (logits.sigmoid() - truth) * known
        yield {
            "entropy": masked_mean(entropy, known),
            "error": 2 * error.abs().mean(),
            "edges": self.sharpness * mean_step(error),
        }

    def samples(self, network: nn.Module) -> list[Tensor]:
        *inputs, truth, _ = collate([self.example() for _ in range(12)], self.device)
        return [*inputs, network(*inputs).sigmoid(), truth]


class MatteRecipe(_RefinerRecipe):
    name = "matte"

    def __init__(self, photos: Sequence[Path], device: torch.device) -> None:
        super().__init__(MatteRefiner(), photos, device)

    def example(self) -> list[Tensor]:
        layers = composite(self.swatches)
        return [*layers, torch.ones_like(layers[-1])]


class GlassRecipe(_RefinerRecipe):
    name = "glass"
    sharpness = 3.0

    def __init__(
        self, photos: Sequence[Path], houses: Sequence[TracedHouse], device: torch.device
    ) -> None:
        super().__init__(GlassRefiner(), photos, device)
        self.facades = labelled_facades(photos)
        self.things = cut_outs(photos)
        self.houses = houses

    def fit_to(self, state: dict[str, Tensor]) -> None:
        self._begin_with(GlassRefiner.sized_for(state))

    def example(self) -> list[Tensor]:
        if self.houses and chance(0.62):
            return random.choice(self.houses).example()
        if self.facades and chance(0.37):
            return real_facade(*random.choice(self.facades))
        return drawn_facade(self.swatches, self.things)
