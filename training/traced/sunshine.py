"""A traced building under cloud, and where a sun would reach it."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ...networks.segmenter import SceneClass
from ..drawn.composites import chance
from ..drawn.silhouettes import log_uniform
from .garden import bush, palm
from .mesh import Face, Role
from .photos import photographed, random_image, random_plot, shrunk, view_of
from .tracer import Tracer, random_sun

_SIZES = ((352, 464), (352, 464), (320, 512), (448, 368))
_UNSHADED = 0.6  # The sun on what has no shadows of its own, such as glass and sky.


def overcast_house(photos: Sequence[Path], rng: np.random.Generator) -> Tensor:
    """[1, 6, H, W]: the picture, a hard sun's light, a soft one's, and where those are known."""
    (plot, extent), size, sun = random_plot(rng), random.choice(_SIZES), random_sun()
    for _ in range(random.choice([0, 0, 1, 3])):
        _shade_tree(plot, extent[0], sun, rng)
    tracer = Tracer(plot.mesh, random_image(photos), random_image(photos))
    tracer.sun, tracer.sky = torch.zeros(3), torch.ones(3)
    light, hits, fine = view_of(tracer, extent, size)
    facing = (hits.normals @ sun).clamp_min(0)
    hard = facing * tracer.unshadowed(hits, sun, spread=log_uniform(0.002, 0.012))
    least = 0.32 + 0.2 * hits.normals[:, 1]  # A soft sun wraps round walls, but hardly a soffit.
    # Sun on leaves is their texture.
    is_leaf = tracer.of["kind"][hits.material] == SceneClass.VEGETATION
    soft = hard.where(is_leaf & (hits.points[:, 1] > 0), facing.maximum(least))
    is_solid = (hits.material > 0) & (tracer.of["role"][hits.material] != Role.PANE)
    suns = torch.stack([hard, soft], 1).where(is_solid[:, None], _UNSHADED)
    picture, cover, label = photographed(light, hits, photos, fine, size)
    known = (cover > 0.5) | (label[:, :1] == 254)  # A backdrop has shadows of its own.
    return torch.cat([picture.clamp_(0, 1), shrunk(suns, fine, size), known], 1)


def _shade_tree(plot: Face, width: float, sun: Tensor, rng: np.random.Generator) -> None:
    """A crown, mostly out of the picture, whose shadow falls on the wall or before it."""
    spot = np.array([random.uniform(0, width), 0, random.uniform(-4, 7)])
    crown = plot.moved(*spot + random.uniform(14, 22) * sun.numpy())
    (bush if chance(0.75) else palm)(crown, random.uniform(1.5, 3.5), 0, rng)
