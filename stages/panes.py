"""A photo's panes and the rooms behind them, found at one size for any photo."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..graphs import replayed
from ..imaging.filters import blur, dilate, smoothstep
from ..imaging.parts import Groups, Parts
from ..imaging.resize import resize, size_of
from ..models import Models
from ..networks.distance import DistanceProbe
from ..networks.refiners import GlassRefiner
from ..networks.segmenter import SceneClass
from .glass import find_glass
from .picture import Picture
from .reflections import Water, water_of
from .segment import Scene

_MOST_PANES = 36  # A window with more is a whole facade, with a room behind each pane.


@dataclass(frozen=True)
class Panes:
    """Glass, and the numbered rooms behind it. Room 0 is everything else."""

    rooms: Tensor  # [H, W]
    glass: Tensor  # [1, 2, H, W]: a slope and an offset that take luminance to glass.
    light: Tensor  # [1, 1, H, W]: the photo's luminance.
    water: Water
    centres: Tensor  # [2, N]: across and down, in pixels.
    extents: Tensor  # [2, N]: half the width and height.
    levels: Tensor  # [N]: the glass's mean luminance by day.
    chance: Tensor  # [N]: how likely to be lit, against an ordinary window.


def find_panes(picture: Picture, scene: Scene, models: Models, mask: Tensor | None = None) -> Panes:
    """A `mask` (pixels of any size) replaces the scene's windows, and no glass lies outside it."""
    small = None if mask is None else picture.at_working_size(mask)
    return _panes(picture.detail, scene, small, models.glass, models.distance)


@replayed
def _panes(
    detail: Tensor, scene: Scene, mask: Tensor | None, refiner: GlassRefiner, probe: DistanceProbe
) -> Panes:
    box, whole_light, glass, belief, is_far = find_glass(detail, scene, mask, refiner, probe)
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
    across, down = panes.places % glass.shape[3], panes.places // glass.shape[3]
    centres, extents = _shapes(rooms, torch.stack([across + box[2].start, down + box[1].start]))
    numbers, lines = glass.new_zeros(size, dtype=torch.int32), glass.new_zeros(1, 2, *size)
    numbered = panes.painted(room_of.int())
    numbers[box] = numbered.where(numbered > 0, dilate(numbered, 2))[0, 0]
    lines[box] = _by_luminance(glass, light)
    levels = rooms.means(panes.inside(light))
    water = water_of(scene.share(SceneClass.WATER) * (1 - scene.sky), quartered(whole_light))
    return Panes(numbers, lines, whole_light, water, centres, extents, levels, chance)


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


def _shapes(rooms: Groups, places: Tensor) -> tuple[Tensor, Tensor]:
    """The centre and half-size of the upright rectangle with each room's moments."""
    centres = rooms.means(places)
    spreads = rooms.means((places - centres[:, rooms.numbers]).square_())
    return centres, (3 * spreads + 0.25).sqrt()


def _by_luminance(glass: Tensor, light: Tensor) -> Tensor:
    """A local line through each pixel, so that glass ends on the full-size photo's own edges."""
    mean_light, mean_glass, square, product = (
        blur(moment, 0.9) for moment in (light, glass, light * light, light * glass)
    )
    variance = square.addcmul_(mean_light, mean_light, value=-1).add_(1e-3)
    slope = product.addcmul_(mean_light, mean_glass, value=-1).div_(variance)
    return torch.cat([slope, torch.addcmul(glass, slope, light, value=-1)], 1)
