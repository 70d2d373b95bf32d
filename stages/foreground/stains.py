"""Evening the network's fields. It learned from distant lights, and up close they are stains."""

import torch
from torch import Tensor

from ...imaging.filters import blur, fill, smoothstep, spread_within_edges
from ...imaging.resize import resize, size_of
from ...networks.foreground import GLOW
from ...networks.segmenter import SceneClass
from ..segment import Scene
from .lighting import weighted
from .surfaces import Surfaces

# By class. Leaves and crowds hide a ripple, and their pools are what tells that it is night.
_PLAINNESS = (0.8, 0.8, 0.3, 0.3, 0.4, 0.4, 0.1)


def without_stains(fields: Tensor, surfaces: Surfaces, farness: Tensor) -> Tensor:
    """Close up, light changes quickly only from one surface to the next."""
    maps = surfaces.albedo, surfaces.sunlit, surfaces.windows, surfaces.sky, surfaces.classes
    albedo, sunlit, windows, sky, classes = (resize(part, size_of(fields)) for part in maps)
    fields = blur(spread_within_edges(fields, albedo, reach=8, edge=0.04), 0.6)
    _off_red_tiles(fields, albedo, classes, farness)
    wall = (1.02 - smoothstep(windows, 0.1, 0.5)) * (1.01 - sky)
    # Masonry does not stop it: only a turn from sun to shade, or another kind of thing.
    guide = torch.cat([blur(sunlit, 1), 0.7 * classes], 1)
    wide = spread_within_edges(torch.cat([fields * wall, wall], 1), guide, reach=32, edge=0.3)
    share = smoothstep(windows, 0.7, 0.3) * smoothstep(farness, 0.6, 0.2)
    return fields.lerp(wide[:, :-1] / wide[:, -1:], share * weighted(classes, _PLAINNESS))


def _off_red_tiles(fields: Tensor, albedo: Tensor, classes: Tensor, farness: Tensor) -> None:
    """The network takes a town's red roofs for lamplight, and they would look on fire."""
    red, green, _ = albedo.chunk(3, 1)
    is_tile = smoothstep(red - green, 0.08, 0.22) * classes[:, SceneClass.BUILDING, None]
    glow = fields[:, GLOW, None]
    glow -= blur(is_tile, 0.6) * smoothstep(farness, 0.3, 0.7) * (glow + 0.2).clamp_min(0)


def past_windows(fields: Tensor, scene: Scene) -> Tensor:
    """The network dims a wall to set off its windows, which leaves a dark ring round each."""
    windows, built = (
        resize(part, size_of(fields)) for part in (scene.windows, scene.share(SceneClass.BUILDING))
    )
    ring = smoothstep(blur(windows, 3), 0.01, 0.1)
    beyond = fill(fields, (1.02 - ring) * (built + 0.02) / 1.05)
    return fields.lerp(beyond, ring * built * smoothstep(windows, 0.5, 0.05))
