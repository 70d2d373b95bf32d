"""Putting a small edit's light on the full-size photo (sections 5 and 6 of the supplement)."""

import math

import torch
from torch import Tensor

from ..errors import GloamingError
from ..imaging.affine import apply_affine, fit_affine, under_models, upsample_models
from ..imaging.enlarge import enlarging
from ..imaging.filters import blur, dilate, smoothstep
from ..imaging.pixels import shrink
from ..imaging.resize import fit_area, resize, size_of
from ..stages.blend import composite, sky_behind
from ..stages.picture import Layer, Picture
from .align import align

MOST_EDIT_PIXELS = 1_100_000  # Light has no finer detail than this, and noise has.
_MOST_STRETCH = 1.15  # Editors round a photo's shape to one of a few.


def require_same_shape(picture: Picture, other: Tensor, name: str) -> None:
    (height, width), (tall, wide) = picture.size, other.shape[:2]
    if not 1 / _MOST_STRETCH < height * wide / (width * tall) < _MOST_STRETCH:
        raise GloamingError(
            f"The {name} is {wide}x{tall} and its photo {width}x{height}, which is another shape. "
            "Crop or turn the photo to match."
        )


def lift_edit(
    picture: Picture, edit: Tensor, matte: Tensor | None = None, realign: bool = True
) -> Layer:
    """The photo in the colours of `edit`, pixels of any size. Under a `matte`, the edit's sky."""
    size = min(size_of(edit[..., 0]), picture.size, key=math.prod)
    size = size if math.prod(size) <= MOST_EDIT_PIXELS else fit_area(size, MOST_EDIT_PIXELS)
    photo, target = picture.at(size), shrink(edit, size, picture.device)
    target, known = align(target, photo) if realign else (target, torch.ones_like(photo[:, :1]))
    if matte is None:
        return _under(picture, _models(photo, target, known))
    sky = shrink(matte, size, picture.device)
    models = _models(photo, target, known * (1 - dilate(sky, 1)))
    # The editor's skyline is a pixel or two from the photo's, and must not show beside it.
    return composite(picture, models, sky_behind(target, sky, 2), matte, sky)


def lifted(picture: Picture, photo: Tensor, target: Tensor) -> Layer:
    """The change from a small `photo` to a `target` that is photoreal already, at full size."""
    return _under(picture, _models(photo, target, torch.ones_like(photo[:, :1]), doubt=0))


def _under(picture: Picture, models: Tensor) -> Layer:
    return lambda rows, strip: under_models(enlarging(models, picture.size, rows), strip)


def _models(photo: Tensor, target: Tensor, weight: Tensor, doubt: float = 4.0) -> Tensor:
    coarse = fit_affine(photo, target, weight, sigma=1.0, ridge=1e-4, doubt=doubt)
    models = upsample_models(coarse, resize(photo, size_of(coarse)), photo)
    # A lamp that the editor lit is brighter than anything near it; a redrawn edge is not.
    fitted = apply_affine(models, photo)
    unexplained = (target - dilate(fitted, 2)).amax(1, keepdim=True)
    lamps = blur(dilate(smoothstep(unexplained, 0.08, 0.2), 1), 1) * weight
    models[:, 3::4] += (target - fitted).clamp_min(0) * lamps
    return models
