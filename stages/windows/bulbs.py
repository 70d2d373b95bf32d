"""The colour of a lamp, and how film sees it."""

from torch import Tensor

from ...imaging.colour import rgb
from ...runtime.gpu.fusion import fused

# How fast each channel saturates under a lamp of warmth 0 and 1.
_WHITE, _AMBER = (1.9, 1.9, 1.8), (2.7, 1.15, 0.33)


@fused
def bulb(warmth: Tensor) -> Tensor:
    """Of warmths [H, W], as [3, H, W]."""
    return rgb(_WHITE, warmth).lerp(rgb(_AMBER, warmth), warmth.clamp(0, 1) ** 0.4)


def exposed(light: Tensor) -> Tensor:
    """Saturate as film does: a dim room is orange, and a bright one pale."""
    return 1 - (-light).exp()
