"""Reading a look from a reference photo: its light, and not its paint."""

import math
from itertools import pairwise

import torch
from torch import Tensor

from ..imaging.colour import luminance
from ..imaging.filters import blur
from ..imaging.resize import fit_area, resize, size_of
from ..networks.refiners import sure_sky
from . import sky as skies
from .look import MOST_SKY_PIXELS, TONE_BANDS, Look, light_colour
from .presets import preset

# By time: the least and the most exposure, and the coolest and the warmest light from the sky.
_EXPOSURE = {"golden": (0.22, 0.32), "blue": (0.17, 0.25), "night": (0.125, 0.19)}
_BRIGHTEST_SKY = {"golden": 1.0, "blue": 0.42, "night": 0.08}
_AMBIENT_WARMTH = {"golden": (0.12, 0.55), "blue": (-0.92, -0.66), "night": (-0.55, 0.45)}
_LEAST_KEY_WARMTH = {"golden": 0.75, "blue": 0.7, "night": 0.6}
_DARKEST_BAND = 0.3  # Of the exposure: shadows keep their detail under a silhouette.


def band_means(image: Tensor, weight: Tensor) -> Tensor:
    """The mean colour [B, 4, C] of each of TONE_BANDS, among the pixels under `weight`."""
    light = luminance(image) if image.shape[1] == 3 else image
    order = light.flatten(1).argsort(dim=1, stable=True)
    weights = weight.flatten(1).gather(1, order) + 1e-6
    ranks = weights.cumsum(1) / weights.sum(1, keepdim=True)
    colours = image.flatten(2).gather(2, order[:, None].expand(-1, image.shape[1], -1))
    bands = torch.stack(
        [weights * ((ranks > a) & (ranks <= b)) for a, b in pairwise(TONE_BANDS)], 1
    )
    return bands @ colours.mT / bands.sum(2, keepdim=True).clamp_min(1e-9)


def read_look(image: Tensor, matte: Tensor, windows: Tensor, time: str) -> Look:
    """The look of a picture [1, 3, H, W]. What it does not show comes from the time's preset."""
    image, matte, windows = image.cpu(), matte.cpu(), windows.cpu()
    prior = preset(time)
    sky, cloud_colour, cloud_grain, sky_photo = _read_sky(image, matte, prior)
    small = fit_area(size_of(image), 30_000)
    bands = band_means(resize(image, small), resize(sure_sky(1 - matte, 2), small))[0]
    tones = luminance(bands[..., None, None]).flatten()
    measured = float(tones @ torch.tensor(TONE_BANDS).diff())
    # A silhouette, or a sliver of land, says little about the light that falls on things.
    trust = min(1.0, float((1 - matte).mean()) / 0.25) * min(1.0, measured / 0.12)

    shade, glow, lamp = _cast(bands[:2].mean(0)), _cast(sky.mean((1, 2))), _cast(bands[2:].mean(0))
    ambient = _cast(prior.ambient, 0).lerp(glow, 0.3).lerp(shade, 0.45 * trust)
    key = _cast(prior.key, 0).lerp(1.3 * lamp, 0.5 * trust)
    key_warmth = _within(float(key[0]), _LEAST_KEY_WARMTH[time], 1.1)
    exposure = _within(trust * measured + (1 - trust) * prior.exposure * 0.8, *_EXPOSURE[time])
    shape = (prior.tones / prior.exposure).lerp(tones / max(measured, 1e-3), trust)
    shape = shape.clamp_min(_DARKEST_BAND)
    amount, share, _ = prior.windows.tolist()
    return Look(
        time=prior.time,
        # Dusk runs from blue through magenta to orange. Green is paint, lawn or neon.
        ambient=light_colour(
            _within(float(ambient[0]), *_AMBIENT_WARMTH[time]),
            _within(float(ambient[1]), -0.15, 0.02),
        ),
        key=light_colour(key_warmth, _within(float(key[1]), -0.04, 0.11 * key_warmth)),
        tones=(shape * exposure / (shape @ torch.tensor(TONE_BANDS).diff())).clamp(0.001, 1),
        windows=torch.tensor(
            [amount, max(share, share_lit(image, windows)), _within(key_warmth, 0.35, 0.75)]
        ),
        sky=_dimmed(sky, time),
        cloud_colour=cloud_colour,
        cloud_grain=cloud_grain,
        sky_photo=sky_photo,
        referenced=1.0,
    )


def _read_sky(
    image: Tensor, matte: Tensor, prior: Look
) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
    both = torch.cat([image, sure_sky(matte, 4)], 1)
    share = float(both[:, 3].mean())
    if share < 0.01:
        return prior.sky, prior.cloud_colour, prior.cloud_grain, None
    both = skies.above_horizon(both, skies.horizon_of(matte))
    if both[0, 0].numel() > MOST_SKY_PIXELS:
        both = resize(both, fit_area(size_of(both), MOST_SKY_PIXELS))
    sky, seen = both.split(3, 1)
    clouds = skies.clouds_of(sky, seen)
    colour = skies.cloud_colour_of(clouds, seen)
    grain = skies.grain_of(skies.pattern_of(clouds, colour), seen)
    # Only the sky is kept, so a shared look gives away nothing else of its photo.
    photo = (torch.cat([sky * (seen > 0.002), seen], 1)[0] * 255).round().byte()
    return skies.colour_grid(sky, seen)[0], colour[0], grain[0], photo if share > 0.08 else None


def _dimmed(sky: Tensor, time: str) -> Tensor:
    """A long exposure shows a sky brighter than its time, over a subject that is not."""
    brightest, level = _BRIGHTEST_SKY[time], float(luminance(sky).mean())
    if time == "blue" and level > brightest:  # A pale sky would turn grey. A power deepens it.
        sky = sky ** min(2.5, math.log(brightest) / math.log(min(level, 0.99)))
    return sky * min(1.0, brightest / float(luminance(sky).mean() + 1e-4))


def share_lit(image: Tensor, windows: Tensor) -> float:
    """How far the reference's own windows are on, as they often are before sunset."""
    warmth = image[:, :1] - image[:, 2:]
    glowing = (warmth - blur(warmth, 12) > 0.08) & (luminance(image) > 0.45)
    # A little window area that glows may be only the sun's reflection.
    share = float((windows * glowing).sum() / (windows.sum() + 0.002 * windows.numel()))
    return _within(6 * (share - 0.03), 0, 0.8)


def _cast(colour: Tensor, toe: float = 0.03) -> Tensor:
    """A colour's warmth and greenness, as `light_colour` takes them."""
    red, green, blue = (math.log(value + toe) for value in colour.tolist())
    return torch.tensor([red - blue, green - (red + blue) / 2])


def _within(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)
