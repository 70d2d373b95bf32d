"""Telling a picture's time of day from features of it."""

import torch
from torch import Tensor

from ..imaging.filters import weighted_mean
from ..imaging.resize import resize, size_of
from .backbone import SCENE_CHANNELS

CLOCK_FEATURES = SCENE_CHANNELS + 18 * 6


def clock_features(image: Tensor, features: Tensor, sky: Tensor) -> Tensor:
    """The backbone's mean, and colour statistics of the sky, the rest and the whole."""
    small = resize(image, size_of(features))
    sky = resize(sky, size_of(features))
    colours = torch.cat([small, (small + 0.05).log()], 1)
    colours = torch.cat([colours[:, :3], colours[:, 3:] - colours[:, 3:].roll(1, 1)], 1)
    means = [weighted_mean(colours, part + 0.01).flatten(1) for part in (sky, 1 - sky, sky * 0 + 1)]
    # Repeated, so that regularisation does not drown them among the backbone's many.
    return torch.cat([features.mean((2, 3)), *means * 6], 1)
