"""The model of light: a photo's own surfaces under two coloured sources, the sky and a key.

The key is the low sun at golden hour and lamps after it. A look gives the two colours and the
network says how much of each falls where, so paint is never copied from a reference.
"""

import torch
from torch import Tensor

from ...imaging.colour import GAMMA, from_linear, luminance, rgb, to_linear
from ...imaging.filters import blurring, smoothstep, spread_within_edges, weighted_mean
from ...imaging.resize import resize, resizing, scaled, size_of
from ...looks.look import Look
from ...networks.foreground import CELL, FIELDS, ForegroundTranslator
from ...runtime.gpu.fusion import fused
from ...runtime.graphs import constant
from .surfaces import DAY_LEVEL, Surfaces

# The key's strength against the sky's before the network has its say, by time and class.
_KEY = (
    # sky, building, vegetation, water, ground, mountain, object
    (1.0, 5.5, 1.4, 0.5, 1.3, 1.8, 1.8),
    (0.1, 0.7, 0.03, 0.03, 0.16, 0.01, 0.25),
    (0.1, 2.6, 0.06, 0.1, 0.6, 0.01, 0.6),
)
_OPENNESS = (  # To the sky, likewise. After sunset, leaves are the first thing to go dark.
    (1.0, 1.0, 0.4, 1.0, 0.65, 0.8, 0.75),
    (1.0, 1.0, 0.28, 1.0, 0.65, 0.8, 0.75),
    (1.0, 1.0, 0.34, 1.0, 0.65, 0.8, 0.75),
)
_BY_CLASS = (
    (0.6, 0.95, 0.6, 0.3, 1.6, 0.8, 0.5),  # How much of its dark is shadow, and not paint.
    (0.2, 1.2, 0.2, 0.2, 0.2, 0.2, 0.2),  # Its weight in the exposure.
    (1.0, 1.0, 0.72, 1.0, 0.9, 0.9, 0.9),  # How much of its colour it keeps.
)
# By time.
_KEY_IS_SUN = (1.0, 0.0, 0.0)
_MOST_GAIN = (1.0, 2.2, 2.2)  # Over the day photo: a low sun is no brighter than a high one.
_SEPARATION = (0.2, 0.3, 0.24)
_WARMER = (1.0, 0.1, -1.0)  # In log colour.
_COOLER = (-0.35, 0.08, 0.65)
_MOST_SKYLIT = 1.9  # Times the exposure.
# A sunlit wall must stay gold, and one in a pool of lamplight must not outshine the windows.
_MOST_KEYLIT = (1.0, 0.74, 0.8)
_CONTRAST = (0.4, 0.35, 0.48)  # Dusk has deeper shadows and hotter highlights than day.
_SATURATION = (1.15, 1.12, 1.0)  # The eye sees less colour as light fails.


def conditions_of(look: Look) -> Tensor:
    return torch.cat([look.time, look.ambient, look.key, look.tones])[None]


def light_fields(
    network: ForegroundTranslator, surfaces: Surfaces, conditions: Tensor, noise: Tensor
) -> Tensor:
    """Ask the network where light falls. `noise` is one smooth channel of any size."""
    size = scaled(size_of(surfaces.features), CELL)
    maps = [surfaces.albedo * 3 - 1.5, surfaces.classes, surfaces.sky, surfaces.windows]
    maps += [surfaces.depth * 2 - 1, noise]
    time, colours, tones = conditions.split([3, 6, 4], 1)
    centred = torch.cat([2 * time, 3 * (colours - 1), tones.log() + 1.5], 1)
    fields: Tensor = network(
        torch.cat([resize(m, size) for m in maps], 1), surfaces.features, centred
    )
    return fields


def relight(
    surfaces: Surfaces,
    fields: Tensor,
    conditions: Tensor,
    exposure: Tensor,
    sky: Tensor,
    lamps: float = 1.0,
) -> Tensor:
    """The surfaces under a look's light. `sky` is what their mirrors show, at any size."""
    size, albedo, sunlit = size_of(surfaces.albedo), surfaces.albedo, surfaces.sunlit
    conditions, exposure = conditions[..., None, None], exposure.view(-1, 1, 1, 1)
    time = conditions[:, :3]
    by_class = resizing(_by_class(surfaces.classes, time), size)
    gain, saturation, meter = _light(
        resizing(fields, size), by_class, sunlit, surfaces.sky, conditions, lamps
    )
    # Coarse light would glow past a building's outline, onto the water or hills behind it.
    gain = spread_within_edges(gain, albedo, reach=16, edge=0.15)
    lit, skylit, levels = _lit(albedo, gain, saturation, time)
    # It is exposed for the building, as a photographer would: the rest falls where it may.
    levels = weighted_mean(levels, meter)
    lit, hot = _exposed(lit, levels, exposure, albedo, sunlit, skylit, surfaces.sky, time)
    return _with_bloom_and_sky(lit, blurring(hot, 6), resizing(sky, size), surfaces.mirror)


@fused
def _by_class(classes: Tensor, time: Tensor) -> Tensor:
    now = (
        (time[:, :, None] * constant(table, time.device)[..., None, None]).sum(1)
        for table in (_KEY, _OPENNESS)
    )
    always = (weighted(classes, table) for table in _BY_CLASS)
    return torch.cat([*((classes * table).sum(1, keepdim=True) for table in now), *always], 1)


