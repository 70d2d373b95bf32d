"""The shore's new light, in the water below it."""

from torch import Tensor

from ...imaging.colour import luminance
from ...imaging.filters import blur, blurring, smoothstep, spread_within_edges
from ...imaging.resize import halved, resize, resizing, size_of
from ...runtime.gpu.fusion import fused
from ...runtime.graphs import might
from ..segment import Scene
from ..water import Water, mirrored, streaks


def with_shore_light(relit: Tensor, scene: Scene, water: Water, dusk: Tensor) -> Tensor:
    """`dusk` is 0 while the sun is up and no lamp is lit, and 1 after it has set."""
    if might(water.clear > 0):
        relit = (relit * _as_originals(relit, scene, water)).clamp_(max=1)
    if might(water.rippled > 0):
        light = luminance(scene.image) + 0.05
        lamps = resizing(_lamp_streaks(relit, scene, water), size_of(relit))
        relit = _with_streaks(relit, lamps, light, blurring(light, 4), dusk)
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
    return streaks(_lamplit(halved(relit), halved(scene.sky), water.rippled), water, 8)


@fused
def _lamplit(relit: Tensor, sky: Tensor, wet: Tensor) -> Tensor:
    warm = smoothstep(relit[:, :1] - relit[:, 2:], 0.08, 0.4)
    return relit * (warm * smoothstep(luminance(relit), 0.2, 0.6) * (1 - sky) * (1 - wet))


@fused
def _with_streaks(
    relit: Tensor, lamps: Tensor, light: Tensor, around: Tensor, dusk: Tensor
) -> Tensor:
    # Each ripple catches the light as it caught the day's.
    ripples = (light / around).clamp_(0.5, 1.6).square_()
    lamps = (1.2 * dusk * lamps * ripples).clamp_(max=0.85)
    # They stand where the sky would have shown, and with it they would turn white.
    return relit * (1 - lamps.amax(1, keepdim=True)) + lamps
