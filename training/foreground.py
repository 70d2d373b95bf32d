"""The foreground translator's recipe: unpaired and adversarial, within the model of light."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from tqdm import tqdm

from ..errors import GloamingError
from ..imaging.colour import luminance
from ..imaging.filters import blur, dilate, weighted_mean
from ..imaging.noise import smooth_noise
from ..imaging.resize import resize, size_of
from ..looks.look import Look
from ..looks.presets import preset
from ..looks.reference import band_means, read_look
from ..models import Models
from ..networks.backbone import PATCH, WIDTH
from ..networks.foreground import ForegroundTranslator
from ..networks.segmenter import CELL, SceneClass
from ..stages.foreground.lighting import conditions_of, light_fields, relight
from ..stages.foreground.shadows import lift_at, without_shadows
from ..stages.foreground.surfaces import Surfaces, surfaces_of
from ..stages.picture import Picture
from ..stages.segment import Scene, decode_scene
from ..stages.windows.lights import light_windows
from ..stages.windows.panes import find_panes
from .critic import CRITIC_BLOCKS, Critic
from .data import collate, crop_together, jitter, masked_mean
from .features import FeatureCache
from .loop import Losses, Recipe

CROP_TOKENS = 15
NEIGHBOURS = 40


@dataclass(frozen=True)
class _Day:
    layers: list[Tensor]  # Its surfaces, then its windows' light.
    subject: Tensor


@dataclass(frozen=True)
class _Dusk:
    layers: list[Tensor]  # A placeholder for the token grid, the picture and its sky.
    subject: Tensor
    look: Look


class ForegroundRecipe(Recipe):
    name = "foreground"

    def __init__(
        self, photos: Mapping[str, Sequence[Path]], cache: FeatureCache, models: Models
    ) -> None:
        self.models = models
        self.network = ForegroundTranslator().to(models.device)
        self.helpers = Critic().to(models.device)
        self.optimisers = [
            torch.optim.Adam(part.parameters(), rate, (0.5, 0.99))
            for part, rate in ((self.network, 4e-4), (self.helpers, 6e-4))
        ]
        self.days: list[_Day] = []
        self.dusks: dict[str, list[_Dusk]] = {}
        listed = [(time, photo) for time, paths in photos.items() for photo in paths]
        with torch.no_grad():
            for time, photo in tqdm(listed, "scenes"):
                self._add(time, *cache.load(photo, CELL))
        if not (self.days and self.dusks):
            raise GloamingError("Training needs photos of buildings by day, and some at dusk.")
        subjects = torch.stack([day.subject for day in self.days])
        self.day_subjects = F.normalize(subjects - subjects.mean(0))
        self.mean_subjects = {
            time: torch.stack([dusk.subject for dusk in dusks]).mean(0)
            for time, dusks in self.dusks.items()
        }

    def _add(self, time: str, pixels: Tensor, features: Tensor) -> None:
        device = self.models.device
        scene = decode_scene(
            pixels.to(device) / 255, features.to(device).float(), self.models.segmenter
        )
        solid = 1 - scene.sky
        if (scene.share(SceneClass.BUILDING) * solid).mean() < 0.08:
            return
        last_block = scene.features[:, -WIDTH:]
        subject = weighted_mean(last_block, resize(solid, size_of(features))).flatten().cpu()
        if time == "day":
            lifted = without_shadows(scene, self.models.shadows, lift_at(torch.ones(3) / 3))
            maps = [*surfaces_of(lifted)[1:], _window_light(scene, self.models)]
            self.days.append(_Day([features, *(m.half().cpu() for m in maps)], subject))
            return
        level = float(weighted_mean(luminance(scene.image), solid))
        if level > 0.09:  # A silhouette shows no light to learn from.
            look = read_look(scene.image, scene.sky, scene.windows, time)
            # At the look's exposure, so that the critic cannot go by darkness alone.
            image = (scene.image * look.exposure / level).clamp(max=1)
            layers = [features[:, :1], image.half().cpu(), scene.sky.half().cpu()]
            self.dusks.setdefault(time, []).append(_Dusk(layers, subject, look))

    def _sample(self) -> list[Tensor]:
        time = random.choice(list(self.dusks))
        dusk = random.choice(self.dusks[time])
        day = random.choice(self.days)
        if random.random() < 0.7:  # A like subject makes the critic judge light, and not subject.
            likeness = self.day_subjects @ (dusk.subject - self.mean_subjects[time])
            day = self.days[random.choice(likeness.argsort()[-NEIGHBOURS:].tolist())]
        *surfaces, windows = _mostly_solid(day.layers, Surfaces._fields.index("sky"))
        _, real, real_sky = _mostly_solid(dusk.layers, 2)
        look = dusk.look
        noise = smooth_noise((CROP_TOKENS, CROP_TOKENS), 5)
        sky = look.sky.mean((1, 2), keepdim=True)[None]
        exposure = torch.tensor([look.exposure])
        windows = windows * look.windows[0]
        return [*surfaces, windows, real, real_sky, conditions_of(look), exposure, sky, noise]

    def _translate(self, network: nn.Module, count: int) -> tuple[Surfaces, list[Tensor]]:
        batch = collate([self._sample() for _ in range(count)], self.models.device)
        *maps, windows, real, real_sky, conditions, exposure, sky, noise = batch
        surfaces = Surfaces(*maps)
        fields = light_fields(cast(ForegroundTranslator, network), surfaces, conditions, noise)
        relit = relight(surfaces, fields, conditions, exposure, sky)
        # The critic sees the windows lit, so that it does not ask the walls to stand in for them.
        fake = 1 - (1 - relit) * (1 - windows).clamp_min(0)
        fake, real = (
            picture.lerp(sky, blur(dilate(matte, 2), 1))
            for picture, matte in ((fake, surfaces.sky), (real, real_sky))
        )
        return surfaces, [fields, fake, real, real_sky, conditions]

    def _seen(self, picture: Tensor) -> Tensor:
        side = CROP_TOKENS * PATCH
        seen: Tensor = self.models.backbone(
            resize(jitter(picture, 0.08), (side, side)), CRITIC_BLOCKS
        )
        return seen

    def losses(self, batch: int) -> Iterator[Losses]:
        surfaces, (fields, fake, real, real_sky, conditions) = self._translate(self.network, batch)
        time = conditions[:, :3]
        fake_solid, real_solid = (
            1 - resize(sky, (CROP_TOKENS, CROP_TOKENS)) for sky in (surfaces.sky, real_sky)
        )
        seen = self._seen(fake)
        tones = band_means(
            resize(luminance(fake), size_of(fields)), 1 - resize(surfaces.sky, size_of(fields))
        )
        tone_error = (tones[..., 0] + 0.03).log() - (conditions[:, 9:] + 0.03).log()
        yield {
            "fool": masked_mean(F.softplus(-self.helpers(seen, time)), fake_solid),
            "tones": 1.0 * (tone_error - tone_error.mean(1, keepdim=True)).abs().mean(),
            "smooth": 5 * _roughness(fields, resize(surfaces.albedo, size_of(fields))),
            "modest": 0.4 * fields.square().mean(),
        }
        with torch.no_grad():
            truth = self._seen(real)
        on_fake, on_real = self.helpers(torch.cat([seen.detach(), truth]), time.repeat(2, 1)).chunk(
            2
        )
        yield {
            "fake": masked_mean(F.softplus(on_fake), fake_solid),
            "real": masked_mean(F.softplus(-on_real), real_solid),
        }

    def samples(self, network: nn.Module) -> list[Tensor]:
        surfaces, (fields, fake, real, *_) = self._translate(network, 8)
        return [surfaces.albedo, fake, real, fields[:, [2, 1, 0]] / 2 + 0.5]


def _window_light(scene: Scene, models: Models) -> Tensor:
    """What the windows stage screens over a scene."""
    picture = Picture(scene.image[0].permute(1, 2, 0), scene.image.device)
    panes = find_panes(picture, scene, models)
    layer = light_windows(
        picture, lambda _, photo: photo * 0, panes, *preset("blue").windows.tolist()
    )
    return picture.render(layer).permute(2, 0, 1)[None]


def _mostly_solid(layers: Sequence[Tensor], sky_index: int) -> list[Tensor]:
    crops = (crop_together(layers, CROP_TOKENS) for _ in range(2))
    return min(crops, key=lambda crop: float(crop[sky_index].mean()))


def _roughness(fields: Tensor, albedo: Tensor) -> Tensor:
    """Light may change quickly only where the photo does."""
    total = fields.new_zeros(())
    for axis in (2, 3):
        flat = 0.25 + (-12 * albedo.diff(dim=axis).abs().mean(1, keepdim=True)).exp()
        total = total + (fields.diff(dim=axis).abs() * flat).mean()
    return total
