"""Telling windows apart, and glass from frames. It runs on the CPU, at one size for any photo."""

from dataclasses import dataclass

import torch
from scipy import ndimage
from torch import Tensor

from ..imaging.colour import luminance
from ..imaging.filters import blur, dilate, smoothstep
from ..imaging.pixels import shrink
from ..imaging.resize import resize, scaled, size_of
from ..networks.segmenter import SceneClass
from .picture import Picture
from .segment import Scene

LEVELS = 32  # Steps of luminance in a window's histogram and response.


@dataclass(frozen=True)
class Panes:
    """Windows by number. Number 0 is everything else."""

    numbers: Tensor  # [H, W]
    opening: Tensor  # [1, 1, H, W]: how surely each pixel is within its window.
    light: Tensor  # [1, 1, H, W]: the photo's luminance.
    centres: Tensor  # [N, 2]: across and down, in pixels.
    extents: Tensor  # [N, 2]: half the width and height.
    response: Tensor  # [N, LEVELS]: how much light a pixel of each luminance lets out.
    chance: Tensor  # [N]: how likely to be lit, against an ordinary window.


def find_panes(picture: Picture, scene: Scene, mask: Tensor | None = None) -> Panes:
    """A `mask` (pixels of any size) replaces the scene's windows, and is believed."""
    size = scaled(size_of(scene.image), 2)
    light = resize(luminance(picture.detail), size).cpu()
    solid = resize(1 - scene.sky, size).cpu()
    belief = (
        resize(scene.windows, size) if mask is None else shrink(mask, size, picture.device)
    ).cpu()
    belief = belief * solid
    numbers, count = _number(belief > 0.5)
    grown = dilate(numbers[None, None].float(), 3)[0, 0].long()
    ring = dilate(grown[None, None].float(), 5)[0, 0].long() * (grown == 0)
    inside, around = (_histograms(part, light, count) for part in (numbers, ring))
    response, likeness = _glass_response(inside, around)
    centres, extents = _shapes(numbers, count)
    if mask is None:
        sureness = _means(numbers, belief, count)
        chance = likeness * smoothstep(sureness, 0.55, 0.7)
    else:
        chance = torch.ones(count)
    opening = smoothstep(belief, 0.35, 0.65)
    chance[0] = 0
    panes = Panes(grown, opening, light, centres, extents, response, chance)
    return panes if mask is not None else _with_distant(panes, scene, belief, solid)


def _number(mask: Tensor) -> tuple[Tensor, int]:
    labels, found = ndimage.label(mask[0, 0].numpy())
    return torch.from_numpy(labels).long(), found + 1


def _means(numbers: Tensor, values: Tensor, count: int) -> Tensor:
    flat = numbers.flatten()
    return flat.bincount(values.flatten(), count) / flat.bincount(minlength=count).clamp_min(1)


def _histograms(numbers: Tensor, light: Tensor, count: int) -> Tensor:
    levels = (light.flatten() * (LEVELS - 1)).round().long().clamp(0, LEVELS - 1)
    counts = (numbers.flatten() * LEVELS + levels).bincount(minlength=count * LEVELS)
    shares = counts.view(count, LEVELS) + 1e-3
    return shares / shares.sum(1, keepdim=True)


def _shapes(numbers: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The centre and half-size of the upright rectangle with each window's moments."""
    places = numbers.nonzero()
    owners = numbers[places[:, 0], places[:, 1]]
    places = places.flip(1).float()
    centres = torch.stack([_means(owners, axis, count) for axis in places.T], 1)
    spreads = [_means(owners, axis, count) for axis in (places - centres[owners]).square().T]
    return centres, (3 * torch.stack(spreads, 1) + 0.25).sqrt()


def _quantile(shares: Tensor, share: float) -> Tensor:
    """Interpolated, so that a small change in the photo makes a small change in the light."""
    return ((share - shares.cumsum(1) + shares) / shares).clamp(0, 1).sum(1, True).sub(0.5) / (
        LEVELS - 1
    )


def _glass_response(inside: Tensor, around: Tensor) -> tuple[Tensor, Tensor]:
    """Each window's response, and how much it looks like glass at all.

    By day glass is dark, or mirrors the sky, and frames, bars and curtains are mostly paler.
    """
    levels = torch.linspace(0, 1, LEVELS)
    dark, pane, pale = (_quantile(inside, share) for share in (0.1, 0.35, 0.93))
    wall = _quantile(around, 0.5)
    gap = (torch.maximum(pale, wall) - pane).clamp_min(0.16)
    glass = 1 - 0.94 * smoothstep(levels, pane + 0.3 * gap, pane + 0.8 * gap)
    # What is darker than the glass is furniture or a dark bar, and stays so against the light.
    shading = ((levels + 0.05) / (pane + 0.05)).clamp(max=1.6) ** (0.7 + 1.6 * pane)
    # Garage doors, shutters and vents are as pale as their wall, and even.
    blank = smoothstep(dark, 0.3, 0.45) * smoothstep(pane - wall, -0.16, -0.06)
    return glass * shading.clamp(max=1.4), (1 - blank).flatten()


def _with_distant(panes: Panes, scene: Scene, belief: Tensor, solid: Tensor) -> Panes:
    """Add windows too small for the segmenter: compact dark spots where it half sees some."""
    size = size_of(belief)
    suspected = blur(scene.windows * scene.share(SceneClass.BUILDING), 5)
    likely = smoothstep(resize(suspected, size).cpu(), 0.01, 0.1) * (solid > 0.9)
    surround = blur(panes.light, 3.5)
    hollow = (surround - blur(panes.light, 0.6)) / (surround + 0.12)
    free = dilate((panes.numbers > 0)[None, None].float(), 4) == 0
    numbers, count = _number((hollow > 0.1) & (likely > 0) & free)
    centres, extents = _shapes(numbers, count)
    area = numbers.flatten().bincount(minlength=count)
    compact = (area >= 4) & (extents.amax(1) < 7) & (area > 2.6 * extents.prod(1))
    chance = 0.6 * compact * _means(numbers, likely, count)
    numbers = numbers * compact[numbers]
    grown = dilate(numbers[None, None].float(), 1)[0, 0].long()
    pane = _means(numbers, panes.light, count)[:, None]
    gap = (_means(numbers, surround, count)[:, None] - pane).clamp_min(0.03)
    response = 1.1 * (1 - smoothstep(torch.linspace(0, 1, LEVELS), pane, pane + 1.1 * gap))
    first = len(panes.chance)
    return Panes(
        torch.where(grown > 0, grown + first, panes.numbers),
        torch.maximum(panes.opening, smoothstep(hollow, 0.03, 0.14) * (grown > 0)),
        panes.light,
        torch.cat([panes.centres, centres]),
        torch.cat([panes.extents, extents]),
        torch.cat([panes.response, response]),
        torch.cat([panes.chance, chance]),
    )
