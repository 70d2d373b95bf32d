"""The shadow lifter's recipe: each scene under a hard sun, and under the same sun made soft."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import load_file, save
from torch import Tensor, nn
from tqdm import tqdm

from ..files.atomic import replacing
from ..files.photo import CPU
from ..imaging.colour import GAMMA, luminance, rgb
from ..imaging.filters import blur, smoothstep
from ..imaging.noise import smooth_noise
from ..imaging.pixels import shrink, to_pixels
from ..imaging.resize import size_of
from ..networks.segmenter import CELL
from ..networks.shadows import TOE, ShadowLifter
from .cluster import Cluster
from .data import collate, crop_together, masked_mean, mean_step
from .drawn.composites import chance
from .drawn.shade import is_overcast, shaded_photo
from .drawn.silhouettes import log_uniform
from .features import FeatureCache
from .loop import Losses, Recipe, seed_everything
from .traced.sunshine import overcast_house

CROP_TOKENS = 12


def write_sunny(folder: Path, photos: Sequence[Path], houses: int, cluster: Cluster) -> list[Path]:
    """That many traced `houses`, and each overcast photo twice, with their layers beside them."""
    sources = [None] * houses + 2 * list(filter(is_overcast, photos))
    sunny = [folder / f"{'real' if s else 'house'}-{n:04}.jpg" for n, s in enumerate(sources)]
    mine = range(cluster.rank, len(sunny), cluster.size)
    for number in tqdm(mine, "sunshine", disable=cluster.rank > 0):
        if not sunny[number].exists():
            seed_everything(number)
            source, rng = sources[number], np.random.default_rng(number)
            layers = shaded_photo(source) if source else overcast_house(photos, rng)
            if chance(0.12):  # A dull day, with nothing to lift.
                layers[:, 3:5] = 0.6
            with replacing(sunny[number].with_suffix(".layers")) as partial:
                partial.write_bytes(save({"layers": to_pixels(layers, torch.uint8).contiguous()}))
            # The backbone sees it once, so under just one of the suns that it is trained with.
            with replacing(sunny[number]) as partial:
                picture = to_pixels(in_sunshine(layers)[0], torch.uint8)
                Image.fromarray(picture.numpy()).save(partial, "JPEG", quality=92)
    cluster.wait()
    return sunny


def in_sunshine(layers: Tensor) -> tuple[Tensor, Tensor]:
    """The picture under its hard sun and its soft one, as one camera and editor would give them."""
    picture, suns = layers[:, :3], layers[:, 3:5].transpose(0, 1)
    # Shade is blue, or teal once it is graded, but warm beside a sunlit wall.
    blueness = random.uniform(0.5, 1.3) if chance(0.15) else random.uniform(-0.1, 0.6)
    blueness_there = blueness + 0.08 * smooth_noise(size_of(picture), 3)
    sky = (blueness_there * rgb((-1.1, random.uniform(0, 0.35), 0.7), picture)).exp()
    sun = log_uniform(1.8, 14) * (random.uniform(0, 0.2) * rgb((1, 0, -1.3), picture)).exp()
    usual = (sky + 0.7 * sun).mean((2, 3), keepdim=True)
    balance = usual.lerp(luminance(usual), random.uniform(0, 0.5))
    light = picture**GAMMA * (sky + suns * sun) * log_uniform(0.6, 2.4) / balance
    pair = (light / (1 + light**4) ** 0.25) ** (log_uniform(0.8, 1.25) / GAMMA)
    # An S-curve makes shadows both deeper and more colourful than the wall in sun.
    pair = pair.lerp(smoothstep(pair, 0, 1), random.uniform(0, 0.7))
    pair = luminance(pair).lerp(pair, random.uniform(0.7, 1.35))
    if chance(0.5):
        pair = pair.lerp(blur(pair, random.uniform(0.6, 1.2)), random.uniform(-0.6, 1))
    black = random.gauss(0.01, 0.025)
    pair = (pair - black) / (1 - black) + torch.randn_like(picture) * log_uniform(0.001, 0.008)
    hard, soft = pair.clamp(0, 1).split(1)
    return hard, soft


class ShadowRecipe(Recipe):
    name = "shadows"

    def __init__(self, sunny: Sequence[Path], cache: FeatureCache, device: torch.device) -> None:
        self.device = device
        self.network = ShadowLifter().to(device)
        self.optimisers = [torch.optim.AdamW(self.network.parameters(), 3e-3, weight_decay=0.05)]
        self.examples = []
        for photo in sunny:
            image, features = cache.load(photo, CELL)
            layers = shrink(load_file(photo.with_suffix(".layers"))["layers"], size_of(image), CPU)
            self.examples.append((features, layers.mul_(255).round_().byte()))

    def _example(self) -> list[Tensor]:
        while True:
            features, layers = crop_together(random.choice(self.examples), CROP_TOKENS)
            layers /= 255
            hard, soft, known = layers[:, 3:].split(1, 1)
            shade = (1 - hard / soft.clamp_min(0.01)).clamp_(0, 1) * (soft - hard > 0.02)
            # Most crops have no shadow's edge to learn from.
            if chance(0.12 + 6 * float(shade.var())):
                break
        return [features, *in_sunshine(layers), shade, known]

    def _batch(self, count: int) -> list[Tensor]:
        return collate([self._example() for _ in range(count)], self.device)

    def losses(self, batch: int) -> Iterator[Losses]:
        features, hard, soft, shade, known = self._batch(batch)
        logits, depth = self.network(hard, features)
        wanted = ((soft + TOE) / (hard + TOE)).log()
        entropy = F.binary_cross_entropy_with_logits(logits, shade, reduction="none")
        near_edges = known * (0.6 + 2 * smoothstep(blur((shade - blur(shade, 3)).abs(), 2), 0, 0.2))
        # How far a whole wall is lifted matters less than that no edge is left, or made.
        error = (logits.sigmoid() * depth - wanted) * known
        # Asked for the gain alone, it learns that most pixels need none, and stops there.
        yield {
            "shade": masked_mean(entropy, near_edges),
            "depth": masked_mean((depth - wanted).abs(), known * shade**4),
            "edges": 2 * torch.stack([mean_step(F.avg_pool2d(error, n)) for n in (2, 4, 12)]).sum(),
        }

    def samples(self, network: nn.Module) -> list[Tensor]:
        features, hard, soft, *_ = self._batch(8)
        logits, depth = network(hard, features)
        lifted = (hard + TOE) * (logits.sigmoid() * depth).exp() - TOE
        return [hard, logits.sigmoid(), lifted, soft]
