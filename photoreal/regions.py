"""Matched regions of a photo and a reference (section 4 of the supplement)."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.filters import fill, weighted_mean
from ..imaging.pixels import to_image
from ..imaging.resize import Size, resize, size_of
from ..networks.segmenter import SceneClass
from ..stages.segment import Scene

# The authors' nine. The first seven are the segmenter's classes, in order.
COLOURS = (
    (0, 0, 1),
    (1, 0, 0),
    (0, 1, 0),
    (0, 1, 1),
    (1, 1, 0),
    (1, 0, 1),
    (1, 1, 1),
    (0, 0, 0),
    (0.5, 0.5, 0.5),
)
LEAST_SHARE = 0.004  # Less is too little to take statistics of.
_S = SceneClass
# What each class joins if one picture lacks it, the likest first.
_NEAREST = {
    _S.SKY: (_S.WATER, _S.MOUNTAIN, _S.BUILDING, _S.GROUND, _S.OBJECT, _S.VEGETATION),
    _S.BUILDING: (_S.OBJECT, _S.MOUNTAIN, _S.GROUND, _S.VEGETATION, _S.WATER, _S.SKY),
    _S.VEGETATION: (_S.MOUNTAIN, _S.GROUND, _S.BUILDING, _S.OBJECT, _S.WATER, _S.SKY),
    _S.WATER: (_S.GROUND, _S.SKY, _S.MOUNTAIN, _S.VEGETATION, _S.BUILDING, _S.OBJECT),
    _S.GROUND: (_S.MOUNTAIN, _S.BUILDING, _S.VEGETATION, _S.WATER, _S.OBJECT, _S.SKY),
    _S.MOUNTAIN: (_S.GROUND, _S.VEGETATION, _S.BUILDING, _S.OBJECT, _S.WATER, _S.SKY),
    _S.OBJECT: (_S.BUILDING, _S.GROUND, _S.VEGETATION, _S.MOUNTAIN, _S.WATER, _S.SKY),
}


def labels_of(scene: Scene) -> Tensor:
    """Each pixel's class [H, W], at the working size."""
    classes = resize(scene.classes, size_of(scene.image))[0].max(0).indices
    return classes * (scene.sky[0, 0] < 0.5)


def painted(labels: Tensor) -> Tensor:
    """Labels as uint8 pixels [H, W, 3] in the nine colours."""
    return (torch.tensor(COLOURS, device=labels.device) * 255).round().byte()[labels]


def nearest_resize(pixels: Tensor, size: Size) -> Tensor:
    rows, columns = (
        ((torch.arange(new, dtype=torch.float64) + 0.5) * old / new).long()
        for new, old in zip(size, pixels.shape, strict=False)
    )
    return pixels[rows][:, columns]


def read_map(pixels: Tensor, size: Size, device: torch.device) -> Tensor:
    """The labels of a user's map, at `size`: each pixel's nearest of the nine colours."""
    image = to_image(nearest_resize(pixels, size), device)
    colours = image.new_tensor(COLOURS)[..., None, None]
    shares = one_hot((image - colours).square().sum(1).min(0).indices)
    # A soft edge between two colours passes through a third, which is nowhere solid.
    solid = (F.avg_pool2d(shares, 3, 1, 1, count_include_pad=False) > 0.99).float().mean((2, 3))
    kept = shares * (solid > 0.15 * shares.mean((2, 3)))[..., None, None]
    if kept.equal(shares) or not kept.any():
        return shares[0].max(0).indices
    return fill(kept, kept.sum(1, keepdim=True))[0].max(0).indices


def one_hot(labels: Tensor) -> Tensor:
    return (labels == torch.arange(len(COLOURS), device=labels.device)[:, None, None])[None].float()


def matched(labels: Sequence[Tensor], images: Sequence[Tensor] | None = None) -> list[Tensor]:
    """Both pictures' labels, with only those that both have enough of.

    The rest join the nearest class, or, in users' maps of these `images`, the nearest in colour.
    """
    masks = [one_hot(own) for own in labels]
    least = torch.minimum(*(mask.mean((0, 2, 3)) for mask in masks))
    shared = (least >= LEAST_SHARE).nonzero().flatten().tolist()
    if not shared:
        return [own * 0 for own in labels]
    results = []
    for side, own in enumerate(labels):
        if images is None:
            joins: list[int] = [
                next(n for n in (kind, *_NEAREST[kind]) if n in shared) for kind in SceneClass
            ]
        else:
            means = weighted_mean(resize(images[side], size_of(own)), masks[side].transpose(0, 1))
            nearest = torch.cdist(means.flatten(1), means[shared].flatten(1)).argmin(1).tolist()
            joins = [n if n in shared else shared[other] for n, other in enumerate(nearest)]
        results.append(own.new_tensor(joins)[own])
    return results


def masks_of(labels: Sequence[Tensor], images: Sequence[Tensor]) -> list[Tensor]:
    """Masks [1, R, H, W] at each image's size, of the labels that either picture has."""
    used = torch.cat([own.unique() for own in labels]).unique()
    pairs = zip(labels, images, strict=True)
    return [resize(one_hot(own)[:, used], size_of(image)) for own, image in pairs]


def subdivided(masks: Sequence[Tensor], classes: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Split each region by the classes that both pictures show in it: a house from its trees."""
    own, theirs = (m[0, :, None] * c[0, None] for m, c in zip(masks, classes, strict=True))
    shared = torch.minimum(own.mean((2, 3)), theirs.mean((2, 3))) > 4 * LEAST_SHARE
    rest = (own * ~shared[..., None, None]).sum(1)
    return torch.cat([own[shared], rest])[None], torch.cat([theirs[shared], masks[1][0]])[None]
