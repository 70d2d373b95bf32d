"""Which pixels of a facade are glass: the refiner's answer, and what is known of real panes."""

from typing import NamedTuple

import torch
from torch import Tensor

from ...imaging.colour import luminance, to_bytes
from ...imaging.filters import blur, dilate, erode, eroding, smoothstep, spread_within_edges
from ...imaging.parts import Parts
from ...imaging.resize import Box, resize, scaled, size_of
from ...networks.distance import DistanceProbe
from ...networks.refiners import GlassRefiner
from ...networks.segmenter import SceneClass
from ...runtime.gpu.fusion import fused
from ...runtime.gpu.launch import is_queued
from ...runtime.graphs import meanwhile, might
from ..segment import Scene
from .towers import far_town, with_far_windows, with_lattices, without_blots

_MARGIN = 48  # With less, the refiner sees the border of its box, and a GPU finds other panes.


class Glass(NamedTuple):
    """At twice the working size. All but `light` cover only the `box`."""

    box: Box
    light: Tensor
    image: Tensor
    glass: Tensor
    doubt: Tensor  # From 0 where the refiner is sure of glass close by, to 1.
    belief: Tensor  # The segmenter's, or the user's.
    is_far: Tensor


@torch.no_grad()  # So that the refiner may run in bands.
def find_glass(
    detail: Tensor,
    scene: Scene,
    mask: Tensor | None,
    still: Tensor,
    refiner: GlassRefiner,
    probe: DistanceProbe,
) -> Glass:
    """`still` is where water mirrors the shore, at any size."""
    size, solid = scaled(size_of(scene.image), 2), 1 - scene.sky
    if mask is None:
        belief, far = scene.windows, far_town(scene, probe)
        allowed = _allowed(scene.windows) * solid
    else:
        belief, far = mask, torch.zeros_like(solid)
        allowed = smoothstep(belief, 0.1, 0.9) * solid
    box, whole = _box_around(allowed + (far > 0.5)), resize(detail, size)
    image, whole_light = whole[box].contiguous(), luminance(whole)
    belief, rough, allowed, far = (
        resize(one, size)[box].contiguous() for one in (belief, evened(belief), allowed, far)
    )
    light = whole_light[box].contiguous()
    # Neither in tiles nor at half precision: one changed pixel can join two rooms into one.
    with meanwhile(lambda: _in_front(image, light, scene, box), image) as in_front:
        logits = refiner(image, rough.clamp(0, 1))
    logits -= in_front
    # A reflected window is too dim for the refiner to be sure of.
    mirrored = resize(still, size)[box] if might(still > 0) else still.new_zeros(1, 1, 1, 1)
    logits.addcmul_(mirrored, belief, value=4)
    found = logits.sigmoid_().mul_(allowed)
    settled = _settled(found, image)
    glass = with_bars(smoothstep(settled, 0.3, 0.75), found)
    if mask is None:
        doubt = doubt_of(settled) * smoothstep(mirrored, 0.3, 0)
        glass = without_blots(
            with_lattices(glass, image, whole_light, box, belief), scene.windows, box
        )
        glass = with_far_windows(without_strays(glass, image, belief), light, belief, far)
    else:
        doubt = torch.zeros_like(glass)
        glass = _with_painted(glass, belief * resize(solid, size)[box])
        glass = with_lattices(glass, image, whole_light, box, belief)
    return Glass(box, whole_light, image, glass, doubt, belief, far > 0.5)


def evened(belief: Tensor) -> Tensor:
    """Where a whole window is faint, the refiner would leave holes in its plain panes."""
    return belief / blur(dilate(belief, 10), 5).clamp_min(0.45)


def _allowed(belief: Tensor) -> Tensor:
    """Round a faint window, but only within a sure one."""
    near = blur(dilate(belief, 2), 2)
    within = smoothstep(blur(belief, 0.7) / (near + 0.01), 0.02, 0.2)
    return smoothstep(near, 0.03, 0.12) * within


