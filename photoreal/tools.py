"""The four tools, from full-size pixels to full-size pixels: what every interface calls."""

from collections.abc import Callable, Sequence

from torch import Tensor

from ..errors import GloamingError, require_limits
from ..imaging.pixels import shrink, to_pixels
from ..imaging.resize import fit_within, size_of
from ..models import Models
from ..options import REGULARISER_LIMITS
from ..stages.matte import clean_mask
from ..stages.picture import Picture
from ..stages.segment import rough_scene, segment
from . import regions
from .laplacian import MattingLaplacian
from .lift import lift_edit, lifted, require_same_shape
from .start import match_colours
from .transfer import StyleSettings, optimise


def lifted_edit(
    picture: Picture,
    edit: Tensor,
    models: Models,
    keep_sky: bool = False,
    sky_mask: Tensor | None = None,
    align: bool = True,
) -> Tensor:
    """A `sky_mask` keeps the edit's sky too, under that matte in place of the segmenter's."""
    require_same_shape(picture, edit, "edit")
    matte = None if sky_mask is None else clean_mask(sky_mask, picture)
    if keep_sky and matte is None:
        _, matte = segment(picture, models)
    return picture.render(lift_edit(picture, edit, matte, align))


def regularised(picture: Picture, stylised: Tensor, weight: float, size: int) -> Tensor:
    """The photoreal picture nearest to `stylised`, solved for at a longest side of `size`."""
    require_limits({"weight": weight, "size": size}, REGULARISER_LIMITS)
    require_same_shape(picture, stylised, "stylised picture")
    photo = picture.at(fit_within(picture.size, size))
    solved = MattingLaplacian(photo).nearest(shrink(stylised, size_of(photo), photo.device), weight)
    if size_of(photo) == picture.size:
        return to_pixels(solved, picture.pixels.dtype)
    return picture.render(lifted(picture, photo, solved))


def _classes(pictures: Sequence[Picture], models: Models) -> list[Tensor]:
    return [regions.labels_of(rough_scene(picture, models)) for picture in pictures]


def _read_maps(pictures: Sequence[Picture], maps: Sequence[Tensor | None]) -> list[Tensor] | None:
    given = [pixels for pixels in maps if pixels is not None]
    if not given:
        return None
    if len(given) == 1:
        raise GloamingError(
            "Give region maps for both the photo and the reference, or for neither."
        )
    labels = []
    for picture, pixels in zip(pictures, given, strict=True):
        require_same_shape(picture, pixels, "region map")
        labels.append(regions.read_map(pixels, size_of(picture.working), picture.device))
    return regions.matched(labels, [picture.working for picture in pictures])


def region_maps(
    pictures: Sequence[Picture], models: Models, maps: Sequence[Tensor | None] = ()
) -> list[Tensor]:
    """A photo's and a reference's matched maps, as uint8 pixels at their own sizes."""
    labels = _read_maps(pictures, maps) or regions.matched(_classes(pictures, models))
    return [
        regions.nearest_resize(regions.painted(own), picture.size)
        for own, picture in zip(labels, pictures, strict=True)
    ]


def restyled(
    pictures: Sequence[Picture],
    models: Models,
    settings: StyleSettings,
    maps: Sequence[Tensor | None] = (),
    advance: Callable[[], object] = lambda: None,
) -> Tensor:
    """A photo in a reference's style, under users' `maps` of both or else the segmenter's."""
    own_labels, network = _read_maps(pictures, maps), models.style_network
    classes = _classes(pictures, models)
    images = [picture.at(fit_within(picture.size, settings.size)) for picture in pictures]
    masks = regions.masks_of(own_labels or regions.matched(classes), images)
    start = match_colours(images, *regions.subdivided(masks, regions.masks_of(classes, images)))
    result = optimise(start, images, masks, network, settings, advance)
    return pictures[0].render(lifted(pictures[0], images[0], result))
