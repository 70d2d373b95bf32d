"""A swimming pool's own lamps, which light it from within."""

from torch import Tensor

from ...imaging.colour import rgb
from ...imaging.filters import blur, smoothstep, weighted_mean
from ...networks.segmenter import SceneClass
from ...runtime.gpu.fusion import fused
from ...runtime.graphs import might
from ..segment import Scene
from ..water import to_its_edge, turquoise


def with_pool_light(relit: Tensor, scene: Scene, amount: Tensor) -> Tensor:
    """`amount` is 0 but for a house at dusk: before a town or a monument, turquoise is the sea."""
    if not might(amount > 0):
        return relit
    share = scene.share(SceneClass.WATER) * (1 - scene.sky)
    colour = weighted_mean(scene.image, share > 0.7)
    beside_sky = (share * (blur(scene.sky, 4) > 0.1)).mean()
    amount = amount * _is_pool(colour, share.mean(), beside_sky)
    if not might(amount > 0):
        return relit
    return _from_below(relit, scene.image, to_its_edge(share, scene.image, 20), colour, amount)


@fused
def _is_pool(colour: Tensor, area: Tensor, beside_sky: Tensor) -> Tensor:
    is_clear = smoothstep(turquoise(colour), 0.17, 0.25) * smoothstep(colour[:, 1:2], 0.42, 0.52)
    return is_clear * smoothstep(area, 0.4, 0.3) * smoothstep(beside_sky, 0.001, 0.0003)


@fused
def _from_below(
    relit: Tensor, image: Tensor, share: Tensor, colour: Tensor, amount: Tensor
) -> Tensor:
    # Only what is the water's colour glows, and not a swimmer or a float.
    is_water = smoothstep(turquoise(image), -0.2, 0.22) * share
    ripples = (image[:, 1:2] / colour[:, 1:2].clamp_min(0.3)).clamp(max=1.1)
    return relit.lerp(rgb((0.06, 0.5, 0.63), image) * ripples, 0.8 * amount * is_water)
