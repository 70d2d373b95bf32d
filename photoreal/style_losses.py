"""How unlike a reference a picture is, region by region. Each loss is about 1 for strangers.

Masks are [1, R, H, W], with the same R regions in both pictures.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.resize import resize, size_of

_MOST_PATCHES = 2500
_REMATCH_STEPS = 20
_COLOUR_SAMPLES = 2048


class GramLoss:
    """Gatys et al.'s style loss within each region, on one layer of features."""

    def __init__(self, features: Tensor, masks: Tensor, style: Tensor, style_masks: Tensor) -> None:
        self.regions = _members(masks, features)
        self.targets = [_gram(style, *region) for region in _members(style_masks, style)]
        self.shares = masks.mean((0, 2, 3)).tolist()

    def __call__(self, features: Tensor) -> Tensor:
        errors = [
            share * (_gram(features, *region) - target).norm() / (target.norm() + 1e-6)
            for share, region, target in zip(self.shares, self.regions, self.targets, strict=True)
        ]
        return torch.stack(errors).sum()


def _members(masks: Tensor, features: Tensor) -> list[tuple[Tensor, Tensor]]:
    """For each region, the places of its features and their weights, which sum to 1."""
    regions = []
    for mask in resize(masks, size_of(features))[0].flatten(1):
        places = (mask >= 0.3 * mask.max()).nonzero().flatten()
        regions.append((places, mask[places, None] / mask[places].sum().clamp_min(1e-9)))
    return regions


def _gram(features: Tensor, places: Tensor, weights: Tensor) -> Tensor:
    vectors = features[0].flatten(1).T.index_select(0, places)
    return (vectors * weights).T @ vectors


class PatchLoss:
    """CNNMRF (Li and Wand 2016): each 3x3 patch against its likest in the reference's region."""

    def __init__(self, features: Tensor, masks: Tensor, style: Tensor, style_masks: Tensor) -> None:
        most = max(features[0, 0].numel(), style[0, 0].numel())
        self.stride = math.ceil(math.sqrt(most / _MOST_PATCHES))
        self.choices = self._patches(style)
        own, theirs = (
            resize(m, size_of(f))[0, :, :: self.stride, :: self.stride].flatten(1)
            for m, f in ((masks, features), (style_masks, style))
        )
        self.affinity = 2 * own.T @ theirs  # Worth more than any difference in cosine.
        self.calls, self.matches = 0, self.choices[:0]

    def _patches(self, features: Tensor) -> Tensor:
        return F.unfold(features, 3, padding=1, stride=self.stride)[0].T

    def __call__(self, features: Tensor) -> Tensor:
        patches = self._patches(features)
        if self.calls % _REMATCH_STEPS == 0:  # Matches change slowly, and cost more than a step.
            likeness = F.normalize(patches.detach()) @ F.normalize(self.choices).T
            self.matches = self.choices[(likeness + self.affinity).max(1).indices]
        self.calls += 1
        return F.mse_loss(patches, self.matches) / (self.matches.square().mean() + 1e-9)


def region_colours(image: Tensor, masks: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """`count` colours drawn from each region: [R, count, 3]."""
    totals = masks[0].flatten(1).cumsum(1)
    spread = (torch.arange(count) + torch.rand(count, generator=generator)) / count
    places = torch.searchsorted(totals, spread.to(totals) * totals[:, -1:])
    return image[0].flatten(1).T[places.clamp(max=totals.shape[1] - 1)]


def colour_distance(
    image: Tensor,
    masks: Tensor,
    style: Tensor,
    style_masks: Tensor,
    generator: torch.Generator,
    directions: int = 16,
    samples: int = _COLOUR_SAMPLES,
) -> Tensor:
    """The sliced Wasserstein distance of each region's colours, weighted by its share."""
    axes = F.normalize(torch.randn(3, directions, generator=generator), dim=0).to(image.device)
    ours, theirs = (
        (region_colours(picture, regions, samples, generator) @ axes).mT.sort().values
        for picture, regions in ((image, masks), (style, style_masks))
    )
    return (ours - theirs).abs().mean((1, 2)) @ masks.mean((0, 2, 3))
