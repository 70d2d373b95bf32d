"""A photo's panes and the rooms behind them, found at one size for any photo."""

from dataclasses import dataclass
from types import EllipsisType

import torch
from torch import Tensor

from ..imaging.colour import luminance
from ..imaging.filters import blur, dilate, erode, smoothstep
from ..imaging.parts import Parts, means
from ..imaging.pixels import shrink
from ..imaging.resize import resize, scaled, size_of
from ..models import Models
from ..networks.segmenter import SceneClass
from .glass import (
    refined_glass,
    with_black_glass,
    with_far_windows,
    with_lattices,
    with_painted,
    without_strays,
)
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
    size, solid = scaled(size_of(scene.image), 2), 1 - scene.sky
    small = scene.windows if mask is None else shrink(mask, size_of(scene.image), picture.device)
    if mask is None:
        allowed = smoothstep(blur(dilate(small, 2), 2), 0.03, 0.12) * solid
        far = resize(models.distance.farness(scene.features), size_of(small))
        far = far * scene.share(SceneClass.BUILDING) * erode(solid, 1)
        if (far > 0.5).float().mean() < 0.002:
            far = far * 0
    else:
        allowed = smoothstep(small, 0.1, 0.9) * solid
        far = allowed * 0
    box, whole = _box_around(allowed + (far > 0.5)), resize(picture.detail, size)
    image = whole[box].contiguous()
    belief, allowed, far = (resize(one, size)[box].contiguous() for one in (small, allowed, far))
    glass = refined_glass(image, belief, allowed, models.glass).cpu()
    whole_light, belief, is_far = luminance(whole).cpu(), belief.cpu(), far.cpu() > 0.5
    light = whole_light[box].contiguous()
    if mask is None:
        glass = with_lattices(with_black_glass(glass, light, belief), light, belief)
        glass = without_strays(glass, image.cpu(), belief)
        glass = with_far_windows(glass, light, belief, far.cpu())
    else:
        glass = with_painted(glass, belief * resize(solid, size)[box].cpu())
        glass = with_lattices(glass, light, belief)

    panes = Parts(glass > 0.5)
    room_of, crowded = _rooms(panes, Parts((glass > 0.5) | dilate(belief > 0.5, 1) & ~is_far))
    owners, count = room_of[panes.numbers], len(crowded)
    area = owners.bincount(minlength=count)
    crowded |= means(owners, panes.inside(is_far), count) > 0.5
    chance = (area >= 4) * torch.where(crowded, 0.55, 1.0)
    if mask is None:
        # The segmenter is never sure of a tiny window, and should be of a large one.
        needed = 0.07 + 0.43 * smoothstep(area.float().sqrt(), 4, 24)
        chance = chance * smoothstep(
            means(owners, panes.inside(belief + 0.1 * is_far), count) / needed, 0.5, 1
        )
    across, down = panes.places % glass.shape[3], panes.places // glass.shape[3]
    centres, extents = _shapes(owners, count, across + box[2].start, down + box[1].start)
    rooms, lines = torch.zeros(size, dtype=torch.int32), torch.zeros(1, 2, *size)
    numbered = panes.painted(room_of.int())
    rooms[box] = numbered.where(numbered > 0, dilate(numbered, 2))[0, 0]
    lines[box] = _by_luminance(glass, light)
    levels = means(owners, panes.inside(light), count)
    water = (scene.share(SceneClass.WATER) * solid).cpu()
    return Panes(rooms, lines, whole_light, water, centres, extents, levels, chance)


def _box_around(allowed: Tensor) -> tuple[EllipsisType, slice, slice]:
    """At twice the size, and on the refiner's grid, so that where it begins changes nothing."""
    used = ((allowed[0, 0].amax(axis) > 0).nonzero().flatten().tolist() or [0] for axis in (1, 0))
    tall, wide = (slice(max(0, at[0] // 8 * 16 - 16), at[-1] // 8 * 16 + 32) for at in used)
    return ..., tall, wide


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
