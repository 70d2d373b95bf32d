"""A photo's panes and the rooms behind them, found at one size for any photo."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ...imaging.enlarge import sample_at
from ...imaging.filters import blurring, dilate, erode, smoothstep
from ...imaging.parts import Groups, Parts
from ...imaging.resize import resize, size_of
from ...models import Models
from ...networks.distance import DistanceProbe
from ...networks.lanterns import LanternFinder
from ...networks.refiners import GlassRefiner
from ...runtime.gpu.fusion import fused
from ...runtime.graphs import meanwhile, replayed
from ..picture import Picture
from ..segment import Scene
from ..water import Water, water_in, with_reflections
from .glass import find_glass
from .lanterns import find_lanterns
from .leaves import without_leaves

_MOST_PANES = 36  # A window with more is a whole facade, with a room behind each pane.


@dataclass(frozen=True)
class Panes:
    """Glass, and the numbered rooms behind it. Room 0 is everything else."""

    rooms: Tensor  # [H, W]
    glass: Tensor  # [1, 2, H, W]: a slope and an offset that take luminance to glass.
    light: Tensor  # [1, 1, H, W]: the photo's luminance.
    doubt: Tensor  # [1, 1, H, W]: that it is glass, from 0 to 1.
    water: Water
    centres: Tensor  # [2, N]: across and down, in pixels.
    extents: Tensor  # [2, N]: half the width and height.
    slopes: Tensor  # [N]: how far the sill falls for each pixel across.
    levels: Tensor  # [N]: the glass's mean luminance by day.
    leafiness: Tensor  # [N]: how much of that is trees in reflection, from 0 to 1.
    chance: Tensor  # [N]: how likely to be lit, against an ordinary window.
    originals: Tensor  # [N]: the room that it is a reflection of, or else its own number.
    lanterns: Tensor  # As `find_lanterns` gives them.


def find_panes(picture: Picture, scene: Scene, models: Models, mask: Tensor | None = None) -> Panes:
    """A `mask` (pixels of any size) replaces the scene's windows, and no other glass is lit."""
    small = None if mask is None else picture.at_working_size(mask)
    return _panes(picture.detail, scene, small, models.glass, models.distance, models.lanterns)


@replayed
def _panes(
    detail: Tensor,
    scene: Scene,
    mask: Tensor | None,
    refiner: GlassRefiner,
    probe: DistanceProbe,
    finder: LanternFinder,
) -> Panes:
    def lanterns() -> Tensor:
        return find_lanterns(scene, finder) if mask is None else detail.new_zeros(0, 5)

    with meanwhile(lanterns, detail) as found:
        return _glazed(detail, scene, mask, refiner, probe, found)


def _glazed(
    detail: Tensor,
    scene: Scene,
    mask: Tensor | None,
    refiner: GlassRefiner,
    probe: DistanceProbe,
    lanterns: Tensor,
) -> Panes:
    water = water_in(scene)
    scene = replace(scene, windows=with_reflections(scene.windows, water))
    mask = None if mask is None else with_reflections(mask, water)
    found = find_glass(detail, scene, mask, water.clear, refiner, probe)
    box, whole_light, _, glass, doubt, belief, is_far = found
    size, light = size_of(whole_light), whole_light[box].contiguous()
    panes = Parts(glass > 0.5)
    room_of, crowded = _rooms(panes, Parts((glass > 0.5) | dilate(belief > 0.5, 1) & ~is_far))
    rooms = Groups(room_of[panes.numbers], len(crowded))
    crowded |= rooms.means(panes.inside(is_far)) > 0.5
    chance = (rooms.sizes >= 4) * (1 - 0.45 * crowded)
    if mask is None:
        # The segmenter is never sure of a tiny window, and should be of a large one.
        needed = 0.07 + 0.43 * smoothstep(rooms.sizes.sqrt(), 4, 24)
        believed = rooms.means(panes.inside(belief + 0.1 * is_far))
        chance = chance * smoothstep(believed / needed, 0.5, 1)
    centres, extents, slopes = _shapes(rooms, panes.places(box[2].start, box[1].start))
    numbers, lines = glass.new_zeros(size, dtype=torch.int32), glass.new_zeros(1, 2, *size)
    numbered = panes.painted(room_of.int())
    numbers[box] = numbered.where(numbered > 0, dilate(numbered, 2))[0, 0]
    whole_doubt = torch.zeros_like(whole_light)
    whole_doubt[box] = doubt
    lines[box] = _by_luminance(without_leaves(found, scene) if mask is None else glass, light)
    levels = rooms.means(panes.inside(light))
    leafiness = _leafiness(light, glass, panes, rooms)
    originals = _originals(numbers, centres, water, keep_lone=mask is not None)
    of_rooms = (centres, extents, slopes, levels, leafiness, chance, originals)
    return Panes(numbers, lines, whole_light, whole_doubt, water, *of_rooms, lanterns)


