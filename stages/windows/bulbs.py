"""The colour of a lamp, and how film sees it."""

from torch import Tensor

from ...runtime.graphs import constant

# How fast each channel saturates under a lamp of warmth 0 and 1.
_WHITE, _AMBER = (1.9, 1.9, 1.8), (2.7, 1.15, 0.33)


def bulb(warmth: Tensor) -> Tensor:
    white, amber = (constant(colour, warmth.device) for colour in (_WHITE, _AMBER))
    return white.lerp(amber, warmth.clamp(0, 1)[:, None] ** 0.4)


def exposed(light: Tensor) -> Tensor:
    """Saturate as film does: a dim room is orange, and a bright one pale."""
    return 1 - (-light).exp()
