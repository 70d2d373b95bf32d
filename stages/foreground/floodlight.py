"""Light for the subject. The network learned from crops, and cannot tell which building that is."""

import torch
from torch import Tensor

from ...imaging.filters import blur, blurring, dilate, dilating, ratio, smoothstep, weighted_mean
from ...imaging.resize import resize, size_of
from ...networks.foreground import GLOW
from ...networks.segmenter import SceneClass
from ...runtime.gpu.fusion import fused
from ..segment import Scene
from .lighting import by_time

_BY_TIME = (0.0, 0.3, 1.0)


def floodlit(
    fields: Tensor, scene: Scene, farness: Tensor, time: Tensor, lamps: float
) -> tuple[Tensor, Tensor]:
    """The fields with no part of the subject left dark, and a gain in exposure for it."""
    size, building = size_of(fields), scene.share(SceneClass.BUILDING)
    built = resize(building * (1 - scene.sky), size)
    windows, glow = resize(scene.windows, size), fields[:, GLOW : GLOW + 1]
    means = weighted_mean(torch.cat([windows, farness, glow], 1), built)
    *kind, boost = _kind_of_subject(
        means, built.mean(), scene.sky.mean(), time[..., None, None], min(lamps, 1)
    )
    around = blurring(torch.cat([glow * built, built], 1), 6)
    near = dilating(built, 1), resize(building, size)
    below = built.flip(2).cumsum(2).flip(2)
    height = blur(ratio(below, below.amax((2, 3), keepdim=True), 1), 2)
    glow += _added_glow(means[:, 2:], around, *near, height, _over_windows(windows, below), *kind)
    return fields, boost


@fused
def _kind_of_subject(
    means: Tensor, built: Tensor, sky: Tensor, time: Tensor, lamps: float
) -> tuple[Tensor, ...]:
    glazing, farness, _ = means.chunk(3, 1)
    amount = by_time(time, _BY_TIME) * lamps
    near = smoothstep(farness, 0.6, 0.2)  # A town has no one subject.
    blind = smoothstep(glazing, 0.1, 0.03)  # A monument has no windows to light it.
    subject, monument = amount * near, amount * near * blind
    house = time[:, 1:2] * near * (1 - blind)  # At night, its roof is dark already.
    # The exposure is the whole foreground's, so a small subject is given light in its place.
    prominence = smoothstep(built / (1.001 - sky), 0.1, 0.6)
    boost = 1 + (0.18 * subject + 0.12 * monument) * prominence
    return subject, monument, house, prominence, boost


@fused
def _added_glow(
    usual: Tensor,
    around: Tensor,
    built: Tensor,
    building: Tensor,
    height: Tensor,
    roof: Tensor,
    subject: Tensor,
    monument: Tensor,
    house: Tensor,
    prominence: Tensor,
) -> Tensor:
    lacking = (usual - around[:, :1] / (around[:, 1:] + 1e-3)).clamp_min(0)
    flood = (0.5 * subject + 0.5 * monument) * lacking + (0.8 - 0.47 * prominence) * monument
    # Lamps at a house's foot light its lower walls, and leave its roof to the sky.
    uplight = (subject - monument) * (0.5 - 0.7 * height)
    return smoothstep(built * building, 0.1, 0.7) * (flood + uplight) - 0.42 * house * roof * built


def _over_windows(windows: Tensor, built_below: Tensor) -> Tensor:
    """What is high, and above all windows near it. The network takes red tiles for lamplight."""
    above = blur(dilate(smoothstep(windows, 0.2, 0.6), 4), 2).cumsum(2)
    return smoothstep(above, 3, 0) * smoothstep(built_below, 3, 10)
