"""The photo relit, as an ordinary picture at the working size."""

from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from ...errors import GloamingError
from ...imaging.colour import GAMMA
from ...imaging.noise import drawn, smooth_noise
from ...imaging.pixels import moved
from ...imaging.resize import resize, size_of
from ...looks.look import Look
from ...models import Models
from ...networks.chen import ChenTranslator
from ...networks.distance import DistanceProbe
from ...networks.foreground import ForegroundTranslator
from ...runtime.graphs import meanwhile, replayed
from ..background import mirrored_sky, translate_background
from ..chen import translate_branch
from ..segment import Scene
from ..water import water_in
from .floodlight import floodlit
from .lighting import conditions_of, light_fields, relight
from .lit_rooms import with_lit_rooms
from .pool import with_pool_light
from .shadows import lift_at, without_shadows
from .shore import with_shore_light
from .stains import past_windows, without_stains
from .surfaces import Surfaces, surfaces_of

_LAMPS = 3  # The purpose of the seed.
# Each scene's last shadow lift, and its surfaces under it.
_surfaces: WeakKeyDictionary[Scene, tuple[float, Surfaces]] = WeakKeyDictionary()


def translate_foreground(
    scene: Scene,
    look: Look,
    models: Models,
    seed: int = 0,
    lamps: float = 1.0,
    exposure: float = 0.0,
    sky: Tensor | None = None,
    shadow_lift: float = 1.0,
) -> Tensor:
    """`lamps` scales floodlights and street light, and `exposure` is in stops.

    Water and glass mirror `sky`, or else the one that this look and seed give by default.
    """
    network, gain = models.foreground, 2 ** (exposure / GAMMA)
    if isinstance(network, ChenTranslator):
        if (lamps, shadow_lift) != (1, 1):
            raise GloamingError(
                "Chen et al.'s foreground has no control of lamps or shadow lift. Leave both at 1."
            )
        return (translate_branch(scene, look, "foreground", models, seed) * gain).clamp_(max=1)
    lift = shadow_lift * lift_at(look.time)
    known_lift, surfaces = _surfaces.get(scene, (None, None))
    if surfaces is None or known_lift != lift:
        surfaces = surfaces_of(without_shadows(scene, models.shadows, lift))
        _surfaces[scene] = lift, surfaces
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
        fields = past_windows(light_fields(network, surfaces, conditions, noise), scene)
        farness = resize(probe.farness(scene.features), size_of(fields))
        fields = without_stains(fields, surfaces, farness)
        fields, boost, garden = floodlit(fields, scene, farness, conditions[:, :3], lamps)
        relit = relight(surfaces, fields, conditions, exposure * boost, sky, lamps)
        relit = with_pool_light(with_lit_rooms(relit, scene), scene, garden)
    return with_shore_light(relit, scene, water, 1 - conditions[0, 0])
