"""The photo relit, as an ordinary picture at the working size."""

from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from ...errors import GloamingError
from ...imaging.colour import GAMMA
from ...imaging.filters import blur, fill, smoothstep, spread_within_edges
from ...imaging.noise import drawn, smooth_noise
from ...imaging.pixels import moved
from ...imaging.resize import resize, size_of
from ...looks.look import Look
from ...models import Models
from ...networks.chen import ChenTranslator
from ...networks.distance import DistanceProbe
from ...networks.foreground import ForegroundTranslator
from ...networks.segmenter import SceneClass
from ...runtime.graphs import meanwhile, replayed
from ..background import mirrored_sky, translate_background
from ..chen import translate_branch
from ..segment import Scene
from ..water import water_in
from .floodlight import floodlit
from .lighting import conditions_of, light_fields, relight
from .lit_rooms import with_lit_rooms
from .shore import with_shore_light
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
    noise = drawn(smooth_noise, seed, _LAMPS, models.device, size_of(scene.features), 8)
    sky = translate_background(scene, look, models, seed=seed) if sky is None else sky
    light = torch.cat([conditions_of(look), torch.tensor([[look.exposure * gain]])], 1)
    light, sky = moved(light, models.device), mirrored_sky(scene, sky)
    return _relit(scene, surfaces, light, noise, sky, lamps, network, models.distance)


@replayed
def _relit(
    scene: Scene,
    surfaces: Surfaces,
    light: Tensor,
    noise: Tensor,
    sky: Tensor,
    lamps: float,
    network: ForegroundTranslator,
    probe: DistanceProbe,
) -> Tensor:
    conditions, exposure = light[:, :-1], light[:, -1]
    with meanwhile(lambda: water_in(scene), light) as water:
        fields = _past_windows(light_fields(network, surfaces, conditions, noise), scene)
        farness = resize(probe.farness(scene.features), size_of(fields))
        fields = without_stains(fields, surfaces, farness)
        fields, boost = floodlit(fields, scene, farness, conditions[:, :3], lamps)
        relit = relight(surfaces, fields, conditions, exposure * boost, sky, lamps)
        relit = with_lit_rooms(relit, scene)
    return with_shore_light(relit, scene, water, 1 - conditions[0, 0])


def without_stains(fields: Tensor, surfaces: Surfaces, farness: Tensor) -> Tensor:
    """A plain wall shows every ripple in the light, and close up they are as large as stains."""
    guide, windows, sky = (
        resize(part, size_of(fields)) for part in (surfaces.albedo, surfaces.windows, surfaces.sky)
    )
    fields = blur(spread_within_edges(fields, guide, reach=8, edge=0.04), 0.6)
    wall = (1.02 - smoothstep(windows, 0.1, 0.5)) * (1.01 - sky)
    wide = spread_within_edges(torch.cat([fields * wall, wall], 1), blur(guide, 1), 32, edge=0.12)
    # Only between windows: on a monument or in a street, pools are what tells that it is night.
    facade = smoothstep(blur(windows, 9), 0.03, 0.1) * smoothstep(windows, 0.7, 0.3)
    share = 0.75 * facade * smoothstep(farness, 0.6, 0.2)
    return fields.lerp(wide[:, :-1] / wide[:, -1:], share)


def _past_windows(fields: Tensor, scene: Scene) -> Tensor:
    """The network dims a wall to set off its windows, which leaves a dark ring round each."""
    windows, built = (
        resize(part, size_of(fields)) for part in (scene.windows, scene.share(SceneClass.BUILDING))
    )
    ring = smoothstep(blur(windows, 3), 0.01, 0.1)
    beyond = fill(fields, (1.02 - ring) * (built + 0.02) / 1.05)
    return fields.lerp(beyond, ring * built * smoothstep(windows, 0.5, 0.05))
