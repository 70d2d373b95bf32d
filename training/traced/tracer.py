"""A small ray tracer: sun, sky light, and glass that both mirrors and lets through."""

import math
import random
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...errors import GloamingError
from ...imaging.filters import spread_within_edges
from ...imaging.resize import Size, resize
from ..drawn.composites import chance
from ..drawn.silhouettes import log_uniform
from .mesh import Mesh, Role

_FAR = 1e3


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return torch.einsum("...i,...i->...", a, b)[..., None]


def random_sun() -> Tensor:
    """The way to it."""
    height, bearing = random.uniform(0.3, 1.2), random.gauss(0, 1.1)
    toward = torch.tensor([math.sin(bearing), math.tan(height), math.cos(bearing)])
    return F.normalize(toward, dim=0)


@dataclass(frozen=True)
class Hits:
    """Where rays end. Material 0 is nothing."""

    rays: Tensor
    reach: Tensor
    points: Tensor  # Just off the surface, for the next ray to start from.
    normals: Tensor
    material: Tensor

    def __getitem__(self, chosen: Tensor) -> Hits:
        return Hits(*(values[chosen] for values in vars(self).values()))


class _Geometry:
    def __init__(self, mesh: Mesh, roles: Collection[Role]) -> None:
        # It has no build for Linux on ARM, where the other recipes must still run.
        try:
            from embreex.mesh_construction import TriangleMesh
            from embreex.rtcore_scene import EmbreeScene
        except ImportError as error:
            raise GloamingError(
                "Tracing houses needs the package embreex. Install it, or give --houses 0."
            ) from error

        parts = [(n + 1, part) for n, (part, made) in enumerate(mesh.parts) if made.role in roles]
        parts.append((0, np.eye(3)[None] - _FAR))  # A miss is numbered -1, and finds this.
        corners = torch.from_numpy(np.concatenate([part for _, part in parts])).float()
        self.scene = EmbreeScene()
        TriangleMesh(self.scene, corners.numpy())
        self.materials = torch.cat([torch.full([len(part)], n) for n, part in parts])
        self.normals = F.normalize(torch.linalg.cross(*corners.diff(dim=1).unbind(1)))
        self.offsets = _dot(self.normals, corners[:, 0])

    def triangles(self, starts: Tensor, rays: Tensor) -> Tensor:
        starts, rays = (one.contiguous().numpy() for one in torch.broadcast_tensors(starts, rays))
        return torch.from_numpy(self.scene.run(starts, rays))

    def cast(self, starts: Tensor, rays: Tensor) -> Hits:
        found = self.triangles(starts, rays)
        normals = self.normals[found]
        facing = _dot(normals, rays)
        reach = ((self.offsets[found] - _dot(normals, starts)) / facing).nan_to_num().clamp(0, _FAR)
        reach, normals = reach.where(found[:, None] >= 0, _FAR), normals * -facing.sign()
        points = starts + reach * rays + 0.002 * normals
        return Hits(rays, reach, points, normals, self.materials[found])


