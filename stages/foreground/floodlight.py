"""Light for the subject. The network learned from crops, and cannot tell which building that is."""

import torch
from torch import Tensor

from ...imaging.filters import blur, blurring, dilate, ratio, smoothstep, weighted_mean
from ...imaging.resize import resize, size_of
from ...networks.foreground import GLOW
from ...networks.segmenter import SceneClass
from ...runtime.gpu.fusion import fused
from ..segment import Scene
from .lighting import weighted
from .uplights import uplights

# By time.
_FLOOD = (0.0, 0.3, 1.0)
_FANS = (0.0, 11.0, 13.0)


def floodlit(
    fields: Tensor, scene: Scene, farness: Tensor, time: Tensor, lamps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """The fields with the subject lit, a gain in exposure, and how far it is a house at dusk."""
    size, building = size_of(fields), scene.share(SceneClass.BUILDING)
    built, time = resize(building * (1 - scene.sky), size), time[..., None, None]
    windows, glow = resize(scene.windows, size), fields[:, GLOW : GLOW + 1]
    means = weighted_mean(torch.cat([windows, farness, glow], 1), built)
    *kind, is_blind, lamplit, dimming, boost = _kind_of_subject(
        means, built.mean(), scene.sky.mean(), time, min(lamps, 1)
    )
    around = blurring(torch.cat([glow * built, built], 1), 6)
    widened, building = dilate(built, 1), resize(building, size)
    below = built.flip(2).cumsum(2).flip(2)
    height = blur(ratio(below, below.amax((2, 3), keepdim=True), 1), 2)
    roof = _over_windows(windows, below)
    glow += _added_glow(means[:, 2:], around, widened, building, roof, *kind)
    fans = uplights(smoothstep(built, 0.3, 0.8), windows, is_blind)
    # Not on the garden behind a corner, nor on a frame, which would be as bright as its panes.
    fans = fans * smoothstep(building, 0.65, 0.95) * (1 - 0.8 * blur(windows, 1.5))
    usual = weighted_mean(glow, built)
    skyline = blurring(resize(scene.sky, size), 7)
    lit = fans, widened, height, skyline, is_blind, lamplit, time
    glow += _by_height(glow - usual, *lit) - dimming
    return fields, boost, lamplit * (1 - is_blind)


@fused
def _kind_of_subject(
    means: Tensor, built: Tensor, sky: Tensor, time: Tensor, lamps: float
) -> tuple[Tensor, ...]:
    glazing, farness, _ = means.chunk(3, 1)
    amount = weighted(time, _FLOOD) * lamps
    near = smoothstep(farness, 0.6, 0.2)  # A town has no one subject.
    blind = smoothstep(glazing, 0.1, 0.03)  # A monument has no windows to light it.
    subject, monument = amount * near, amount * near * blind
    house = time[:, 1:2] * near * (1 - blind)  # At night, its roof is dark already.
    # The exposure is the whole foreground's, so a small subject is given light in its place.
    prominence = smoothstep(built / (1.001 - sky), 0.1, 0.6)
    boost = 1 + (0.18 * subject + 0.12 * monument) * prominence
    lamplit = (1 - time[:, :1]) * lamps * near
    # Blue hour shows in blue walls: an evenly warm monument, or a frame with no sky, would hide it.
    dimming = time[:, 1:2] * lamplit * (0.06 + 0.14 * blind + 0.25 * smoothstep(sky, 0.25, 0.05))
    return subject, monument, house, prominence, blind, lamplit, dimming, boost


@fused
def _added_glow(
    usual: Tensor,
    around: Tensor,
    built: Tensor,
    building: Tensor,
    roof: Tensor,
    subject: Tensor,
    monument: Tensor,
    house: Tensor,
    prominence: Tensor,
) -> Tensor:
    lacking = (usual - around[:, :1] / (around[:, 1:] + 1e-3)).clamp_min(0)
    flood = (0.5 * subject + 0.5 * monument) * lacking + (0.8 - 0.47 * prominence) * monument
    return smoothstep(built * building, 0.1, 0.7) * flood - 0.42 * house * roof * built


@fused
def _by_height(
    excess: Tensor,
    fans: Tensor,
    built: Tensor,
    height: Tensor,
    skyline: Tensor,
    is_blind: Tensor,
    lamplit: Tensor,
    time: Tensor,
) -> Tensor:
    """A low sun leaves the street in shade, and lamps leave the eaves."""
    sunlight = 2.4 * time[:, :1] * (height - 0.6) * built
    # The fans add most where the wall is darkest, and the rest of it gives way to them.
    added = (1 + weighted(time, _FANS) * fans * (-1.4 * excess).exp()).log() / 2.8
    # A house's lamps light its lower walls, and leave its roof to the sky.
    house = weighted(time, _FLOOD) * (1 - is_blind)
    added = added + 0.05 + 0.45 * house - (0.55 - 0.35 * is_blind + 0.7 * house) * height
    # A monument's towers have floodlights of their own.
    added = added + 0.5 * time[:, 1:2] * is_blind * smoothstep(skyline, 0.25, 0.6)
    return sunlight + lamplit * smoothstep(built, 0.3, 0.8) * added


def _over_windows(windows: Tensor, built_below: Tensor) -> Tensor:
    """What is high, and above all windows near it. The network takes red tiles for lamplight."""
    above = blur(dilate(smoothstep(windows, 0.2, 0.6), 4), 2).cumsum(2)
    return smoothstep(above, 3, 0) * smoothstep(built_below, 3, 10)
