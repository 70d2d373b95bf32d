"""The recipe of Chen et al.'s translator: one branch, between day and one time of dusk."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import torch
from torch import Tensor, nn
from tqdm import tqdm

from ..errors import GloamingError, require_choice, require_range
from ..files.photo import CPU
from ..files.reading import read_photo
from ..imaging.colour import from_ycbcr, to_ycbcr
from ..imaging.pixels import shrink
from ..imaging.resize import resize
from ..networks.chen import STYLE_LENGTH, ChenTranslator, Discriminator
from ..options import BRANCHES, CHEN
from .chen_losses import GEOMETRY_WEIGHT, WEIGHTS, least_squares, run_both_ways
from .data import crop_together
from .loop import Losses, Recipe

HALVING_STEPS = 100_000
_LEAST_SHARE = 0.02  # A photo with less of the branch's region is all black to it.


@dataclass(frozen=True)
class ChenSetup:
    branch: str
    time: str = "golden"
    width: int = 64
    size: int = 256
    rate: float = 1e-4
    gradient_weight: float | None = None
    kl_weight: float | None = None

    def __post_init__(self) -> None:
        require_choice("The network of --translator chen", self.branch, BRANCHES)
        require_range("--width", self.width, 1, 256)
        require_range("--size", self.size, 64, 2048)
        require_range("--rate", self.rate, 1e-8, 1)
        for name in ("gradient", "kl"):
            require_range(f"--{name}-weight", self.weights[name], 0, 1000)
        if self.size % 4:
            raise GloamingError(f"--size must be a multiple of 4, not {self.size}.")

    @property
    def weights(self) -> dict[str, float]:
        usual = GEOMETRY_WEIGHT if self.branch == "foreground" else 0.0
        geometry = {"gradient": self.gradient_weight, "kl": self.kl_weight}
        return WEIGHTS | {name: usual if own is None else own for name, own in geometry.items()}


class ChenRecipe(Recipe):
    most_gradient = math.inf

    def __init__(
        self,
        setup: ChenSetup,
        days: Sequence[Path],
        dusks: Sequence[Path],
        sky_of: Callable[[Path], Tensor],
        device: torch.device,
    ) -> None:
        self.name, self.setup, self.device = setup.branch, setup, device
        self.network = ChenTranslator(setup.width, 4 * setup.width)
        self.critics = [Discriminator(setup.width) for _ in range(2)]  # Of day, then of dusk.
        self.helpers = nn.ModuleList(self.critics)
        _initialise(self.network, nn.init.kaiming_normal_)
        _initialise(self.helpers, lambda weight: nn.init.normal_(weight, std=0.02))
        self.optimisers = [
            torch.optim.Adam(
                part.to(device).parameters(), setup.rate, (0.5, 0.999), 1e-8, 1e-4, fused=True
            )
            for part in (self.helpers, self.network)
        ]
        self.photos = [self._masked(photos, sky_of) for photos in (days, dusks)]

    @property
    def kind(self) -> str:
        return CHEN

    def rate(self, step: int, steps: int) -> float:
        return 0.5 ** (step // HALVING_STEPS)

    def _masked(self, photos: Sequence[Path], sky_of: Callable[[Path], Tensor]) -> list[Tensor]:
        """Each photo, black outside the branch's region, and a little larger than a crop."""
        masked = []
        for photo in tqdm(photos, "photos"):
            pixels = read_photo(photo).pixels
            scale = self.setup.size * 286 / 256 / min(pixels.shape[:2])
            size = (round(pixels.shape[0] * scale), round(pixels.shape[1] * scale))
            sky = resize(sky_of(photo), size)
            region = sky if self.name == "background" else 1 - sky
            if region.mean() > _LEAST_SHARE:
                masked.append((shrink(pixels, size, CPU) * region * 255).round().byte())
        if not masked:
            raise GloamingError(f"No photo beside {photos[0]} shows any {self.name}.")
        return masked

    def _crop(self, photos: Sequence[Tensor]) -> Tensor:
        """A flat crop has no variance to normalise by, and its gradient overflows."""
        for _ in range(1000):
            (crop,) = crop_together([random.choice(photos)], self.setup.size)
            if crop.std((2, 3)).max() > 2:
                return crop.flip(3) if random.random() < 0.5 else crop
        raise GloamingError(f"The photos' {self.name}s are all flat, with nothing to learn from.")

    def _draw(self, count: int) -> tuple[list[Tensor], list[Tensor]]:
        batches = (torch.cat([self._crop(photos) for _ in range(count)]) for photos in self.photos)
        pictures = [to_ycbcr(batch.to(self.device) / 255) for batch in batches]
        return pictures, list(torch.randn(2, count, STYLE_LENGTH).to(self.device))

    def losses(self, batch: int) -> Iterator[Losses]:
        pictures, codes = self._draw(batch)
        passes = run_both_ways(cast(ChenTranslator, self.network), pictures, codes)
        # Each domain's critic judges what the other domain was turned into.
        fakes = [torch.cat([way.translated, way.sampled]) for way in reversed(passes)]
        judged = list(zip(self.critics, pictures, fakes, strict=True))
        # The terms of the two styles are summed, which is twice their mean.
        yield {
            "fake": 2 * _total([least_squares(critic(f.detach()), 0) for critic, _, f in judged]),
            "real": 2 * _total([least_squares(critic(real), 1) for critic, real, _ in judged]),
        }
        errors = {name: _total([way.errors[name] for way in passes]) for name in passes[0].errors}
        errors["adversarial"] = 2 * _total([least_squares(critic(f), 1) for critic, _, f in judged])
        yield {name: weight * errors[name] for name, weight in self.setup.weights.items() if weight}

    def samples(self, network: nn.Module) -> list[Tensor]:
        pictures, codes = self._draw(8)
        passes = run_both_ways(cast(ChenTranslator, network), pictures, codes)
        rows = [
            row for both in zip(pictures, passes, strict=True) for row in (both[0], *both[1][:3])
        ]
        return list(map(from_ycbcr, rows))


def _total(losses: list[Tensor]) -> Tensor:
    return torch.stack(losses).sum()


def _initialise(network: nn.Module, draw: Callable[[Tensor], Tensor]) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear) and layer.bias is not None:
            draw(layer.weight)
            nn.init.zeros_(layer.bias)
