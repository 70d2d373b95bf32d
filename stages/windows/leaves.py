"""Leaves before a pane. The thinnest pass for glass, but glass that is blue shows them up."""

import torch
from torch import Tensor

from ...imaging.colour import luminance
from ...imaging.filters import blur, dilate, dilating, erode, smoothstep
from ...imaging.resize import halved, resize, size_of
from ...networks.segmenter import SceneClass
from ...runtime.gpu.fusion import fused
from ...runtime.graphs import might
from ..segment import Scene
from .glass import Glass


def without_leaves(found: Glass, scene: Scene) -> Tensor:
    """The glass to draw. Rooms are not counted in it: its many slivers would pass for flats."""
    glass, image = found.glass, found.image
    # The classes are an eighth of the glass's size.
    tall, wide = (slice(side.start // 8, side.stop and side.stop // 8) for side in found.box[1:])
    plants = scene.classes[:, SceneClass.VEGETATION, None, tall, wide]
    near, small = smoothstep(blur(dilate(plants, 8), 1.5), 0.15, 0.35), halved(glass)
    if not might(near * halved(halved(small)) > 0):
        return glass
    moments = blur(halved(halved(_moments(halved(image), erode(small, 1), small))), 4)
    maps = _blue_glass(moments, dilating(moments[:, 3:4], 5), near)
    if not might(maps[:, 2:] > 0):
        return glass
    usual, trust = resize(maps, size_of(glass)).split(2, 1)
    is_blue, is_level = _likeness(image, usual)
    return _only_alike(glass, trust, is_blue, dilating(is_blue, 1), is_level)


def _tones(image: Tensor) -> tuple[Tensor, Tensor]:
    """Blueness and log luminance."""
    return ((image[:, 2:] + 0.05) / (image[:, :1] + 0.05)).log_(), (luminance(image) + 0.05).log_()


@fused
def _moments(image: Tensor, sure: Tensor, glass: Tensor) -> Tensor:
    (blue, light), other = _tones(image), 1 - glass
    return torch.cat([blue * sure, blue * blue * sure, light * sure, sure, blue * other, other], 1)


@fused
def _blue_glass(moments: Tensor, most_glazed: Tensor, near_plants: Tensor) -> Tensor:
    """Its usual tones, and how far to go by them."""
    glazed, around = moments[:, 3:4], moments[:, 4:5] / (moments[:, 5:] + 1e-3)
    blue, square, light = (moments[:, :3] / (glazed + 1e-4)).chunk(3, 1)
    # Glass that mirrors trees is not evenly blue, and those must not be cut out of it.
    is_even = smoothstep((square - blue * blue) / (blue * blue + 0.01), 0.45, 0.3)
    # In shade, a whole house is blue.
    stands_out = smoothstep(blue - around.clamp_min(0.2), 0.4, 0.6)
    is_large = smoothstep(most_glazed, 0.1, 0.2) * smoothstep(glazed, 0.005, 0.025)
    return torch.cat([blue, light, near_plants * is_even * stands_out * is_large], 1)


@fused
def _likeness(image: Tensor, usual: Tensor) -> tuple[Tensor, Tensor]:
    """How far each pixel has the glass's hue, and its luminance."""
    (blue, light), (usual_blue, usual_light) = _tones(image), usual.chunk(2, 1)
    is_blue = smoothstep(blue / usual_blue.clamp_min(0.4), 0.1, 0.6)
    return is_blue, smoothstep((light - usual_light).abs(), 0.8, 0.35)


@fused
def _only_alike(
    glass: Tensor, trust: Tensor, is_blue: Tensor, beside_blue: Tensor, is_level: Tensor
) -> Tensor:
    # Files keep colour coarsely, so a leaf's runs a pixel past its edge.
    return glass.lerp(glass * is_blue.maximum(beside_blue * is_level), trust)
