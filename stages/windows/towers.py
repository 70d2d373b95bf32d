"""Curtain walls and far towns, whose glass is cut into many small lights."""

import torch
from torch import Tensor

from ...imaging.filters import blur, blurring, dilate, dilating, erode, smoothstep
from ...imaging.parts import Parts
from ...imaging.resize import Box, resize, scaled, size_of
from ...networks.distance import DistanceProbe
from ...networks.segmenter import SceneClass
from ...runtime.gpu.fusion import fused
from ...runtime.graphs import might
from ..segment import Scene

_LEAST_LATTICE = 110  # Fewer bright cells than this are bars and reflections.


def with_lattices(
    glass: Tensor, image: Tensor, whole_light: Tensor, box: Box, belief: Tensor
) -> Tensor:
    """Cut a curtain wall into its panes, by the lattice that the photo shows across it."""
    found, log_light = glass > 0.5, (whole_light[box] + 0.05).log_()
    relief = log_light - blur(log_light, 3)
    windows, cells = Parts(found), Parts(found & (relief > 0.07))
    cell_counts = cells.owners(windows).totals(cells.sizes >= 4)
    walls = (cell_counts > _LEAST_LATTICE) & (cell_counts * 250 > windows.sizes)
    if not might(walls):
        return glass
    # On a facade that is a curtain wall in one place, any but a small pane is a lattice too.
    facades = windows.owners(Parts(found | (belief > 0.25)))
    walls |= (facades.totals(walls) > 0)[facades.numbers] & (windows.sizes > 120)
    lamps, level = _ceiling_lamps(glass, image, log_light)
    # The glass round a lamp is not to pass for a dark bar.
    whole = (whole_light + 0.05).log_()
    whole[box] = log_light.where(~dilate(lamps, 1), log_light.minimum(level + 0.1))
    near, around = blurring(whole[box], 3), (blur(whole, sigma)[box] for sigma in (8, 30))
    cut = _only_panes(_cut(glass, lamps, log_light, near, *around))
    return glass.where(~dilate(windows.painted(walls), 2), cut)


def _ceiling_lamps(glass: Tensor, image: Tensor, log_light: Tensor) -> tuple[Tensor, Tensor]:
    """The small, warm lights that offices leave on by day, and the usual level of the glass."""
    total, weight = blur(torch.cat([log_light * glass, glass], 1), 6).chunk(2, 1)
    level = total / (weight + 1e-4)
    specks = Parts(dilate(_warm_in_glass(image, log_light, glass, level, weight), 1))
    return dilate(specks.painted(specks.sizes < 160), 1), level


@fused
def _warm_in_glass(
    image: Tensor, log_light: Tensor, glass: Tensor, level: Tensor, glazed: Tensor
) -> Tensor:
    is_warm = image[:, :1] > 1.12 * image[:, 2:]
    return is_warm & (log_light > level + 0.35) & (glass < 0.5) & (glazed > 0.4)


@fused
def _cut(
    glass: Tensor, lamps: Tensor, log_light: Tensor, near: Tensor, around: Tensor, afar: Tensor
) -> Tensor:
    relief = log_light - near
    # The flat middle of a wide cell has no relief, but is paler than the bars some way off.
    paler = log_light - (around + 0.03).minimum(afar + 0.08)
    return glass.maximum(lamps) * smoothstep(
        relief.maximum(paler.minimum(relief + 0.12)), 0.02, 0.12
    )


def _only_panes(glass: Tensor) -> Tensor:
    cells = Parts(glass > 0.5)
    _, moments = cells.moments(cells.places())
    cores = cells.totals(cells.inside(erode(glass > 0.5, 2)))
    return glass * ~dilate(cells.painted(_is_no_pane(cells.sizes, cores, *moments)), 1)


@fused
def _is_no_pane(area: Tensor, core: Tensor, wide: Tensor, skew: Tensor, tall: Tensor) -> Tensor:
    """A streak past many cells is the tower's steel, and a ragged patch is a reflection."""
    parallelogram = 12 * ((wide + 1 / 12) * (tall + 1 / 12) - skew * skew).sqrt()
    # With no core it is a run of far panes, which are lights whatever their shape.
    is_ragged = (core > 12) & (area < 0.93 * parallelogram)
    return is_ragged | (wide + tall > (0.4 * area).clamp_min(100))


def without_blots(glass: Tensor, belief: Tensor, box: Box) -> Tensor:
    """A belief that fades out in mid-facade outlines no window, and may light only small panes."""
    windows = Parts(belief > 0.5)
    on_rim = ~windows.inside(erode(belief > 0.5, 1))
    steps = windows.inside(dilate(belief, 2) - erode(belief, 2))
    vague = (windows.totals((steps - 0.37) * on_rim) < 0) & (windows.sizes > 1000)
    if not might(vague):
        return glass
    panes = Parts(glass > 0.5)
    within = resize(windows.painted(vague).float(), scaled(size_of(belief), 2))[box]
    blots = (panes.sizes > 400) & (panes.means(panes.inside(within)) > 0.3)
    return glass * ~dilate(panes.painted(blots), 2)


def far_town(scene: Scene, probe: DistanceProbe) -> Tensor:
    far = resize(probe.farness(scene.features), size_of(scene.image))
    far = far * scene.share(SceneClass.BUILDING) * erode(1 - scene.sky, 1)
    return far * ((far > 0.5).float().mean() >= 0.002)


def with_far_windows(glass: Tensor, light: Tensor, belief: Tensor, far: Tensor) -> Tensor:
    """In a `far` town, each pale dot is a lit house, and a large pane is a tower's side."""
    if not might(far > 0.5):
        return glass
    panes = Parts(glass > 0.5)
    towers = dilate(panes.painted((panes.sizes > 250) & (panes.means(panes.inside(far)) > 0.5)), 1)
    rows, columns = (torch.arange(length, device=glass.device) for length in glass.shape[2:])
    glass = glass.where(~towers, glass * ((rows % 4 < 2)[:, None] & (columns % 5 < 3)))
    log_light = blur((light + 0.05).log_(), 1)
    relief = log_light - blur(log_light, 3)
    dots = _dots(relief, dilating(relief, 2), dilating(glass > 0.5, 3), belief, far)
    return _with_dots(glass, dilating(dots, 1), relief, dilating(relief, 1))


@fused
def _dots(relief: Tensor, highest: Tensor, taken: Tensor, belief: Tensor, far: Tensor) -> Tensor:
    peaks = (relief == highest) & (relief > 0.04) & ~taken
    # The nearer the town, the more its roof tiles look like windows.
    return peaks & (far > 0.5) & (belief > 0.0015 + 0.15 * (1 - far))


@fused
def _with_dots(glass: Tensor, dots: Tensor, relief: Tensor, highest: Tensor) -> Tensor:
    return torch.maximum(glass, dots & (relief > 0.45 * highest))
