"""The model of light: a photo's own surfaces under two coloured sources, the sky and a key.

The key is the low sun at golden hour and lamps after it. A look gives the two colours and the
network says how much of each falls where, so paint is never copied from a reference.
"""

import torch
from torch import Tensor

from ...imaging.colour import GAMMA, from_linear, luminance, rgb, to_linear
from ...imaging.filters import (
    blur,
    smoothstep,
    spread_within_edges,
    weighted_mean,
)
from ...imaging.resize import resize, scaled, size_of
from ...looks.look import Look
from ...networks.foreground import CELL, FIELDS, ForegroundTranslator
from ...runtime.graphs import constant
from .surfaces import DAY_LEVEL, Surfaces

# The key's strength against the sky's before the network has its say, by time and class.
_KEY = (
    # sky, building, vegetation, water, ground, mountain, object
    (1.0, 4.5, 1.4, 0.5, 1.3, 1.8, 1.8),
    (0.1, 0.7, 0.04, 0.03, 0.16, 0.01, 0.25),
    (0.1, 2.6, 0.08, 0.1, 0.6, 0.01, 0.6),
)
_BY_CLASS = (
    (1.0, 1.0, 0.4, 1.0, 0.65, 0.8, 0.75),  # How open to the sky it is.
    (0.6, 0.95, 0.6, 0.3, 1.6, 0.8, 0.5),  # How much of its dark is shadow, and not paint.
    (0.2, 1.2, 0.2, 0.2, 0.2, 0.2, 0.2),  # Its weight in the exposure.
    (1.0, 1.0, 0.72, 1.0, 0.9, 0.9, 0.9),  # How much of its colour it keeps.
)
# By time.
_KEY_IS_SUN = (1.0, 0.0, 0.0)
_MOST_GAIN = (1.0, 2.2, 2.2)  # Over the day photo: a low sun is no brighter than a high one.
_SEPARATION = (0.11, 0.3, 0.24)
_MOST_SKYLIT = 1.9  # Times the exposure.
_CONTRAST = 0.35  # Dusk photos have deeper shadows and hotter highlights than day ones.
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
    size = size_of(surfaces.albedo)
    time, ambient, key, _ = conditions[..., None, None].tensor_split([3, 6, 9], 1)
    tables = [time.flatten(1) @ constant(_KEY, time.device), *constant(_BY_CLASS, time.device)]
    by_class = torch.cat([_weighted(surfaces.classes, table) for table in tables], 1)
    shade, shade_slope, glow, glow_slope, cool, hot, vivid = resize(fields, size).chunk(FIELDS, 1)
    prior, openness, evenness, metering, colourful = resize(by_class, size).chunk(5, 1)

    sun = by_time(time, _KEY_IS_SUN)
    # Dusk light is soft, so it gives back part of what the noon sun's shadows took.
    softening = -evenness * surfaces.sunlit.clamp_min(-0.9)
    shading = (1.1 - 0.4 * sun) * shade + 0.4 * shade_slope * surfaces.sunlit
    from_sky = openness * (shading + softening).exp()
    pools = (2.8 - 2.1 * sun) * glow + (0.5 * glow_slope + 1.2 * sun) * surfaces.sunlit
    pools = pools - 0.6 * (pools - 1.2).clamp_min(0)  # The hottest would burn out.
    from_key = prior * (pools + 0.8 * softening).exp() * (sun + (1 - sun) * lamps)
    warmer = rgb((1.0, 0.1, -1.0), time)
    light = from_sky * to_linear(ambient) * (0.12 * cool * warmer).exp()
    light = light + from_key * to_linear(key) * ((0.2 - 0.12 * sun) * hot * warmer).exp()

    # Coarse light would glow past a building's outline, onto the water or hills behind it.
    gain = spread_within_edges(from_linear(light).log(), surfaces.albedo, reach=16, edge=0.15)
    # Warm and cool light sum to grey, where a camera's curve would keep them apart.
    gain = gain + by_time(time, _SEPARATION) * (gain[:, :1] - gain[:, 2:]) * warmer
    saturation = colourful * by_time(time, _SATURATION) + 0.08 * vivid
    albedo = luminance(surfaces.albedo).lerp(surfaces.albedo, saturation).clamp_min(0)
    skylit = (1 - sun) * smoothstep(gain[:, 2:] - gain[:, :1], -0.3, 0.3)
    picture = _photographed(albedo * gain.exp(), surfaces, metering, skylit, exposure, time)
    share, brightness = surfaces.mirror.chunk(2, 1)
    return picture.lerp(resize(sky, size) * brightness, share)


def _photographed(
    lit: Tensor,
    surfaces: Surfaces,
    metering: Tensor,
    skylit: Tensor,
    exposure: Tensor,
    time: Tensor,
) -> Tensor:
    """Exposed for the building, as a photographer would: the rest falls where it may."""
    grey, meter = luminance(surfaces.albedo), (1.001 - surfaces.sky) * metering
    lit = lit * (luminance(lit) + 0.05) ** _CONTRAST
    wanted = 1.08 * exposure.view(-1, 1, 1, 1) * (weighted_mean(grey, meter) / DAY_LEVEL) ** 0.7
    lit = lit * wanted / weighted_mean(luminance(lit), meter).clamp_min(1e-4)
    excess = luminance(lit) / (by_time(time, _MOST_GAIN) * grey + 0.02)
    # Exposing for dark walls must not leave white ones brighter than the sky that lights them.
    untextured = luminance(lit) * surfaces.sunlit.exp() * (DAY_LEVEL + 0.08) / (grey + 0.08)
    glare = skylit * untextured / (_MOST_SKYLIT * exposure.view(-1, 1, 1, 1))
    lit = _shoulder(lit * (1 + excess.square().square() + glare.square().square()).rsqrt().sqrt())
    bloom = blur((lit - 0.45).clamp_min(0) * (1 - surfaces.sky), 6)
    return lit + (1 - lit) * 0.7 * bloom


def by_time(time: Tensor, values: tuple[float, ...]) -> Tensor:
    return _weighted(time, constant(values, time.device))


def _weighted(shares: Tensor, values: Tensor) -> Tensor:
    return (shares * values[..., None, None]).sum(1, keepdim=True)


def _shoulder(image: Tensor) -> Tensor:
    """Highlights roll off as film's do, channel by channel, so strong lamps turn pale."""
    image = image + 0.3 * (image.amax(1, keepdim=True) - 0.7).clamp_min(0)
    return image / (1 + image ** (2 * GAMMA)) ** (1 / (2 * GAMMA))
