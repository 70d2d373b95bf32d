"""The photo without the sun's shadows, which would give the hour away."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.colour import luminance
from ...imaging.filters import (
    blurring,
    smooth_within_edges,
    smoothstep,
    spread_within_edges,
    weighted_mean,
)
from ...imaging.resize import halved, resizing, size_of
from ...networks.segmenter import SceneClass
from ...networks.shadows import TOE, ShadowLifter
from ...runtime.gpu.fusion import fused
from ...runtime.graphs import replayed
from ..segment import Scene

_LIFT = (0.4, 0.95, 0.95)  # By time: a low sun casts shadows too.
_UNDER_EAVES = 20  # Rows over which a wall darkens toward what overhangs it.
_TRUST_IN_GUESS = 5e-4  # Against the variance of shade, which is up to 0.25 on a shadow's edge.
_found: WeakKeyDictionary[Scene, tuple[Tensor, Tensor]] = WeakKeyDictionary()


def lift_at(time: Tensor) -> float:
    """The share of a shadow's depth to take out, under a look's shares of the three times."""
    return float(time @ time.new_tensor(_LIFT))


def without_shadows(scene: Scene, lifter: ShadowLifter, amount: float) -> Scene:
    if amount == 0:
        return scene
    shade, depth = _found[scene] = _found.get(scene) or _shadows(scene, lifter)
    lifted = _lifted(scene.image, shade, resizing(depth, size_of(shade)), amount)
    # The exposure follows the photo's, which this must not raise.
    both = torch.cat([luminance(scene.image), luminance(lifted)], 1)
    before, after = (weighted_mean(both, 1 - scene.sky) + 1e-3).chunk(2, 1)
    return replace(scene, image=(lifted * (before / after)).clamp_(0, 1))


@replayed
def _shadows(scene: Scene, lifter: ShadowLifter) -> tuple[Tensor, Tensor]:
    logits, guess = lifter(scene.image, scene.features)
    light, shade = _light_and_shade(scene.image, logits, scene.sky)
    shade = on_the_photos_edges(shade, light)
    depth = measured_depth(*map(halved, (scene.image, shade, guess, scene.sky)))
    return short_of_the_eaves(shade, scene.share(SceneClass.BUILDING)), depth


@fused
def _light_and_shade(image: Tensor, logits: Tensor, sky: Tensor) -> tuple[Tensor, Tensor]:
    return (luminance(image) + TOE).log(), smoothstep(logits.sigmoid(), 0.1, 0.8) * (1 - sky)


def on_the_photos_edges(shade: Tensor, light: Tensor) -> Tensor:
    """Shade that ends in mid-wall would leave a blotch, and shade that ends late a bright line."""
    evened = spread_within_edges(shade, light, reach=32, edge=0.12)
    return smooth_within_edges(evened, light, 1.2, 0.045).clamp_(0, 1)


def short_of_the_eaves(shade: Tensor, built: Tensor) -> Tensor:
    """The sky is hidden there too. So a shadow's lower edge goes, and some of its top stays."""
    padded = F.pad(shade, (0, 0, 0, _UNDER_EAVES - 1), mode="replicate")
    return shade * (1 - 0.33 * built * padded.unfold(2, _UNDER_EAVES, 1).mean(4))


def measured_depth(image: Tensor, shade: Tensor, guess: Tensor, sky: Tensor) -> Tensor:
    """A shadow's log gain is the step across its edge, if that is near the network's `guess`.

    Any other step is from one thing to another.
    """
    levels = (image + TOE).log()
    moments = blurring(torch.cat([levels, levels * shade, shade, shade.square(), sky], 1), 1.2)
    votes = spread_within_edges(_votes(moments, guess), levels, reach=64, edge=0.5)
    return votes[:, :3] / votes[:, 3:]


@fused
def _votes(moments: Tensor, guess: Tensor) -> Tensor:
    """A depth times its weight, then that weight."""
    levels, products, shade, square, sky = moments.split([3, 3, 1, 1, 1], 1)
    variance = (square - shade.square()).clamp_min(0)
    step = (levels * shade - products) / (variance + 1e-3)
    # Real shadows are deeper than it expects.
    likeness = (-(step - 1.4 * guess).square().mean(1, keepdim=True) / 0.08).exp()
    weight = variance * smoothstep(variance, 0.02, 0.08) * likeness * smoothstep(sky, 0.1, 0)
    grey = guess.lerp(luminance(guess), 0.7)  # With no edge to show it, blue may be paint.
    return torch.cat([step * weight + grey * _TRUST_IN_GUESS, weight + _TRUST_IN_GUESS], 1)


@fused
def _lifted(image: Tensor, shade: Tensor, depth: Tensor, amount: float) -> Tensor:
    toe = luminance(image).clamp(max=TOE)  # Black has nothing to lift, and would turn to haze.
    return (image + (image + toe) * ((shade * depth * amount).exp() - 1)).clamp(0, 1)