@fused
def _light(
    fields: Tensor, by_class: Tensor, sunlit: Tensor, sky: Tensor, conditions: Tensor, lamps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Its log gain, the saturation under it, and each pixel's weight in the exposure."""
    time, ambient, key, _ = conditions.tensor_split([3, 6, 9], 1)
    shade, shade_slope, glow, glow_slope, cool, hot, vivid = fields.chunk(FIELDS, 1)
    prior, openness, evenness, metering, colourful = by_class.chunk(5, 1)
    sun, warmer = weighted(time, _KEY_IS_SUN), rgb(_WARMER, time)
    # Dusk light is soft, so it gives back part of what the noon sun's shadows took.
    softening = -evenness * sunlit.clamp_min(-0.9)
    shading = (1.1 - 0.4 * sun) * shade + 0.4 * shade_slope * sunlit
    from_sky = openness * (shading + softening).exp()
    pools = (2.8 - 2.1 * sun) * glow + (0.5 * glow_slope + 1.2 * sun) * sunlit
    pools = pools - 0.6 * (pools - 1.2).clamp_min(0)  # The hottest would burn out.
    from_key = prior * (pools + 0.8 * softening).exp() * (sun + (1 - sun) * lamps)
    light = from_sky * to_linear(ambient) * (0.12 * cool * warmer).exp()
    light = light + from_key * to_linear(key) * ((0.2 - 0.12 * sun) * hot * warmer).exp()
    saturation = colourful * weighted(time, _SATURATION) + 0.08 * vivid
    return from_linear(light).log(), saturation, (1.001 - sky) * metering


@fused
def _lit(
    albedo: Tensor, gain: Tensor, saturation: Tensor, time: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The surfaces, how far the sky alone lights them, and what a camera would meter."""
    # Warm and cool light sum to grey, where a camera's curve would keep them apart.
    gain = gain + weighted(time, _SEPARATION) * (gain[:, :1] - gain[:, 2:]) * rgb(_WARMER, time)
    skylit = (1 - weighted(time, _KEY_IS_SUN)) * smoothstep(gain[:, 2:] - gain[:, :1], -0.3, 0.3)
    grey = luminance(albedo)
    lit = grey.lerp(albedo, saturation).clamp_min(0) * gain.exp()
    lit = lit * (luminance(lit) + 0.05) ** weighted(time, _CONTRAST)
    return lit, skylit, torch.cat([grey, luminance(lit), albedo[:, ::2], lit[:, ::2]], 1)


@fused
def _exposed(
    lit: Tensor,
    levels: Tensor,
    exposure: Tensor,
    albedo: Tensor,
    sunlit: Tensor,
    skylit: Tensor,
    sky: Tensor,
    time: Tensor,
) -> tuple[Tensor, Tensor]:
    """The picture, and the part of it that blooms."""
    grey, (before, after) = luminance(albedo), levels[:, :2].chunk(2, 1)
    lit = lit * _white_balance(levels[:, 2:4], levels[:, 4:], time)
    lit = lit * (1.08 * exposure * (before / DAY_LEVEL) ** 0.7) / after.clamp_min(1e-4)
    excess = luminance(lit) / (weighted(time, _MOST_GAIN) * grey + 0.02)
    # Exposing for dark walls must not leave white ones brighter than the sky that lights them.
    untextured = luminance(lit) * sunlit.exp() * (DAY_LEVEL + 0.08) / (grey + 0.08)
    glare = skylit * untextured / (_MOST_SKYLIT * exposure)
    lit = lit.lerp(luminance(lit), 0.42 * smoothstep(glare, 0.35, 1.2))  # Nor as if painted blue.
    burn = untextured / weighted(time, _MOST_KEYLIT)
    limits = excess.square().square() + glare.square().square() + burn.square().square()
    lit = _shoulder(lit * (1 + limits).rsqrt().sqrt())
    return lit, (lit - 0.45).clamp_min(0) * (1 - sky)


def _white_balance(paint: Tensor, lit: Tensor, time: Tensor) -> Tensor:
    """Warm lamps on warm stone look like fire. It takes out some of their cast, and no paint's."""
    own, warmth = (((pair[:, :1] + 1e-3) / (pair[:, 1:] + 1e-3)).log() for pair in (paint, lit))
    cast = (0.6 * (warmth - 0.3)).minimum(warmth - own).clamp_min(0)
    return ((1 - weighted(time, _KEY_IS_SUN)) * cast * rgb(_COOLER, time)).exp()


@fused
def _with_bloom_and_sky(lit: Tensor, bloom: Tensor, sky: Tensor, mirror: Tensor) -> Tensor:
    share, brightness = mirror.chunk(2, 1)
    return (lit + (1 - lit) * 0.7 * bloom).lerp(sky * brightness, share)


def weighted(shares: Tensor, values: tuple[float, ...]) -> Tensor:
    """A value for each time of day or each class, mixed by their `shares`."""
    return (shares * constant(values, shares.device)[..., None, None]).sum(1, keepdim=True)


def _shoulder(image: Tensor) -> Tensor:
    """Highlights roll off as film's do, channel by channel, so strong lamps turn pale."""
    image = image + 0.3 * (image.amax(1, keepdim=True) - 0.7).clamp_min(0)
    return image / (1 + image ** (2 * GAMMA)) ** (1 / (2 * GAMMA))
