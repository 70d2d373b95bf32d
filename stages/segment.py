"""Stage 1: what is sky, what else is there, and where the windows are."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from ..imaging.filters import blur, dilate, fill, smoothstep
from ..imaging.resize import resize, scaled, size_of
from ..looks.sky import horizon_of
from ..models import Models
from ..networks.backbone import PATCH, Backbone
from ..networks.segmenter import CELL, SceneClass, Segmenter
from ..precision import reduced
from ..runtime.graphs import replayed, with_tensors
from .matte import clean_mask, refine_matte
from .picture import Picture


@dataclass(frozen=True, eq=False)
class Scene:
    """A photo understood, at the working size."""

    image: Tensor
    features: Tensor  # The backbone's, one for each 16x16 pixels.
    sky: Tensor  # White is sky.
    windows: Tensor
    classes: Tensor  # At a quarter of the size: what each pixel is, if it is not sky.

    def share(self, kind: SceneClass) -> Tensor:
        """How much each pixel is of a `kind`, if it is not sky."""
        return resize(self.classes[:, kind : kind + 1], size_of(self.image))

    @cached_property
    def horizon(self) -> float:
        return horizon_of(self._row_means[:, :1])

    @property
    def shore(self) -> float:
        """How far down the picture its water begins, from 0 to 1."""
        water = resize(self._row_means[:, 1:], (64, 1)).flatten()
        return int((water > 0.5 * water.max()).byte().argmax()) / len(water)

    @cached_property
    def _row_means(self) -> Tensor:
        """Of sky and of water, on the CPU: all that a render must wait for a GPU to find."""
        sky = self.sky.mean(3, keepdim=True)
        water = resize(self.share(SceneClass.WATER) * (1 - self.sky), size_of(sky))
        return torch.cat([sky, water], 1).cpu()

    def to(self, device: torch.device) -> Scene:
        if self.image.device == device:
            return self
        return with_tensors(self, lambda tensor: tensor.to(device))


def decode_scene(image: Tensor, features: Tensor, segmenter: Segmenter) -> Scene:
    sky, windows, logits = segmenter(image, features)
    logits[:, SceneClass.SKY].fill_(-torch.inf)
    sky = sky.sigmoid().contiguous()
    # Under open sky the other classes are arbitrary, so they are continued from the skyline.
    solid = (1.001 - resize(sky, size_of(logits))).clamp(max=1)
    classes = fill(without_stray_water(logits, solid).softmax(1), solid)
    return Scene(image, features, sky, windows.sigmoid().contiguous(), classes)


def without_stray_water(logits: Tensor, solid: Tensor) -> Tensor:
    """A doubtful patch on sand or paving, far from any sure water, would be lit as a smudge."""
    wet = blur(logits.softmax(1)[:, SceneClass.WATER, None] * solid, 1)
    logits[:, SceneClass.WATER, None].sub_(smoothstep(dilate(wet, 30), 0.85, 0.7), alpha=8)
    return logits


def rough_scene(picture: Picture, models: Models) -> Scene:
    """The segmenter's answer alone."""
    return _understood(picture.working, models.tuned_backbone, models.segmenter)


@replayed
def _understood(image: Tensor, backbone: Backbone, segmenter: Segmenter) -> Scene:
    grid = (image.shape[2] // CELL, image.shape[3] // CELL)
    with torch.no_grad(), reduced(image.device):
        features = backbone(resize(image, scaled(grid, PATCH)))
    return decode_scene(image, features.float(), segmenter)


def segment(picture: Picture, models: Models, mask: Tensor | None = None) -> tuple[Scene, Tensor]:
    """The scene, and its sky matte as full-size uint8 pixels [H, W, 1].

    A `mask` (pixels of any size, white for sky) replaces the matte.
    """
    scene = rough_scene(picture, models)
    if mask is None:
        foliage = scene.share(SceneClass.VEGETATION)
        matte = refine_matte(picture, scene.sky, foliage, models.matte)
    else:
        matte = clean_mask(mask, picture)
    return replace(scene, sky=picture.at_working_size(matte)), matte
