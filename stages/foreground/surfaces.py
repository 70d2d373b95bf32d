"""What a day photo says of its surfaces, whatever light is to fall on them."""

from typing import NamedTuple

import torch
from torch import Tensor

from ...imaging.colour import luminance, rgb
from ...imaging.filters import (
    blurring,
    fill,
    smooth_within_edges,
    smoothstep,
    spread_within_edges,
    weighted_mean,
)
from ...imaging.resize import resize, size_of
from ...networks.segmenter import SceneClass
from ...runtime.gpu.fusion import fused
from ...runtime.graphs import meanwhile, replayed
from ..segment import Scene
from ..water import to_its_edge

DAY_LEVEL = 0.45  # The mean luminance of a well exposed foreground.


class Surfaces(NamedTuple):
    """What `relight` needs of a photo. Any crop of it serves as well as the whole."""

    features: Tensor
    classes: Tensor
    albedo: Tensor  # The photo at a standard exposure.
    sunlit: Tensor  # Log brightness without texture: above 0 in sun, below it in shadow.
    sky: Tensor
    windows: Tensor
    depth: Tensor  # How far down the frame, from 0 to 1.
    mirror: Tensor  # How much of each pixel is the sky, reflected or scattered, and how bright.


@replayed
def surfaces_of(scene: Scene) -> Surfaces:
    image, solid = scene.image, 1.001 - scene.sky
    with meanwhile(lambda: _mirror(scene), image) as mirror:
        level = weighted_mean(luminance(image), solid)
        foliage = scene.share(SceneClass.VEGETATION)
        albedo, brightness = _albedo(image, level, foliage, blurring(scene.sky, 20))
        sunlit = smooth_within_edges(brightness, brightness, image.shape[2] / 70, 0.22)
    depth = torch.linspace(0, 1, image.shape[2], device=image.device)[:, None].expand_as(solid)
    # Each class has its own light, so on snow or sand a wavering one would be a blotch.
    guide = resize(albedo, size_of(scene.classes))
    classes = spread_within_edges(scene.classes, guide, reach=32, edge=0.04)
    return Surfaces(
        scene.features, classes, albedo, sunlit, scene.sky, scene.windows, depth, mirror
    )


@fused
def _albedo(
    image: Tensor, level: Tensor, foliage: Tensor, sky_near: Tensor
) -> tuple[Tensor, Tensor]:
    """With its log brightness."""
    albedo = _without_skylight(image) * (DAY_LEVEL / level.clamp_min(0.05)).clamp(max=1.25) ** 0.65
    brightness = ((luminance(albedo) + 0.08) / (DAY_LEVEL + 0.08)).log()
    # Leaves against a dusk sky are seen from their dark side.
    backlit = foliage * smoothstep(sky_near, 0, 0.3)
    return albedo * (1 - 0.35 * backlit), brightness


def _without_skylight(image: Tensor) -> Tensor:
    """A blue sky tints what is in shade. Strong blues, and those in full sun, are paint."""
    red, _, blue = image.chunk(3, 1)
    cast = ((blue + 0.05) / (red + 0.05)).log().clamp_min(0)
    cast = 0.75 * cast * (-cast / 0.6).exp() * smoothstep(blue, 1.05, 0.75)
    return image * (cast * rgb((0.65, -0.1, -0.55), image)).exp()


def _mirror(scene: Scene) -> Tensor:
    """Water, glass and far hills show the sky as far as they have its colour."""
    image = scene.image
    far = torch.cat([scene.share(SceneClass.WATER), scene.share(SceneClass.MOUNTAIN)], 1)
    water, hills = spread_within_edges(far, image, reach=32, edge=0.12).chunk(2, 1)
    # A stray patch of it on sand or paving would show as a smudge.
    water = smoothstep(water, 0.15, 0.6) * smoothstep(blurring(water, 25), 0.15, 0.3)
    water = to_its_edge(water, image, 20)
    water_light = weighted_mean(luminance(image), water + 1e-4).clamp_min(0.01)
    near = blurring(scene.sky, 30), blurring(scene.windows, 4)
    kinds = hills, scene.share(SceneClass.BUILDING), scene.windows
    return _sky_shown(image, fill(image, scene.sky**4), water, water_light, *kinds, *near)


@fused
def _sky_shown(
    image: Tensor,
    old_sky: Tensor,
    water: Tensor,
    water_light: Tensor,
    hills: Tensor,
    built: Tensor,
    windows: Tensor,
    sky_near: Tensor,
    windows_near: Tensor,
) -> Tensor:
    (red, green, blue), light = image.split(1, 1), luminance(image)
    blueness = (blue - red) / (light + 0.15)
    # A reflected building is darker or warmer than the water around it.
    open_water = smoothstep(blueness, -0.2, 0.1) * smoothstep(light / water_light, 0.35, 0.9)
    blue_as_sky = smoothstep(blueness, 0.1, 0.5) * smoothstep(blue - green, -0.08, 0.02)
    like_sky = smoothstep((image - old_sky).abs().amax(1, keepdim=True), 0.4, 0.15)
    # Far from the skyline, the colour of a pale sky is only white paint.
    like_sky = like_sky * smoothstep(sky_near, 0.02, 0.15)
    glazed = smoothstep(windows_near.minimum(10 * windows), 0.1, 0.5)
    glass = glazed * torch.maximum(blue_as_sky, 1.6 * like_sky)
    # A tower that all but matches a blue sky is mirroring it, whether or not its panes show.
    # A wall with no trace of a window is only painted blue.
    painted = smoothstep(built, 0.4, 0.8) * smoothstep(windows_near, 0.004, 0.0005)
    glass = torch.maximum(glass, 1.3 * like_sky * smoothstep(blueness, 0.08, 0.2) * (1 - painted))
    haze = hills * torch.maximum(smoothstep(blueness, -0.05, 0.25), like_sky) * light
    share = (0.8 * water * open_water + 0.5 * glass + 0.9 * haze).clamp(max=0.85)
    # Water reflects more of a low sky than of a high one, however dark it was by day.
    brightness = (1.25 * light).lerp(light / water_light.sqrt().clamp_min(0.4), water)
    return torch.cat([share, brightness.clamp(max=0.95)], 1)
