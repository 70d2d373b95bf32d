"""A photo's panes and the rooms behind them, found at one size for any photo."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..imaging.filters import blur, dilate, smoothstep
from ..imaging.parts import Parts, means
from ..imaging.resize import size_of
from ..models import Models
from ..networks.segmenter import SceneClass
from .glass import find_glass
from .picture import Picture
from .segment import Scene

_MOST_PANES = 36  # A window with more is a whole facade, with a room behind each pane.


@dataclass(frozen=True)
class Panes:
    """Glass, and the numbered rooms behind it, on the CPU. Room 0 is everything else."""

    rooms: Tensor  # [H, W]
    glass: Tensor  # [1, 2, H, W]: a slope and an offset that take luminance to glass.
    light: Tensor  # [1, 1, H, W]: the photo's luminance.
    water: Tensor  # [1, 1, h, w]: where the lights are reflected.
    centres: Tensor  # [N, 2]: across and down, in pixels.
    extents: Tensor  # [N, 2]: half the width and height.
    levels: Tensor  # [N]: the glass's mean luminance by day.
    chance: Tensor  # [N]: how likely to be lit, against an ordinary window.


def find_panes(picture: Picture, scene: Scene, models: Models, mask: Tensor | None = None) -> Panes:
    """A `mask` (pixels of any size) replaces the scene's windows, and no glass lies outside it."""
    box, whole_light, glass, belief, is_far = find_glass(picture, scene, models, mask)
    size, light = size_of(whole_light), whole_light[box].contiguous()
    panes = Parts(glass > 0.5)
    room_of, crowded = _rooms(panes, Parts((glass > 0.5) | dilate(belief > 0.5, 1) & ~is_far))
    owners, count = room_of[panes.numbers], len(crowded)
    area = owners.bincount(minlength=count)
    crowded |= means(owners, panes.inside(is_far), count) > 0.5
    chance = (area >= 4) * torch.where(crowded, 0.55, 1.0)
    if mask is None:
        # The segmenter is never sure of a tiny window, and should be of a large one.
        needed = 0.07 + 0.43 * smoothstep(area.float().sqrt(), 4, 24)
        believed = means(owners, panes.inside(belief + 0.1 * is_far), count)
        chance = chance * smoothstep(believed / needed, 0.5, 1)
    across, down = panes.places % glass.shape[3], panes.places // glass.shape[3]
    centres, extents = _shapes(owners, count, across + box[2].start, down + box[1].start)
    rooms, lines = torch.zeros(size, dtype=torch.int32), torch.zeros(1, 2, *size)
    numbered = panes.painted(room_of.int())
    rooms[box] = numbered.where(numbered > 0, dilate(numbered, 2))[0, 0]
    lines[box] = _by_luminance(glass, light)
    levels = means(owners, panes.inside(light), count)
    water = (scene.share(SceneClass.WATER) * (1 - scene.sky)).cpu()
    return Panes(rooms, lines, whole_light, water, centres, extents, levels, chance)


def _rooms(panes: Parts, windows: Parts) -> tuple[Tensor, Tensor]:
    """Each pane's room, and whether each room is one of a crowd."""
    window_of = panes.owners(windows)
    crowded = window_of[panes.areas >= 8].bincount(minlength=windows.count) > _MOST_PANES
    room_of = torch.where(crowded[window_of], torch.arange(panes.count) + windows.count, window_of)
    return room_of, torch.arange(windows.count + panes.count) >= windows.count


def _shapes(owners: Tensor, count: int, *places: Tensor) -> tuple[Tensor, Tensor]:
    """The centre and half-size of the upright rectangle with each room's moments."""
    centres = [means(owners, axis, count) for axis in places]
    pairs = zip(places, centres, strict=True)
    spreads = [means(owners, (axis - centre[owners]).square(), count) for axis, centre in pairs]
    return torch.stack(centres, 1), (3 * torch.stack(spreads, 1) + 0.25).sqrt()


def _by_luminance(glass: Tensor, light: Tensor) -> Tensor:
    """A local line through each pixel, so that glass ends on the full-size photo's own edges."""
    mean_light, mean_glass, square, product = (
        blur(moment, 0.9) for moment in (light, glass, light * light, light * glass)
    )
    variance = square.addcmul_(mean_light, mean_light, value=-1).add_(1e-3)
    slope = product.addcmul_(mean_light, mean_glass, value=-1).div_(variance)
    return torch.cat([slope, torch.addcmul(glass, slope, light, value=-1)], 1)
