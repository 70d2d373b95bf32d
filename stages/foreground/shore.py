"""The shore's new light, in the water below it."""

from torch import Tensor

from ...imaging.colour import luminance
from ...imaging.filters import blur, smoothstep, spread_within_edges
from ...imaging.resize import halved, resize, size_of
from ...runtime.graphs import might
from ..segment import Scene
from ..water import Water, mirrored, streaks, water_in


def with_shore_light(relit: Tensor, scene: Scene, dusk: Tensor) -> Tensor:
    """`dusk` is 0 while the sun is up and no lamp is lit, and 1 after it has set."""
    water = water_in(scene)
    if might(water.clear > 0):
        relit = (relit * _as_originals(relit, scene, water)).clamp_(max=1)
    if might(water.rippled > 0):
        lamps = (dusk * _lamp_streaks(relit, scene, water)).clamp_(max=0.85)
        # They stand where the sky would have shown, and with it they would turn white.
        relit = relit * (1 - lamps.amax(1, keepdim=True)) + lamps
    return relit


def _as_originals(relit: Tensor, scene: Scene, water: Water) -> Tensor:
    """The gain that lights a wall in still water as the wall itself is lit."""
    after, before = (blur(halved(image) + 0.03, 1.5) for image in (relit, scene.image))
    gain = (after / before).log_()
    change = (mirrored(gain, water) - gain).clamp_(-0.7, 0.7)
    change *= water.clear * mirrored(halved(1 - scene.sky), water)
    change = resize(change, size_of(relit))
    return spread_within_edges(change, scene.image, reach=16, edge=0.15).exp_()


def _lamp_streaks(relit: Tensor, scene: Scene, water: Water) -> Tensor:
    small, land = halved(relit), halved(1 - scene.sky) * (1 - water.rippled)
    warm = smoothstep(small[:, :1] - small[:, 2:], 0.08, 0.4)
    lamplit = small * (warm * smoothstep(luminance(small), 0.2, 0.6) * land)
    # Each ripple catches the light as it caught the day's.
    light = luminance(scene.image) + 0.05
    ripples = (light / blur(light, 4)).clamp_(0.5, 1.6).square_()
    return resize(1.2 * streaks(lamplit, water, 8), size_of(relit)) * ripples
