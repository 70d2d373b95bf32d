"""From a rough sky mask to a matte at the photo's full size."""

import torch
from torch import Tensor

from ..errors import GloamingError
from ..imaging.colour import luminance
from ..imaging.enlarge import Picked, enlarge_rows
from ..imaging.filters import blur, dilate, erode, fill, smoothstep, spread_within_edges
from ..imaging.pixels import in_strips, shrink, to_image
from ..imaging.resize import resize, scaled, size_of
from ..imaging.tiles import cell_maxima, in_tiles
from ..networks.refiners import MatteRefiner, sure_sky
from ..runtime.graphs import might, replayed
from .picture import Layer, Picture


def snap(matte: Tensor, margin: float = 0.04) -> Tensor:
    """Make the nearly clear clear, and the nearly solid solid."""
    return ((matte - margin).div_(1 - 2 * margin)).clamp_(0, 1)


def _stored(picture: Picture, matte: Layer) -> Tensor:
    """As uint8, without ripple. A matte stored twice is the same as one stored once."""
    levels = picture.render(matte, 1, torch.uint8)

    def flatten(rows: slice) -> None:
        part = levels[rows]
        # Clamps are vectorised for bytes, and comparisons are not.
        part.mul_(part.clamp(10, 11).sub_(10)).bitwise_or_(part.clamp(244, 245).sub_(244).neg_())

    in_strips(flatten, levels, picture.device)
    return levels


def clean_mask(mask: Tensor, picture: Picture) -> Tensor:
    """A user's mask at the photo's size, without the ripple that JPEG leaves in one."""
    shape, own = mask.shape[0] / mask.shape[1], picture.size[0] / picture.size[1]
    if abs(shape * own - 1) < 0.03 and abs(own - 1) > 0.1:
        raise GloamingError("The mask lies sideways to the photo. Turn it as the photo is shown.")
    if mask.shape[0] * mask.shape[1] > picture.size[0] * picture.size[1]:
        plane = shrink(mask, picture.size, picture.device)
    else:
        plane = to_image(mask, picture.device)
    return _stored(picture, lambda rows, _: enlarge_rows(plane, picture.size, rows))


def refine_matte(picture: Picture, rough: Tensor, foliage: Tensor, refiner: MatteRefiner) -> Tensor:
    """The matte as uint8 pixels [H, W, 1]."""
    matte, old_sky = _at_detail(picture.detail, picture.working, rough, foliage, refiner)
    if size_of(matte) == picture.size:
        return _stored(picture, lambda rows, _: matte[:, :, rows])
    return _stored(picture, _enlarged(picture, matte, old_sky))