def _leafiness(light: Tensor, glass: Tensor, panes: Parts, rooms: Groups) -> Tensor:
    """The folds of curtains and the slats of blinds run one way, and leaves every way."""
    maps = light, light.roll(1, 3), light.roll(1, 2), erode(glass > 0.5, 2)
    return _every_way(*rooms.means(_slope_products(*map(panes.inside, maps))))


@fused
def _slope_products(here: Tensor, left: Tensor, above: Tensor, is_core: Tensor) -> Tensor:
    across, down = (
        ((beside + 0.18) / (here + 0.18)).log_().clamp_(-0.1, 0.1) * is_core
        for beside in (left, above)
    )
    return torch.stack([across * across, across * down, down * down])


@fused
def _every_way(wide: Tensor, skew: Tensor, tall: Tensor) -> Tensor:
    least = (wide + tall) / 2 - torch.hypot((wide - tall) / 2, skew)
    return smoothstep(least, 0.02**2, 0.045**2)


def _originals(rooms: Tensor, centres: Tensor, water: Water, keep_lone: bool) -> Tensor:
    """A lone reflection, of no room, is one of room 0 and stays dark."""
    across, down = centres
    source, clear = sample_at(
        torch.cat([water.source, water.clear], 1), size_of(rooms), down, across
    )[0, :, 0]
    row = ((source + 0.5) * (len(rooms) / water.source.shape[2])).long().clamp_(0, len(rooms) - 1)
    own = torch.arange(len(row), device=row.device)
    shown = rooms.take(row * rooms.shape[1] + across.long()).long()
    return shown.where((clear > 0.3) & (shown >= keep_lone), own)


def quartered(image: Tensor) -> Tensor:
    """The size at which light spills and is reflected."""
    return resize(image, (image.shape[2] // 4, image.shape[3] // 4))


def _rooms(panes: Parts, windows: Parts) -> tuple[Tensor, Tensor]:
    """Each pane's room, and whether each room is one of a crowd."""
    by_window = panes.owners(windows)
    crowded = by_window.totals(panes.sizes >= 8) > _MOST_PANES
    numbers = torch.arange(windows.count + panes.count, device=crowded.device)
    room_of = numbers[windows.count :].where(crowded[by_window.numbers], by_window.numbers)
    return room_of, numbers >= windows.count


def _shapes(rooms: Groups, places: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The centre, half-size and slope of the upright parallelogram with each room's moments."""
    centres, (wide, skew, tall) = rooms.moments(places)
    slopes = skew / (wide + 4)
    spreads = torch.stack([wide, (tall - slopes * skew).clamp_min(0)])
    return centres, (3 * spreads + 0.25).sqrt(), slopes


def _by_luminance(glass: Tensor, light: Tensor) -> Tensor:
    """A local line through each pixel, so that glass ends on the full-size photo's own edges."""
    moments = (blurring(moment, 0.9) for moment in (light, glass, light * light, light * glass))
    return _line_through(glass, light, *moments)


@fused
def _line_through(glass: Tensor, light: Tensor, *moments: Tensor) -> Tensor:
    mean_light, mean_glass, square, product = moments
    variance = square.addcmul_(mean_light, mean_light, value=-1).add_(1e-3)
    slope = product.addcmul_(mean_light, mean_glass, value=-1).div_(variance)
    return torch.cat([slope, torch.addcmul(glass, slope, light, value=-1)], 1)
