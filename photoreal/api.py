"""The library's front door to the second paper's tools. docs/photoreal.md explains them.

Each takes paths, Pillow images or arrays. An array for `photo` gives an array, and the rest a
Pillow image.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image
from torch import Tensor

from ..api import Weights, like, mask_from, models_for
from ..files.photo import Photo
from ..files.reading import Source, read_photo
from ..models import Device, gpu_memory_errors
from ..options import REGULARISER_WEIGHT, SOLVED_SIDE
from ..stages.picture import Picture
from . import tools
from .transfer import StyleSettings

type Result = np.ndarray | Image.Image


def _pixels(source: Source | None) -> Tensor | None:
    return None if source is None else read_photo(source).pixels


@gpu_memory_errors()
def lift(
    photo: Source,
    edit: Source,
    *,
    keep_sky: bool = False,
    sky_mask: Source | None = None,
    align: bool = True,
    device: Device = None,
    weights: Weights = None,
) -> Result:
    """The photo, at its own size and with its own detail, in the light of a smaller `edit`.

    `keep_sky` takes the edit's own sky, through `sky_mask` or else the segmenter's matte.
    """
    original, models = read_photo(photo), models_for(weights, device)
    mask = mask_from(sky_mask)
    picture = Picture(original.pixels, models.device)
    lifted = tools.lifted_edit(picture, read_photo(edit).pixels, models, keep_sky, mask, align)
    return like(photo, original.showing(lifted))


@gpu_memory_errors()
def regularise(
    photo: Source,
    stylised: Source,
    *,
    weight: float = REGULARISER_WEIGHT,
    size: int = SOLVED_SIDE,
    device: Device = None,
) -> Result:
    """The picture nearest to `stylised` that is photoreal, by the photo's matting Laplacian."""
    original = read_photo(photo)
    picture = Picture(original.pixels, models_for(None, device).device)
    solved = tools.regularised(picture, read_photo(stylised).pixels, weight, size)
    return like(photo, original.showing(solved))


@gpu_memory_errors()
def match_regions(
    photo: Source,
    reference: Source,
    *,
    photo_regions: Source | None = None,
    reference_regions: Source | None = None,
    device: Device = None,
    weights: Weights = None,
) -> tuple[Result, Result]:
    """Region maps of both pictures, with the same colours in each: made anew, or yours matched."""
    models = models_for(weights, device)
    pictures = [Picture(read_photo(source).pixels, models.device) for source in (photo, reference)]
    maps = tools.region_maps(pictures, models, [_pixels(photo_regions), _pixels(reference_regions)])
    first, second = (like(photo, Photo(pixels.cpu())) for pixels in maps)
    return first, second


@gpu_memory_errors()
def deep_photo(
    photo: Source,
    reference: Source,
    *,
    photo_regions: Source | None = None,
    reference_regions: Source | None = None,
    progress: Callable[[], object] = lambda: None,
    device: Device = None,
    weights: Weights = None,
    **controls: Any,
) -> Result:
    """The photo in a reference's style, by Deep Photo Style Transfer, at its own size.

    `controls` are the fields of `StyleSettings`, and `progress` is called after each step.
    """
    settings, original = StyleSettings(**controls), read_photo(photo)
    models, maps = models_for(weights, device), [_pixels(photo_regions), _pixels(reference_regions)]
    pictures = [Picture(part.pixels, models.device) for part in (original, read_photo(reference))]
    return like(photo, original.showing(tools.restyled(pictures, models, settings, maps, progress)))
