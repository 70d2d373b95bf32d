"""Stage 4: the two small translations, joined on the photo's own pixels at its full size."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from ..imaging.affine import fit_affine, under_models
from ..imaging.colour import luminance
from ..imaging.enlarge import enlarge_rows, enlarging, repeating
from ..imaging.filters import blur, dilate, erode, fill, smoothstep, weighted_mean
from ..imaging.noise import drawn, fractal_noise, white_noise
from ..imaging.pixels import to_image
from ..imaging.resize import Size, resize, resizing, size_of
from ..runtime.gpu.fusion import Operand, fused, planewise
from ..runtime.gpu.launch import is_queued
from ..runtime.graphs import replayed
from .picture import Layer, Picture

_GRAIN_TILE, _WISP_TILE = 251, 384


def affine_blend(
    picture: Picture, foreground: Tensor, sky: Tensor, matte: Tensor, small_matte: Tensor
) -> Layer:
    """Join a relit foreground and a sky, each of any size, under a full-size `matte`."""
    photo = picture.working
    models = _fitted(photo, resize(foreground, size_of(photo)), small_matte)
    return composite(picture, models, sky, matte, small_matte)


def composite(
    picture: Picture, models: Tensor, sky: Tensor, matte: Tensor, small_matte: Tensor
) -> Layer:
    """The photo under affine `models`, with `sky` in place of its own."""
    old_sky = sky_behind(picture.working, resize(small_matte, size_of(picture.working)))
    grain, enlarged_sky = _grain(picture, matte), _with_wisps(sky, picture.size)

    def layer(rows: slice, strip: Tensor) -> Tensor:
        opacity = to_image(matte[rows], picture.device)
        least, most = (0, 1) if is_queued(opacity) else opacity.aminmax()
        if most == 0:
            return under_models(enlarging(models, picture.size, rows), strip)
        new_sky = _sum(enlarged_sky(rows), repeating(grain, rows))
        if least == 1:
            return new_sky
        smaller = (enlarging(part, picture.size, rows) for part in (models, old_sky))
        return _under_new_sky(strip, opacity, new_sky, *smaller)

    return layer


@fused
def _sum(colour: Tensor, grain: Tensor) -> Tensor:
    return colour.add_(grain)


@fused
def _under_new_sky(
    photo: Tensor, opacity: Tensor, new_sky: Tensor, models: Tensor, old_sky: Tensor
) -> Tensor:
    # Taking the old sky out of each edge pixel leaves no fringe under the new one.
    coverage = 1 - opacity
    things = torch.addcmul(photo, opacity, old_sky, value=-1).clamp_min_(0).minimum(coverage)
    return under_models(models, things, coverage).addcmul_(opacity, new_sky)


def paste_blend(picture: Picture, foreground: Tensor, sky: Tensor, matte: Tensor) -> Layer:
    """The two translations as they are, enlarged: Chen et al.'s result before their blend."""

    def layer(rows: slice, _: Tensor) -> Tensor:
        below, above = (enlarge_rows(part, picture.size, rows) for part in (foreground, sky))
        return below.lerp_(above, to_image(matte[rows], picture.device))

    return layer


@replayed
def _fitted(photo: Tensor, foreground: Tensor, matte: Tensor) -> Tensor:
    solid = 1 - dilate(matte, 1)
    models = resizing(fit_affine(photo, foreground, solid, doubt=4), size_of(photo))
    return _with_lamps(models, photo, foreground, solid)


@fused
def _with_lamps(models: Tensor, photo: Tensor, foreground: Tensor, solid: Tensor) -> Tensor:
    """Lamps are no function of the photo's colours, so they ride on top of the fit, as offsets."""
    missed = foreground - under_models(models, photo)
    # A fainter miss is the rim of a reflection, and would be a neon outline.
    models[:, 3::4] += missed * smoothstep(missed.amax(1, keepdim=True), 0.15, 0.3) * solid
    return models


@replayed
def sky_behind(image: Tensor, matte: Tensor, margin: int = 1) -> Tensor:
    """A picture's sky everywhere, from where it is `margin` pixels clear of the foreground."""
    return fill(image, erode(smoothstep(matte, 0.9, 1), margin) + 1e-4 * matte**4)


def _with_wisps(sky: Tensor, size: Size) -> Callable[[slice], Operand]:
    """The sky's rows at `size`. If that is far larger, fine turbulence frays its clouds."""
    zoom = size[1] / sky.shape[3]
    if zoom < 3 or sky.shape[2] < 64:
        return partial(enlarging, sky, size)
    slopes = blur(torch.gradient(sky, dim=2)[0], 1.2)
    slopes = (slopes - blur(slopes, 12)).clamp_(-0.008, 0.008)  # A plain gradient is no cloud.
    side = _WISP_TILE
    tile = drawn(fractal_noise, 0, 0, sky.device, 1, side, 1.45, side / (9 * zoom))
    tile = resize(tile, (side, 2 * side))[0, 0]
    wisps, both = (
        tile.repeat(1, size[1] // (2 * side) + 1)[:, : size[1]],
        torch.cat([sky, slopes], 1),
    )

    return lambda rows: _frayed(enlarging(both, size, rows), repeating(wisps, rows))


@fused
def _frayed(both: Tensor, wisps: Tensor) -> Tensor:
    colour, slope = both.chunk(2, 1)
    return colour.addcmul_(slope, wisps, value=1.5)


def _grain(picture: Picture, matte: Tensor) -> Tensor:
    """Rows of noise as strong as the old sky's, and never too weak to hide 8-bit steps."""
    height, width = picture.size
    rows = slice(0, height, max(1, height // 48))
    light = luminance(to_image(picture.pixels[rows], picture.device))
    is_sky = to_image(matte[rows], picture.device)[..., 2:-2] > 0.99
    ripple = _ripple(light[..., :-4], light[..., 2:-2], light[..., 4:])
    measured = weighted_mean(ripple, is_sky)[0, 0] / 1.95
    tile: Tensor = drawn(white_noise, 0, 0, picture.device, ((_GRAIN_TILE, 509),))[0]
    return (tile * (0.7 * measured).clamp_min(0.5 / 255)).repeat(1, width // 509 + 1)[:, :width]


@planewise
def _ripple(before: Tensor, here: Tensor, after: Tensor) -> Tensor:
    """A second difference two pixels apart: demosaicing ties neighbours together."""
    return (after + before - 2 * here).abs().clamp(max=0.05)
