"""Where the optimisation starts: a closed-form match of colours in each region."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..imaging.affine import apply_affine
from ..imaging.filters import blur, spread_within_edges


def match_colours(images: Sequence[Tensor], masks: Tensor, style_masks: Tensor) -> Tensor:
    """Each region under the linear map that gives it the reference's mean and covariance."""
    (photo, style), maps = images, []
    for own, theirs in zip(masks[0], style_masks[0], strict=True):
        (mean, spread), (new_mean, new_spread) = _moments(photo, own), _moments(style, theirs)
        # Of all such maps, Monge and Kantorovich's moves colours least (Pitie and Kokaram 2007).
        root, inverse_root = _power(spread, 0.5), _power(spread, -0.5)
        slopes = inverse_root @ _power(root @ new_spread @ root, 0.5) @ inverse_root
        maps.append(torch.cat([slopes, (new_mean - slopes @ mean)[:, None]], 1).flatten())
    # A rough outline would show as a halo, so each region runs out to the photo's own edges.
    soft = spread_within_edges(masks, blur(photo, 0.6), reach=64, edge=0.1)
    models = torch.einsum("brhw,rm->bmhw", soft, torch.stack(maps).to(photo))
    return apply_affine(models, photo).clamp(0, 1)


def _moments(image: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    colours, weights = image[0].flatten(1).cpu().double(), mask.flatten().cpu().double() + 1e-9
    spread = colours.cov(correction=0, aweights=weights) + 1e-3 * torch.eye(3)
    return colours @ weights / weights.sum(), spread


def _power(matrix: Tensor, exponent: float) -> Tensor:
    values, vectors = torch.linalg.eigh(matrix)
    result: Tensor = vectors * values**exponent @ vectors.T
    return result