def _box_around(allowed: Tensor) -> Box:
    """At twice the size, and on the refiner's grid, so that where it begins changes nothing."""
    if is_queued(allowed):
        return ..., slice(0, None), slice(0, None)
    used = ((allowed[0, 0].amax(axis) > 0).nonzero().flatten().tolist() or [0] for axis in (1, 0))
    tall, wide = (
        slice(max(0, at[0] // 8 * 16 - _MARGIN), at[-1] // 8 * 16 + 16 + _MARGIN) for at in used
    )
    return ..., tall, wide


def _in_front(image: Tensor, light: Tensor, scene: Scene, box: Box) -> Tensor:
    """Logits against glass. The refiner cannot tell a plant or a person from a reflection."""
    kinds = [scene.classes[:, kind, None] for kind in (SceneClass.VEGETATION, SceneClass.OBJECT)]
    near = smoothstep(blur(dilate(torch.cat(kinds, 1), 1), 1.5), 0.1, 0.45)
    by_day = torch.cat([luminance(scene.image) * scene.windows, scene.windows], 1)
    total, weight = blur(resize(by_day, size_of(near)), 2.5).chunk(2, 1)
    maps = torch.cat([near, blur(dilate(kinds[1], 3), 1.5), total / (weight + 1e-4)], 1)
    return _against_glass(image, light, resize(maps, scaled(size_of(scene.image), 2))[box])


@fused
def _against_glass(image: Tensor, light: Tensor, maps: Tensor) -> Tensor:
    plants, things, crowd, usual = maps.chunk(4, 1)
    # Hair, chairs and frames are often far darker than the window behind them.
    black = smoothstep((light + 0.03) / (usual + 0.03), 0.65, 0.35)
    black *= smoothstep(crowd, 0.05, 0.2).mul_(3).add_(0.3)
    _, green, blue = image.chunk(3, 1)
    leaves = smoothstep(green - blue, 0.04, 0.16).mul_(plants)
    return leaves.mul_(7).add_(things, alpha=2).add_(black)


def _settled(found: Tensor, image: Tensor) -> Tensor:
    # A pane is lit or dark as a whole: its glow ends on an edge, and never in mid-glass.
    # The root tells a black frame from dark glass.
    guide = blur(image, 0.6).add_(0.02).sqrt_()
    return spread_within_edges(found, guide, reach=64, edge=0.06)


def doubt_of(settled: Tensor) -> Tensor:
    """A sure pane has none, right up to its edge. One that peters out has more and more."""
    return smoothstep(blur(dilate(settled, 2), 1.5), 0.92, 0.35)


def with_bars(glass: Tensor, found: Tensor) -> Tensor:
    """Settling fills the faint, thin bars that the refiner `found`, and this draws them again."""
    levels = to_bytes(found)
    return _without_valleys(glass, levels, eroding(dilate(levels, 2), 2))


@fused
def _without_valleys(glass: Tensor, levels: Tensor, closed: Tensor) -> Tensor:
    return glass * smoothstep(closed.sub_(levels).float(), 165, 70)


def _with_painted(glass: Tensor, mask: Tensor) -> Tensor:
    """Where a user painted solid white and no glass was found, the paint is the pane."""
    painted = Parts(mask > 0.99)
    return torch.maximum(
        glass, dilate(painted.painted(painted.means(painted.inside(glass)) < 0.25), 2) * mask
    )


def without_strays(glass: Tensor, image: Tensor, belief: Tensor) -> Tensor:
    """A real pane ends on the photo's edges, and is like the rest of its window's glass."""
    found = glass > 0.5
    panes, windows = Parts(found), Parts(found | (belief > 0.5))
    levels = to_bytes(image)
    around = (panes.inside(pick(levels, 3))[:, None] for pick in (erode, dilate))
    supported = panes.totals(_support(*around, panes.inside(erode(found, 1)))[0]) > 0

    by_window, areas = panes.owners(windows), panes.sizes
    window_of, glass_areas = by_window.numbers, by_window.totals(areas)
    largest = by_window.greatest(areas)[window_of]
    own = panes.means((panes.inside(image) + 0.08).log_())
    usual = by_window.totals(own * areas) / glass_areas.clamp_min(1)
    speck = (areas < 0.03 * largest) & (areas < 400) & (largest < 50_000)
    unlike = (own - usual[:, window_of]).abs().amax(0) > 0.35
    # From afar a door has the look of a window, but its only "glass" is a shadow or two.
    alone = (areas > 0.9 * glass_areas[window_of]) & (areas > 200)
    glazed = (glass_areas / windows.sizes.clamp_min(1))[window_of] > 0.12 + 0.2 * alone
    return glass * dilate(panes.painted(supported & glazed & ~(speck & unlike)), 2)


@fused
def _support(darkest: Tensor, lightest: Tensor, is_core: Tensor) -> Tensor:
    """What each pixel of a pane's rim says for it."""
    contrast = (lightest + 0.08 * 255) / (darkest + 0.08 * 255)
    return (smoothstep(contrast.amax(0).log_(), 0.08, 0.25) - 0.75) * ~is_core
