"""A result taken apart into layers that flatten back to it, in the photo's own colours."""

from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor

from .files.photo import CPU, Photo, with_depth
from .imaging.enlarge import enlarge_rows
from .imaging.pixels import in_strips, to_image, to_pixels
from .looks.look import Look
from .pipeline import Settings, Shot


def layers_of(
    photo: Photo, shot: Shot, look: Look, settings: Settings, result: Photo
) -> Iterator[tuple[str, Photo]]:
    """The layers from the bottom up: original, foreground, sky, and lights to screen on top."""
    yield "original", photo
    size, dtype = shot.picture.size, photo.stored.dtype
    painted = shot.background(look, settings)
    sky_pixels = shot.picture.render(
        lambda rows, strip: strip.lerp(enlarge_rows(painted, size, rows), settings.strength)
    )
    sky = photo.showing(sky_pixels, settings.strength).stored
    unlit = photo.showing(shot.render(look, replace(settings, windows=0)), settings.strength).stored
    matte = shot.matte.cpu()
    foreground, new_sky, lights = (torch.empty(unlit.shape, dtype=dtype) for _ in range(3))

    def unmix(rows: slice) -> None:
        strip = [to_image(pixels[rows], CPU) for pixels in (unlit, sky, matte, result.stored)]
        for layer, image in zip((foreground, new_sky, lights), _unmix(*strip), strict=True):
            layer[rows] = to_pixels(image, dtype)

    in_strips(unmix, unlit, CPU)
    yield "foreground", replace(photo, stored=foreground)
    yield "sky", replace(photo, stored=new_sky, alpha=_within(with_depth(matte, dtype), photo))
    yield "lights", replace(photo, stored=lights)


def _unmix(unlit: Tensor, sky: Tensor, opacity: Tensor, lit: Tensor) -> tuple[Tensor, ...]:
    coverage = 1 - opacity
    unlit = torch.minimum(unlit, lit)  # A lit pane loses its blue, which no screen layer can do.
    things = ((unlit - opacity * sky) / coverage.clamp_min(1e-4)).clamp(0, 1)
    things = things.where(coverage > 0, unlit)
    # The sky takes up whatever clipping left over, its grain included.
    sky = ((unlit - coverage * things) / opacity.clamp_min(1e-4)).where(opacity > 0.5, sky)
    return things, sky, (lit - unlit) / (1 - unlit).clamp_min(1e-4)


def _within(alpha: Tensor, photo: Photo) -> Tensor:
    """No layer shows where the photo is clear."""
    if photo.alpha is None:
        return alpha
    return to_pixels(to_image(alpha, CPU) * to_image(photo.alpha, CPU), alpha.dtype)
