"""From a rough sky mask to a matte at the photo's full size."""

import torch
from torch import Tensor

from ..errors import GloamingError
from ..imaging.colour import luminance, to_bytes
from ..imaging.enlarge import enlarge_rows, enlarging, pick
from ..imaging.filters import (
    blur,
    dilate,
    dilating,
    eroding,
    fill,
    ratio,
    smoothstep,
    spread_within_edges,
)
from ..imaging.pixels import in_strips, shrink, to_image
from ..imaging.resize import resize, resizing, scaled, size_of
from ..imaging.tiles import cell_maxima, in_tiles
from ..networks.refiners import MatteRefiner, sure_sky
from ..runtime.gpu.fusion import fused, planewise
from ..runtime.graphs import meanwhile, might, replayed
from .picture import Layer, Picture


@planewise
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
        light = luminance(detail)
        refined = _refine(detail, light, old_sky, rough, foliage * (1 - rough), refiner)
        matte = without_pockets(refined, light, working).where(has_sky, matte)
    return matte, old_sky


def _reach(rough: Tensor, foliage: Tensor) -> Tensor:
    """Where sky may be: beside the rough sky, or in the trees that stand against it."""
    near = dilate(smoothstep(rough, 0.1, 0.5), 8)
    in_trees = dilate(near, 60) * smoothstep(dilate(foliage, 2), 0.3, 0.6)
    lowest = near.amax(3, keepdim=True).flip(2).cumsum(2).flip(2).clamp(max=1)
    return blur(torch.maximum(near, in_trees * dilate(lowest, 25)), 3)


def _refine(
    image: Tensor,
    light: Tensor,
    old_sky: Tensor,
    rough: Tensor,
    foliage: Tensor,
    refiner: MatteRefiner,
) -> Tensor:
    size = size_of(image)
    with meanwhile(lambda: resize(_reach(rough, foliage), size), image) as reach:
        inputs = image, *(resize(layer, size) for layer in (old_sky, rough, foliage))
        matte = in_tiles(refiner, inputs, lambda: _doubtful_cells(light, inputs[2], reach))
    return without_cloud_rims(snap(matte.mul_(reach)), light, inputs[2])


def _doubtful_cells(light: Tensor, rough: Tensor, reach: Tensor) -> Tensor:
    """Open sky with no wire or bird in it is sky, and needs no network to say so."""
    ripple = (light - blur(light, 3)).abs_()
    open_sky = (cell_maxima(ripple) < 0.025) & (cell_maxima(1 - rough) < 0.03)
    return (cell_maxima(reach) > 0.03) & ~open_sky


def without_cloud_rims(matte: Tensor, light: Tensor, rough: Tensor) -> Tensor:
    """In open sky, a faint wire is darker than both its sides, and a cloud's rim than one alone."""
    levels = to_bytes(light)
    lightest = dilate(levels, 3)
    things = _things(levels, lightest, eroding(lightest, 3), matte, rough)
    return matte.masked_fill_(~dilate(things, 2), 1)


@fused
def _things(
    levels: Tensor, lightest: Tensor, closed: Tensor, matte: Tensor, rough: Tensor
) -> Tensor:
    # Sharpening leaves a shallow valley beside any step.
    valleys = closed.sub_(levels) > (lightest.sub_(levels) >> 1).add_(2)
    return valleys | (matte < 0.4) | (rough < 0.9)


def without_pockets(matte: Tensor, light: Tensor, working: Tensor) -> Tensor:
    """Where sky runs on into a corner with no edge across it, the corner is sky too."""
    around = spread_within_edges(resize(matte, size_of(working)), working, reach=32, edge=0.05)
    levels = to_bytes(light)
    extremes = dilating(levels, 2), eroding(levels, 2)
    lacking = _lacking(matte, resizing(around, size_of(matte)), *extremes)
    return _topped_up(matte, lacking, dilating(lacking, 3))


@fused
def _lacking(matte: Tensor, around: Tensor, lightest: Tensor, darkest: Tensor) -> Tensor:
    """In levels of 255, and only where the photo is flat."""
    is_flat = smoothstep(lightest.sub_(darkest).float(), 12, 5)
    return smoothstep(around, 0.45, 0.75).sub_(matte).clamp_min_(0).mul_(is_flat).mul_(255).byte()


@fused
def _topped_up(matte: Tensor, lacking: Tensor, beside: Tensor) -> Tensor:
    """The pocket's rim rises with it, or it would stay as an outline."""
    rim = smoothstep(matte, 0.05, 0.5).mul_(beside)
    return matte.add_(rim.maximum(lacking.float()), alpha=1 / 255).clamp_(max=1)


@replayed
def _guides(detail: Tensor, matte: Tensor, old_sky: Tensor) -> tuple[Tensor, Tensor]:
    """The matte with its luminance and edges, and the opacity that each colour's change adds."""
    size, weight = scaled(size_of(old_sky), 2), (1 - matte).square_()
    solid = resize(weight, size)
    things = fill(ratio(resizing(detail * weight, size), solid, 1e-4), solid)
    planes = _with_edges(matte, detail, dilating(matte, 1), eroding(matte, 1))
    return planes, _slope(resizing(old_sky, size), things, old_sky.any())


@fused
def _with_edges(matte: Tensor, detail: Tensor, most: Tensor, least: Tensor) -> Tensor:
    return torch.cat([matte, luminance(detail), (most - least).mul_(4).clamp_(max=1)], 1)


@fused
def _slope(old_sky: Tensor, things: Tensor, has_sky: Tensor) -> Tensor:
    contrast = old_sky - things
    return contrast / (contrast.square().sum(1, keepdim=True) + 0.02) * has_sky


def _enlarged(picture: Picture, matte: Tensor, old_sky: Tensor) -> Layer:
    """Give an enlarged matte the detail that the photo has beyond the refiner's size."""
    detail = picture.detail
    planes, slope = _guides(detail, matte, old_sky)
    zoom, row_maxima = matte.shape[2] / picture.size[0], matte[0, 0].amax(1)

    def layer(rows: slice, photo: Tensor) -> Tensor:
        if not might(row_maxima[max(0, int(rows.start * zoom) - 2) : int(rows.stop * zoom) + 2]):
            return torch.zeros_like(photo[:, :1])
        result, opacity, edge = _with_wires(enlarging(planes, picture.size, rows), photo)
        edges = pick(lambda: edge[0, 0] > 0.1, picture.size, rows, photo)
        given = map(edges.of, (result, opacity, edge, photo))
        return edges.put(result, _on_edges(*given, edges.enlarged(detail), edges.enlarged(slope)))

    return layer


@fused
def _with_wires(planes: Tensor, photo: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A wire too thin for the refiner still darkens the sky more than its grain does."""
    opacity, expected, edge = planes.chunk(3, 1)
    darkening = (expected - luminance(photo)).div_(expected.add_(0.1)).sub_(0.06).clamp_min_(0)
    return torch.addcmul(opacity, opacity, darkening, value=-1.3), opacity, edge


@fused
def _on_edges(
    result: Tensor, opacity: Tensor, edge: Tensor, photo: Tensor, expected: Tensor, slope: Tensor
) -> Tensor:
    """There, a pixel's place between the sky's colour and the things' is its opacity."""
    change = ((photo - expected) * slope).sum(1, keepdim=True)
    return result.lerp_(snap(opacity + change, 0.03), edge * (edge > 0.1))