class Tracer:
    """`around` is a photo for glass to mirror, and `grain` one for texture, each [1, 3, H, W]."""

    def __init__(self, mesh: Mesh, around: Tensor, grain: Tensor) -> None:
        self.opaque = _Geometry(mesh, set(Role) - {Role.PANE, Role.SCREEN})
        self.solid = _Geometry(mesh, set(Role) - {Role.SCREEN})
        self.screens = _Geometry(mesh, {Role.SCREEN})
        materials = [vars(made) for _, made in (mesh.parts[0], *mesh.parts)]
        self.of = {name: torch.tensor([m[name] for m in materials]) for name in materials[0]}
        self.around, self.grain = around**2.2 * 1.5, (grain.mean(1, keepdim=True) + 0.1).log()
        self.grain -= self.grain.mean()
        self.toward_sun = random_sun()
        sunny = chance(0.72)
        self.sun = torch.tensor([1.05, 1, 0.88]) * random.uniform(0.6, 1.3) * (1 if sunny else 0.1)
        self.sky = torch.tensor([0.42, 0.52, 0.7] if sunny else [0.95, 1, 1.05]) * log_uniform(
            0.45, 1.2
        )
        self.indoors = torch.tensor([1, 0.95, 0.85]) * log_uniform(0.01, 0.22)

    def picture(self, eye: Tensor, rays: Tensor, size: Size) -> tuple[Tensor, Hits]:
        """Linear light for each ray of a picture, and what each ends on behind any screen."""
        hits, screens = self.solid.cast(eye, rays), self.screens.cast(eye, rays)
        light = torch.zeros_like(rays)
        seen = (hits.material > 0).nonzero()[:, 0]
        light[seen] = self._shaded(hits[seen], self._sky_light(hits, size)[seen])
        chosen = (self.of["role"][hits.material] == Role.PANE).nonzero()[:, 0]
        panes = hits[chosen]
        room = self.opaque.cast(panes.points + 0.01 * panes.rays, panes.rays)
        # Daylight reaches a curtain, and little of it the back of the room.
        ambient = self.indoors + 0.4 * self.sky * (-1.3 * room.reach).exp()
        through = self._shaded(room, ambient * (0.8 + 0.25 * room.normals[:, :1]))
        light[chosen] = self._glazed(panes, through)
        chosen = ((screens.reach < hits.reach)[:, 0] & (hits.material > 0)).nonzero()[:, 0]
        light[chosen] = self._glazed(screens[chosen], light[chosen])
        return light, hits

    def unshadowed(self, hits: Hits, sun: Tensor, spread: float) -> Tensor:
        """The share of a sun, `spread` radians in radius, that each of the `hits` can see."""
        rays = (sun + spread * torch.randn_like(hits.points) for _ in range(3))
        return (
            torch.stack([self.opaque.triangles(hits.points, r) < 0 for r in rays]).float().mean(0)
        )

    def _glazed(self, glass: Hits, behind: Tensor) -> Tensor:
        facing = _dot(glass.rays, glass.normals)
        ripple = 0.002 * (3 * glass.points.roll(1, 1)).sin()
        mirrored = self.solid.cast(glass.points, glass.rays - 2 * facing * glass.normals + ripple)
        gloss = self.of["gloss"][glass.material, None]
        gloss = gloss + (1 - gloss) * (1 + facing) ** 5
        tint = self.of["colour"][glass.material]
        outside = (
            self._shaded(mirrored, 0.6 * self.sky) * (tint / tint.amax(1, keepdim=True)).sqrt()
        )
        return (behind * tint).lerp(outside, gloss)

    def _shaded(self, hits: Hits, ambient: Tensor) -> Tensor:
        sunlit = _dot(hits.normals, self.toward_sun).clamp_min(0)
        facing = (sunlit[:, 0] > 0).nonzero()[:, 0]
        sunlit[facing, 0] *= self.opaque.triangles(hits.points[facing], self.toward_sun) < 0
        light = self._colours(hits) * (ambient + sunlit * self.sun)
        missed = (hits.material == 0).nonzero()[:, 0]
        across, up, out = hits.rays[missed].unbind(1)
        light[missed] = _looked_up(
            self.around, 2.6 * across.atan2(out), (0.6 - 4 * up).clamp_min(-1)
        )
        return light

    def _colours(self, hits: Hits) -> Tensor:
        (x, y, z), (east, up, south) = hits.points.unbind(1), hits.normals.unbind(1)
        level = up.abs() > 0.98
        flat = torch.stack([x.where(level | (south.abs() > east.abs()), z), z.where(level, y)], 1)
        course, joints, mottle, grain, colour = (
            self.of[name][hits.material]
            for name in ("course", "joints", "mottle", "grain", "colour")
        )
        cells = flat / course + 0.37
        cells[:, 0] += 0.5 * cells[:, 1].floor()
        gaps = ((cells - cells.floor()) * course).amin(1) < 0.022
        unlike = (cells.floor() @ torch.tensor([12.99, 78.23])).sin().mul(437.5).frac()
        texture = _looked_up(self.grain, *(flat * (0.3 + 0.7 * level[:, None])).unbind(1))[:, 0]
        return colour * (mottle * unlike + grain * texture - 1.3 * joints * gaps).exp()[:, None]

    def _sky_light(self, hits: Hits, size: Size) -> Tensor:
        """One ray from every other pixel, then an average over each flat surface."""
        small = (size[0] // 2, size[1] // 2)
        some = hits[torch.arange(len(hits.rays)).view(size)[::2, ::2].flatten()]
        spiral = torch.arange(25.0)[torch.randperm(25)]
        up, turn = (spiral + 0.5) / 12.5 - 1, 2.4 * spiral
        ring = (1 - up * up).sqrt()
        sphere = torch.stack([ring * turn.cos(), up, ring * turn.sin()], 1).view(5, 5, 3)
        sphere = sphere.repeat(small[0] // 5 + 1, small[1] // 5 + 1, 1)[: small[0], : small[1]]
        met = self.solid.cast(some.points, F.normalize(some.normals + 0.99 * sphere.flatten(0, 1)))
        sunlit = _dot(met.normals, self.toward_sun).clamp_min(0) * (met.reach / 2).clamp(max=0.8)
        bounced = self.of["colour"][met.material] * (0.5 * self.sky + sunlit * self.sun)
        light = (bounced + 0.06 * self.sky).where(met.material[:, None] > 0, self.sky)
        guide = torch.cat([some.normals, 3 * _dot(some.normals, some.points)], 1)
        light, guide = (one.T.reshape(1, -1, *small) for one in (light, guide))
        for _ in range(3):
            light = spread_within_edges(light, guide, reach=8, edge=0.25)
        return resize(light, size)[0].flatten(1).T


def _looked_up(photo: Tensor, across: Tensor, down: Tensor) -> Tensor:
    """Its colours at places from -1 to 1, mirrored beyond them."""
    grid = torch.stack([across, down], 1)[None, None]
    return F.grid_sample(photo, grid, padding_mode="reflection", align_corners=False)[0, :, 0].T
