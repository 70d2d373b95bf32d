"""Light for the subject. The network learned from crops, and cannot tell which building that is."""

import torch
from torch import Tensor

from ...imaging.filters import blur, dilate, smoothstep, weighted_mean
from ...imaging.resize import resize, size_of
from ...networks.distance import DistanceProbe
from ...networks.foreground import GLOW
from ...networks.segmenter import SceneClass
from ..segment import Scene
from .lighting import by_time

_BY_TIME = (0.0, 0.3, 1.0)


def floodlit(
    fields: Tensor, scene: Scene, probe: DistanceProbe, time: Tensor, lamps: float
) -> tuple[Tensor, Tensor]:
    """The fields with no part of the subject left dark, and a gain in exposure for it."""
    size, building = size_of(fields), scene.share(SceneClass.BUILDING)
    built = resize(building * (1 - scene.sky), size)
    glazing, farness = (
        weighted_mean(resize(part, size), built)
        for part in (scene.windows, probe.farness(scene.features))
    )
    amount = by_time(time[..., None, None], _BY_TIME) * min(lamps, 1)
    subject = amount * smoothstep(farness, 0.6, 0.2)  # A town has no one subject.
    monument = subject * smoothstep(glazing, 0.1, 0.03)  # It has no windows to light it.
    # The exposure is the whole foreground's, so a small subject is given light in its place.
    prominence = smoothstep(built.mean() / (1.001 - scene.sky.mean()), 0.1, 0.6)

    glow = fields[:, GLOW : GLOW + 1]
    around, weight = blur(torch.cat([glow * built, built], 1), 6).chunk(2, 1)
    lacking = (weighted_mean(glow, built) - around / (weight + 1e-3)).clamp_min(0)
    near = smoothstep(dilate(built, 1) * resize(building, size), 0.1, 0.7)
    glow += near * (
        (0.5 * subject + 0.5 * monument) * lacking + (0.8 - 0.47 * prominence) * monument
    )
    glow += near * (subject - monument) * _uplight(built)
    return fields, 1 + (0.18 * subject + 0.12 * monument) * prominence


def _uplight(built: Tensor) -> Tensor:
    """Lamps at a house's foot light its lower walls, and leave its roof to the sky."""
    below = built.flip(2).cumsum(2).flip(2)
    return 0.5 - 0.7 * blur(below / below.amax((2, 3), keepdim=True).clamp_min(1), 2)
