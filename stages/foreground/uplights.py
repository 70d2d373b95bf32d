"""A row of lamps at a building's foot, each throwing a fan of light up its wall."""

import math

import torch
from torch import Tensor

from ...imaging.filters import blur, blurring, dilate, dilating, erode, ratio, smoothstep
from ...runtime.gpu.fusion import fused, planewise

_MOST = 24
_SPACING = 0.5  # Of the wall's height.


def uplights(wall: Tensor, windows: Tensor, is_blind: Tensor) -> Tensor:
    """Their light, about 1 low in a fan. `is_blind` is 1 for a monument and 0 for a house."""
    rows, columns = (torch.arange(side, device=wall.device) for side in wall.shape[2:])
    tall = wall.sum(2, keepdim=True)
    stands = smoothstep(tall, 3, 10)
    foot = (wall.cumsum(2) < tall - 1.5).sum(2, keepdim=True) * smoothstep(tall, 2, 6)
    # A bush or a car hides the foot, which runs on behind it.
    foot = _along(erode(dilate(foot, 8), 8), stands, 2.5)
    height = _along(tall, stands, 12).clamp(14, 60)
    low = ((rows[:, None] - foot) / (0.4 * height)).clamp(max=0).exp() * wall
    glazed = (low * windows).sum(2, keepdim=True) / (low.sum(2, keepdim=True) + 1)
    is_blank = smoothstep(dilating(glazed, 8), 0.15, 0.03)
    # Lamps stand between windows, and along a blank wall evenly from its middle.
    paces = (stands / (_SPACING * height)).cumsum(3)
    even = (math.tau * (paces - paces[..., -1:] / 2)).cos()
    fitness = blur(stands * (1 - 2 * glazed), 2) + even * (0.02 + 0.2 * is_blank)
    best, at = (fitness * (fitness == dilate(fitness, 3))).flatten().topk(min(_MOST, len(columns)))
    lines = _lamps(foot, dilating(foot, 16), height, is_blank, is_blind, len(rows))
    # Close lamps share one's power, so it matters little if a peak splits at another size.
    share = smoothstep(best, 0.3, 0.8)
    share = share / (share * (-(((at[:, None] - at) / 8) ** 2)).exp()).sum(1).clamp_min(1)
    lamps = share[:, None, None], *lines[0, :, 0, at, None, None]
    fans = _fan(columns - at[:, None, None], rows[:, None], *lamps)
    return fans.sum(0)[None, None]


def _along(line: Tensor, weight: Tensor, sigma: float) -> Tensor:
    return ratio(blurring(line * weight, sigma), blurring(weight, sigma), 1e-4)


@fused
def _lamps(
    foot: Tensor, lowest: Tensor, height: Tensor, is_blank: Tensor, is_blind: Tensor, rows: int
) -> Tensor:
    """The row, reach and power that a lamp would have in each column."""
    is_cut_off = smoothstep(foot - rows, -6, -3)
    # A house's widest blank is its garage door, and what the frame cuts off is its garden wall.
    power = 1 - is_blank.maximum(is_cut_off) * (1 - is_blind)
    power = power * smoothstep((lowest - foot) / height, 0.6, 0.3)  # Nor is a treetop the ground.
    return torch.cat([foot + 1 + 0.2 * height * is_cut_off, height, power], 1)


@planewise
def _fan(
    aside: Tensor, row: Tensor, share: Tensor, foot: Tensor, height: Tensor, power: Tensor
) -> Tensor:
    up = (foot - row) / height
    across = (-0.5 * (aside / (0.6 + height * (0.02 + 0.2 * up.abs()))).square()).exp()
    along = 2 * smoothstep(up, -0.08, 0.02) / (1 + up.abs() / 0.35).square()
    return power * share * across * along
