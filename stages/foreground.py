"""Stage 2: the photo relit, as an ordinary picture at the working size."""

from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from ..errors import GloamingError
from ..imaging.colour import GAMMA
from ..imaging.filters import blur, dilate, smoothstep, spread_within_edges, weighted_mean
from ..imaging.noise import seeded, smooth_noise
from ..imaging.resize import resize, size_of
from ..looks.look import Look
from ..models import Models
from ..networks.chen import ChenTranslator
from ..networks.foreground import GLOW
from ..networks.segmenter import SceneClass
from .background import mirrored_sky, translate_background
from .chen import translate_branch
from .lighting import conditions_of, light_fields, relight
from .segment import Scene
from .surfaces import Surfaces, surfaces_of

_LAMPS = 3  # The purpose of the seed.
_surfaces: WeakKeyDictionary[Scene, Surfaces] = WeakKeyDictionary()  # The same for every look.


def translate_foreground(
    scene: Scene,
    look: Look,
    models: Models,
    seed: int = 0,
    lamps: float = 1.0,
    exposure: float = 0.0,
    sky: Tensor | None = None,
) -> Tensor:
    """`lamps` scales floodlights and street light, and `exposure` is in stops.

    Water and glass mirror `sky`, or else the one that this look and seed give by default.
    """
    network, gain = models.foreground, 2 ** (exposure / GAMMA)
    if isinstance(network, ChenTranslator):
        if lamps != 1:
            raise GloamingError("Chen et al.'s foreground has no control of lamps. Leave it at 1.")
        return (translate_branch(scene, look, "foreground", models, seed) * gain).clamp_(max=1)
    surfaces = _surfaces[scene] = _surfaces.get(scene) or surfaces_of(scene)
    conditions = conditions_of(look).to(models.device)
    noise = smooth_noise(size_of(scene.features), 8, seeded(seed, _LAMPS)).to(models.device)
    fields = light_fields(network, surfaces, conditions, noise)
    # A plain wall shows every ripple in the light, so there the pools are spread wide.
    guide = resize(surfaces.albedo, size_of(fields))
    fields = blur(spread_within_edges(fields, guide, reach=8, edge=0.04), 0.6)
    fields, boost = _floodlit(
        fields, scene, models, float(0.3 * look.time[1] + look.time[2]) * min(lamps, 1)
    )
    level = look.exposure * gain * boost
    sky = translate_background(scene, look, models, seed=seed) if sky is None else sky
    return relight(surfaces, fields, conditions, level, mirrored_sky(scene, sky), lamps)


def _floodlit(fields: Tensor, scene: Scene, models: Models, amount: float) -> tuple[Tensor, Tensor]:
    """The fields with no building left dark, and a gain in exposure for one with no windows.

    The network learned from crops, where it could not tell the subject from its surroundings.
    """
    built = resize(scene.share(SceneClass.BUILDING) * (1 - scene.sky), size_of(fields))
    glazing = weighted_mean(resize(scene.windows, size_of(fields)), built)
    town = weighted_mean(resize(models.distance.farness(scene.features), size_of(fields)), built)
    subject = amount * smoothstep(town, 0.6, 0.2)
    monument = subject * smoothstep(glazing, 0.1, 0.03)
    glow = fields[:, GLOW : GLOW + 1]
    around, weight = blur(torch.cat([glow * built, built], 1), 6).chunk(2, 1)
    lacking = (weighted_mean(glow, built) - around / (weight + 1e-3)).clamp_min(0)
    near = smoothstep(
        dilate(built, 1) * resize(scene.share(SceneClass.BUILDING), size_of(fields)), 0.1, 0.7
    )
    glow += near * ((0.5 * subject + 0.5 * monument) * lacking + 0.33 * monument)
    return fields, 1 + 0.3 * monument * smoothstep(
        built.mean() / (1.001 - scene.sky.mean()), 0.1, 0.6
    )
