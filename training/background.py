"""The background translator's recipe.

Half of each batch redraws a real sky from a blurred grey copy, which teaches how clouds are lit
and edged. The other half paints from a random pattern and must match the real sky's patches.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from tqdm import tqdm

from ..errors import GloamingError
from ..files.labels import label_of, read_label
from ..files.photo import CPU
from ..files.reading import read_photo
from ..imaging.clouds import cloud_pattern, random_weather
from ..imaging.filters import blur, erode
from ..imaging.pixels import shrink
from ..imaging.resize import fit_area, resize, size_of
from ..looks import sky as skies
from ..looks.look import time_weights
from ..models import Models
from ..networks.background import BackgroundTranslator, altitude_of
from ..networks.refiners import sure_sky
from ..stages.picture import Picture
from ..stages.segment import rough_scene
from .data import collate, masked_mean
from .loop import Losses, Recipe

CANVAS = (192, 384)
CROP = (96, 160)


class BackgroundRecipe(Recipe):
    name = "background"

    def __init__(self, photos: Mapping[str, Sequence[Path]], models: Models) -> None:
        self.device = models.device
        self.network = BackgroundTranslator().to(self.device)
        self.optimisers = [torch.optim.Adam(self.network.parameters(), 1.5e-3, (0.9, 0.99))]
        listed = [(time, photo) for time, paths in photos.items() for photo in paths]
        found = (_open_sky(photo, time, models) for time, photo in tqdm(listed, "skies"))
        self.skies = [sky for sky in found if sky]
        if not self.skies:
            raise GloamingError("None of the golden, blue or night photos shows much open sky.")
        # Cloudless skies have little to teach.
        self.interests = [float(style[0, :3].norm().clamp(max=0.2)) ** 2 for _, style in self.skies]

    def _sample(self, painted: bool, size: tuple[int, int]) -> list[Tensor]:
        layers, style = random.choices(self.skies, self.interests)[0]
        clouds, gradient, seen = layers.float().split(3, 1)
        if painted:
            pattern = cloud_pattern(CANVAS, random_weather(float(style[0, 3])))
        else:
            pattern = blur(skies.pattern_of(clouds, style[:, :3]), random.uniform(1, 3))
        whole = [pattern, gradient, altitude_of(clouds), clouds, seen]
        top, left = (random.randint(0, a - b) for a, b in zip(CANVAS, size, strict=True))
        crops = [layer[..., top : top + size[0], left : left + size[1]] for layer in whole]
        mirror = random.random() < 0.5
        return [*(crop.flip(3) if mirror else crop for crop in crops), style]

    def _paint(
        self, network: nn.Module, count: int, size: tuple[int, int]
    ) -> tuple[Tensor, list[Tensor]]:
        batch = collate([self._sample(n % 2 == 0, size) for n in range(count)], self.device)
        return network(*batch[:3], batch[-1]), batch

    def losses(self, batch: int) -> Iterator[Losses]:
        fake, (pattern, *_, real, seen, style) = self._paint(self.network, max(2, batch), CROP)
        contrast = style[:, :3].norm(dim=1)[:, None, None, None] + 0.03
        fake, real = fake / contrast, real / contrast
        asked = pattern * style[:, :3, None, None] / contrast
        yield {
            "redraw": 2 * masked_mean((fake - real)[1::2].abs(), seen[1::2]),
            "texture": 3 * patch_distance(fake, real, seen),
            "layout": F.avg_pool2d((fake - asked)[::2], 16).square().mean(),
        }

    def samples(self, network: nn.Module) -> list[Tensor]:
        fake, (pattern, gradient, _, real, *_) = self._paint(network, 6, CANVAS)
        return [skies.from_log(gradient + real), pattern / 5 + 0.5, skies.from_log(gradient + fake)]


def _open_sky(photo: Path, time: str, models: Models) -> tuple[Tensor, Tensor] | None:
    """A photo's clouds, gradient and visibility, stacked, and their style; if it has enough sky."""
    pixels = read_photo(photo).pixels
    image = shrink(pixels, fit_area(pixels.shape[:2], 250_000), CPU)
    if label := label_of(photo):
        matte = read_label(label, size_of(image))[:, :1] / 254
    else:
        matte = resize(
            rough_scene(Picture(pixels, models.device), models).sky.cpu(), size_of(image)
        )
    both = torch.cat([image, sure_sky(matte, 5)], 1)
    sky, seen = resize(skies.above_horizon(both, skies.horizon_of(matte)), CANVAS).split(3, 1)
    if matte.mean() < 0.25 or seen.mean() < 0.5:
        return None
    clouds = skies.clouds_of(sky, seen)
    colour = skies.cloud_colour_of(clouds, seen)
    grain = skies.grain_of(skies.pattern_of(clouds, colour), seen)
    if grain > 0.5:  # Twigs or stars, which the mask took for sky.
        return None
    gradient = skies.gradient_of(skies.colour_grid(sky, seen), CANVAS)
    style = torch.cat([colour, grain, time_weights(time)[None]], 1)
    return torch.cat([clouds, gradient, seen], 1).half(), style


def patch_distance(fake: Tensor, real: Tensor, seen: Tensor) -> Tensor:
    """The sliced Wasserstein distance between two pictures' 5x5 patches, at three scales."""
    total = fake.new_zeros(())
    for _ in range(3):
        # Mostly grey directions, without their mean, so that they see shape and not level.
        grey = torch.randn(24, 1, 5, 5, device=fake.device)
        directions = grey + 0.4 * torch.randn(24, 3, 5, 5, device=fake.device)
        directions = (directions - directions.mean((2, 3), keepdim=True)) / 5
        whole = erode(seen, 2)[..., 2:-2:3, 2:-2:3]
        ours, theirs = (
            (F.conv2d(picture, directions, stride=3) * whole).flatten(2).sort().values
            for picture in (fake, real)
        )
        total = total + (ours - theirs).abs().mean()
        fake, real, seen = (F.avg_pool2d(layer, 2) for layer in (fake, real, seen))
    return total