@replayed
def _at_detail(
    detail: Tensor, working: Tensor, rough: Tensor, foliage: Tensor, refiner: MatteRefiner
) -> tuple[Tensor, Tensor]:
    """The matte, and the sky's colour behind everything."""
    # A pale wall is sky or not as a whole. Leaves have too many edges for that to help.
    spread = spread_within_edges(rough, blur(working, 0.5), reach=32, edge=0.03)
    rough = spread.lerp(rough, foliage)
    half = (rough.shape[2] // 2, rough.shape[3] // 2)
    sure = resize(sure_sky(rough, 2), half)
    old_sky = fill(resize(working, half), sure)
    # With no open sky to learn its colour from, the rough matte stands.
    has_sky = sure.max() >= 0.5
    matte = resize(smoothstep(rough, 0.3, 0.9), size_of(detail))
    if might(has_sky):
        refined = _refine(detail, old_sky, rough, foliage * (1 - rough), refiner)
        matte = refined.where(has_sky, matte)
    return matte, old_sky


def _reach(rough: Tensor, foliage: Tensor) -> Tensor:
    """Where sky may be: beside the rough sky, or in the trees that stand against it."""
    near = dilate(smoothstep(rough, 0.1, 0.5), 8)
    in_trees = dilate(near, 60) * smoothstep(dilate(foliage, 2), 0.3, 0.6)
    lowest = near.amax(3, keepdim=True).flip(2).cumsum(2).flip(2).clamp(max=1)
    return blur(torch.maximum(near, in_trees * dilate(lowest, 25)), 3)


def _refine(
    image: Tensor, old_sky: Tensor, rough: Tensor, foliage: Tensor, refiner: MatteRefiner
) -> Tensor:
    size = size_of(image)
    reach = resize(_reach(rough, foliage), size)
    old_sky, rough, foliage = (resize(layer, size) for layer in (old_sky, rough, foliage))
    # Open sky with no wire or bird in it is sky, and needs no network to say so.
    light = luminance(image)
    ripple = (light - blur(light, 3)).abs_()
    open_sky = (cell_maxima(ripple) < 0.025) & (cell_maxima(1 - rough) < 0.03)
    needed = (cell_maxima(reach) > 0.03) & ~open_sky
    matte = in_tiles(refiner, (image, old_sky, rough, foliage), needed, torch.ones_like(reach))
    return without_cloud_rims(snap(matte.mul_(reach)), light, rough)


def without_cloud_rims(matte: Tensor, light: Tensor, rough: Tensor) -> Tensor:
    """In open sky, a faint wire is darker than both its sides, and a cloud's rim than one alone."""
    levels = (255 * light).clamp_(0, 255).byte()
    lightest = dilate(levels, 3)
    # Sharpening leaves a shallow valley beside any step.
    valleys = erode(lightest, 3).sub_(levels) > (lightest.sub_(levels) >> 1).add_(2)
    return matte.masked_fill_(~dilate(valleys | (matte < 0.4) | (rough < 0.9), 2), 1)


@replayed
def _guides(detail: Tensor, matte: Tensor, old_sky: Tensor) -> tuple[Tensor, Tensor]:
    """The matte with its luminance and edges, and the opacity that each colour's change adds."""
    size, weight = scaled(size_of(old_sky), 2), (1 - matte).square_()
    solid = resize(weight, size)
    things = fill(resize(detail * weight, size) / solid.clamp_min(1e-4), solid)
    contrast = resize(old_sky, size) - things
    slope = contrast / (contrast.square().sum(1, keepdim=True) + 0.02)
    edges = (dilate(matte, 1) - erode(matte, 1)).mul_(4).clamp_(max=1)
    return torch.cat([matte, luminance(detail), edges], 1), slope * old_sky.any()


def _enlarged(picture: Picture, matte: Tensor, old_sky: Tensor) -> Layer:
    """Give an enlarged matte the detail that the photo has beyond the refiner's size."""
    detail = picture.detail
    planes, slope = _guides(detail, matte, old_sky)
    reached = int((matte[0, 0].amax(1) > 0).cumsum(0).argmax()) + 3
    lowest = reached * picture.size[0] / matte.shape[2]

    def layer(rows: slice, photo: Tensor) -> Tensor:
        if rows.start > lowest:
            return torch.zeros_like(photo[:, :1])
        opacity, expected, edge = enlarge_rows(planes, picture.size, rows).chunk(3, 1)
        # A wire too thin for the refiner still darkens the sky more than its grain does.
        darkening = (expected - luminance(photo)).div_(expected.add_(0.1))
        result = torch.addcmul(opacity, opacity, darkening.sub_(0.06).clamp_min_(0), value=-1.3)
        # On an edge, a pixel's place between the sky's colour and the things' is its opacity.
        edges = Picked(edge[0, 0] > 0.1, picture.size, rows)
        surprise = edges.of(photo) - edges.enlarged(detail)
        change = (surprise * edges.enlarged(slope)).sum(1, keepdim=True)
        on_edge = snap(edges.of(opacity) + change, 0.03)
        return edges.put(result, edges.of(result).lerp_(on_edge, edges.of(edge)))

    return layer
