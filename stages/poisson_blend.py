"""Stage 4 as Chen et al. do it (section 4.5): the new colours on the photo's gradients."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.filters import blur, dilate
from ..imaging.pixels import to_image
from ..imaging.poisson import gradients, solve_screened
from ..imaging.resize import Size, resize, size_of
from ..runtime import interruption
from .picture import Layer, Picture

BASE_SIDE = 256  # The short side of the paper's translations, where its pyramid starts.


def poisson_blend(
    picture: Picture, joined: Layer, matte: Tensor, colour_weight: float, iterations: int
) -> Layer:
    """Restore the photo's gradients to the foreground of a `joined` translation."""
    result = picture.render(joined, dtype=torch.float32)
    sky = to_image(matte, picture.device)
    # The old skyline's gradients belong to the old sky, so the sky's side includes them.
    masks = [(dilate(resize(sky, size), 1) * 4).clamp_(max=1) for size in _pyramid(picture.size)]
    for channel in range(3):  # One at a time, for a third of the memory.
        style = to_image(result[..., channel : channel + 1], picture.device)
        geometry = to_image(picture.pixels[..., channel : channel + 1], picture.device)
        for remaining in range(iterations, 0, -1):
            weight = colour_weight if remaining <= 2 else colour_weight / 2
            geometry = _coarse_to_fine(style, geometry, masks, weight)
        # The sky itself stays as it was, so no halo can spread into it.
        result[..., channel] = geometry.lerp_(style, sky)[0, 0]
    return lambda rows, _: to_image(result[rows], picture.device)


def _pyramid(size: Size) -> list[Size]:
    sizes = [size]
    while min(sizes[0]) > BASE_SIDE:
        factor = max(0.5, BASE_SIDE / min(sizes[0]))
        sizes.insert(0, (round(sizes[0][0] * factor), round(sizes[0][1] * factor)))
    return sizes


def _coarse_to_fine(style: Tensor, geometry: Tensor, masks: list[Tensor], weight: float) -> Tensor:
    result = style
    for sky in masks:
        interruption.check.get()()
        size = size_of(sky)
        (down, across), new = gradients(resize(geometry, size)), gradients(resize(style, size))
        down, across = down.lerp_(new[0], sky[:, :, 1:]), across.lerp_(new[1], sky[..., 1:])
        del new
        # Bilinear enlargement would soften what the coarser level had restored.
        shrinks = size[0] <= result.shape[2]
        colour = resize(result, size) if shrinks else F.interpolate(result, size, mode="bicubic")
        result = solve_screened(colour, down, across, weight)
        if sky is masks[0]:
            # The day's contrast does not fit under dusk's shadows, which would be cut off at black.
            result += 0.5 * blur(dilate((-result).clamp_min(0), 2), 4)
    return result.clamp_(0, 1)
