"""Finding the glass in windows, and telling rooms apart, at one size for any photo."""

from dataclasses import dataclass

import torch
from scipy import ndimage
from torch import Tensor

from ..imaging.colour import luminance
from ..imaging.filters import blur, dilate, smoothstep, spread_within_edges
from ..imaging.pixels import shrink
from ..imaging.resize import resize, scaled, size_of
from ..networks.refiners import GlassRefiner
from ..networks.segmenter import SceneClass
from .picture import Picture
from .segment import Scene

_MOST_PANES = 36  # A window with more is a whole facade, with a room behind each pane.
_LEAST_LATTICE = 110  # Fewer bright cells than this are bars and reflections.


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


def find_panes(
    picture: Picture, scene: Scene, refiner: GlassRefiner, mask: Tensor | None = None
) -> Panes:
    """A `mask` (pixels of any size) replaces the scene's windows, and no glass lies outside it."""
    size = scaled(size_of(scene.image), 2)
    image = resize(picture.detail, size)
    small = scene.windows if mask is None else shrink(mask, size_of(scene.image), picture.device)
    belief = resize(small, size)
    if mask is None:
        allowed = smoothstep(blur(dilate(small, 2), 2), 0.03, 0.12)
    else:
        allowed = smoothstep(small, 0.1, 0.9)
    allowed = resize(allowed * (1 - scene.sky), size)
    glass = smoothstep(_glass(image, belief, allowed, refiner), 0.2, 0.7).cpu()
    light, belief = luminance(image).cpu(), belief.cpu()
    if mask is not None:
        glass = _with_painted(glass, belief * resize(1 - scene.sky, size).cpu())
    glass = _with_lattices(glass, light)
    rooms, count, crowded = _rooms(glass > 0.5, belief)
    centres, extents = _shapes(rooms, count)
    area = rooms.flatten().bincount(minlength=count)
    chance = (area >= 4) * torch.where(crowded, 0.55, 1.0)
    if mask is None:
        # The segmenter is never sure of a tiny window, and should be of a large one.
        needed = 0.1 + 0.4 * smoothstep(area.float().sqrt(), 4, 24)
        chance = chance * smoothstep(_means(rooms, belief, count) / needed, 0.5, 1)
    chance[0] = 0
    grown = rooms.where(rooms > 0, dilate(rooms[None, None].float(), 2)[0, 0].long())
    levels = _means(rooms, light, count)
    water = (scene.share(SceneClass.WATER) * (1 - scene.sky)).cpu()
    return Panes(grown, _by_luminance(glass, light), light, water, centres, extents, levels, chance)


def _glass(image: Tensor, belief: Tensor, allowed: Tensor, refiner: GlassRefiner) -> Tensor:
    glass = torch.zeros_like(belief)
    rows, columns = ((allowed[0, 0].amax(axis) > 0).nonzero().flatten().tolist() for axis in (1, 0))
    if rows:
        # On the network's own grid, so that the answer does not depend on where the box begins.
        tall, wide = (slice(max(0, at[0] // 16 * 16 - 16), at[-1] + 16) for at in (rows, columns))
        box = (..., tall, wide)
        found = refiner(image[box], belief[box].clamp(0, 1)).sigmoid() * allowed[box]
        # A pane is lit or dark as a whole: its glow ends on an edge, and never in mid-glass.
        glass[box] = spread_within_edges(found, blur(image[box], 0.6), reach=64, edge=0.07)
    return glass


def _number(mask: Tensor) -> tuple[Tensor, int]:
    labels, found = ndimage.label(mask[0, 0].numpy())
    return torch.from_numpy(labels).long(), found + 1


def _owners(parts: Tensor, count: int, wholes: Tensor) -> Tensor:
    """The number of the whole that each numbered part lies in."""
    owners = torch.zeros(count, dtype=torch.long).scatter_(0, parts.flatten(), wholes.flatten())
    owners[0] = 0
    return owners


def _with_painted(glass: Tensor, mask: Tensor) -> Tensor:
    """Where a user painted solid white and no glass was found, the paint is the pane."""
    painted, count = _number(mask > 0.99)
    missed = _means(painted, glass, count) < 0.25
    missed[0] = False
    return torch.maximum(glass, dilate(missed[painted][None, None].float(), 2) * mask)


def _with_lattices(glass: Tensor, light: Tensor) -> Tensor:
    """Cut a curtain wall into its panes, by the lattice that the photo shows across it."""
    log_light = (light + 0.05).log()
    relief = log_light - blur(log_light, 3)
    windows, count = _number(glass > 0.5)
    cells, cell_count = _number((glass > 0.5) & (relief > 0.07))
    sizeable = cells.flatten().bincount(minlength=cell_count) >= 4
    cell_counts = _owners(cells, cell_count, windows)[sizeable].bincount(minlength=count)
    area = windows.flatten().bincount(minlength=count)
    walls = (cell_counts > _LEAST_LATTICE) & (cell_counts * 250 > area)
    walls[0] = False
    in_wall = dilate(walls[windows][None, None].float(), 2)
    return glass * (1 - in_wall * (1 - smoothstep(relief, 0.02, 0.12)))


def _rooms(glass: Tensor, belief: Tensor) -> tuple[Tensor, int, Tensor]:
    """Each pixel's room, the number of rooms, and whether each is one of a crowd."""
    panes, pane_count = _number(glass)
    windows, window_count = _number(glass | (dilate(belief, 1) > 0.5))
    window_of = _owners(panes, pane_count, windows)
    sizeable = panes.flatten().bincount(minlength=pane_count) >= 8
    crowded = window_of[sizeable].bincount(minlength=window_count) > _MOST_PANES
    room_of = torch.where(crowded[window_of], torch.arange(pane_count) + window_count, window_of)
    count = window_count + pane_count
    return room_of[panes], count, torch.arange(count) >= window_count


def _means(rooms: Tensor, values: Tensor, count: int) -> Tensor:
    flat = rooms.flatten()
    return flat.bincount(values.flatten(), count).float() / flat.bincount(
        minlength=count
    ).clamp_min(1)


def _shapes(rooms: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The centre and half-size of the upright rectangle with each room's moments."""
    places = rooms.nonzero()
    owners = rooms[places[:, 0], places[:, 1]]
    places = places.flip(1).float()
    centres = torch.stack([_means(owners, axis, count) for axis in places.T], 1)
    spreads = [_means(owners, axis, count) for axis in (places - centres[owners]).square().T]
    return centres, (3 * torch.stack(spreads, 1) + 0.25).sqrt()


def _by_luminance(glass: Tensor, light: Tensor) -> Tensor:
    """A local line through each pixel, so that glass ends on the full-size photo's own edges."""
    moments = blur(torch.cat([light, glass, light * light, light * glass], 1), 0.9)
    mean_light, mean_glass, square, product = moments.split(1, 1)
    slope = (product - mean_light * mean_glass) / (square - mean_light.square() + 1e-3)
    return torch.cat([slope, glass - slope * light], 1)
