"""Traced buildings before real backdrops, saved as labelled photos."""

import math
import random
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from ...files.atomic import replacing
from ...files.labels import UNKNOWN, label_of, read_label
from ...files.photo import CPU
from ...files.reading import read_photo
from ...imaging.filters import blur, dilate, erode
from ...imaging.pixels import to_image, to_pixels
from ...imaging.resize import Size, fit_area, resize, size_of
from ...networks.segmenter import SceneClass
from ..cluster import Cluster
from ..drawn.composites import as_saved, chance
from ..drawn.facades import cut_outs
from ..drawn.renders import save_labelled
from ..drawn.silhouettes import log_uniform
from ..loop import seed_everything
from . import buildings
from .garden import garden
from .mesh import Face, Mesh, Role
from .tracer import Hits, Tracer

_SIZES = ((576, 832), (576, 832), (512, 896), (768, 640))
_FINE = 1.5
_KINDS = {buildings.villa: 5, buildings.house: 5, buildings.flats: 2.5, buildings.tower: 1}


def _truth_of(photo: Path) -> Path:
    return photo.with_suffix(".truth.png")


def read_truth(photo: Path) -> Tensor:
    """[1, 2, H, W]: the share of each pixel that is a room's glass, and that is a lantern's."""
    with Image.open(_truth_of(photo)) as file:
        return to_image(torch.from_numpy(np.array(file)), CPU)


def write_houses(folder: Path, photos: Sequence[Path], count: int, cluster: Cluster) -> list[Path]:
    """The same photos on every run. Each process traces its share of those that are missing."""
    houses = [folder / f"{number:04}.jpg" for number in range(count)]
    things = cut_outs(photos)
    for number in tqdm(
        range(cluster.rank, count, cluster.size), "houses", disable=cluster.rank > 0
    ):
        if not houses[number].exists():
            seed_everything(number)
            picture, label, truth = _traced(photos, things, np.random.default_rng(number))
            with replacing(_truth_of(houses[number])) as partial:
                truth.save(partial, "PNG")
            save_labelled(picture, label, houses[number])
    cluster.wait()
    return houses


def _camera(extent: buildings.Size, size: Size) -> tuple[Tensor, Tensor]:
    """An eye that faces a building of that `extent`, and the ray of each pixel."""
    (width, height), aspect = extent, size[1] / size[0]
    lens, bearing = random.uniform(1.1, 2.4), random.uniform(-1, 1) * random.choice([0.2, 0.9])
    framed = max(width / aspect, height) * log_uniform(0.27, 0.7)  # Half the picture's height.
    away = max(11, lens * framed * (0.5 if height > 14 else 1))  # Towers are seen from below.
    lowest = min(0.7 * framed, 0.5 * height)
    across, up = width * random.uniform(0.3, 0.7), random.uniform(lowest, height - lowest)
    target = torch.tensor([across, up, 0])
    eye = target + away * torch.tensor([math.sin(bearing), 0, math.cos(bearing)])
    eye[1] = random.uniform(3, 9) if chance(0.12) else random.uniform(1, 2)
    ahead, shift = target - eye, 0.0
    lens = float(ahead.norm()) / framed
    if ahead[1] < 0.4 * away and chance(
        0.55
    ):  # Architects keep uprights upright, by shifting the lens.
        ahead[1], shift = 0, lens * float(ahead[1]) / away
    ahead = F.normalize(ahead, dim=0)
    right = F.normalize(torch.linalg.cross(ahead, torch.tensor([0.0, 1, 0])), dim=0)
    rows = torch.linspace(1, -1, size[0])[:, None, None] + shift
    columns = torch.linspace(-aspect, aspect, size[1])[:, None]
    rays = lens * ahead + columns * right + rows * torch.linalg.cross(right, ahead)
    return eye, F.normalize(rays.flatten(0, 1))


def _backdrop(photos: Sequence[Path], size: Size) -> tuple[Tensor, Tensor]:
    """The top of the photo with the most sky, out of a few, and its label."""
    whole, photos = (size[0] * 4 // 3, size[1]), random.choices(photos, k=5)
    unknown = torch.full((1, 3, *whole), UNKNOWN, dtype=torch.uint8)
    labels = [read_label(label, whole) if label else unknown for label in map(label_of, photos)]
    skies = [float((label[:, 0] == 254).sum()) for label in labels]
    best = skies.index(max(skies))
    return resize(_image(photos[best]), whole)[:, :, : size[0]], labels[best][:, :, : size[0]]


def _developer(light: Tensor) -> Callable[[Tensor], Tensor]:
    """A camera's curve, exposed for this light."""
    exposure = random.uniform(0.8, 1.7) / light.amax(1)[::50].quantile(0.96).clamp_min(0.55)
    toe, gamma = random.uniform(0, 0.07), random.uniform(0.45, 0.68)
    return lambda linear: (((exposure * linear).tanh() ** gamma - toe) / (1 - toe)).clamp_min(0)


def _image(photo: Path) -> Tensor:
    return to_image(read_photo(photo).pixels, CPU)


def random_image(photos: Sequence[Path]) -> Tensor:
    return _image(random.choice(photos))


def random_plot(rng: np.random.Generator) -> tuple[Face, buildings.Size]:
    """A building in its garden, and the building's extent."""
    plot = Face(Mesh(), np.zeros(3))
    extent = random.choices(list(_KINDS), list(_KINDS.values()))[0](plot)
    garden(plot, extent[0], rng)
    return plot, extent


def view_of(tracer: Tracer, extent: buildings.Size, size: Size) -> tuple[Tensor, Hits, Size]:
    """The light and the hit of each ray, on a grid finer than `size`, and that grid's size."""
    fine = (round(size[0] * _FINE), round(size[1] * _FINE))
    return *tracer.picture(*_camera(extent, fine), fine), fine


def shrunk(by_ray: Tensor, fine: Size, size: Size) -> Tensor:
    return resize(by_ray.float().view(1, *fine, -1).permute(0, 3, 1, 2), size)


def photographed(
    light: Tensor, hits: Hits, photos: Sequence[Path], fine: Size, size: Size
) -> tuple[Tensor, Tensor, Tensor]:
    """A view developed before a backdrop, how far it covers that, and the backdrop's label."""
    seen, shown = hits.material > 0, _developer(light)(light)
    (backdrop, label), cover = _backdrop(photos, size), shrunk(seen, fine, size)
    return shrunk(shown * seen[:, None], fine, size) + backdrop * (1 - cover), cover, label


def _before_a_window(thing: Tensor, glass: Tensor) -> tuple[Tensor, Tensor]:
    """A real person or car, and its opacity, with its top on some of the `glass`."""
    rows, columns = thing[..., 3].nonzero().unbind(1)
    cut = to_image(thing[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1], CPU)
    cut = resize(cut, fit_area(size_of(cut), log_uniform(60, 200) ** 2))
    (height, width), (tall, wide) = size_of(glass), size_of(cut)
    row, left = divmod(int(torch.multinomial(glass.flatten() + 1e-3, 1)), width)
    top, left = row - tall // 6, left - wide // 2
    cut = F.pad(cut, (left, width - left - wide, top, height - top - tall))
    return cut[:, :3], blur(erode(cut[:, 3:], 1), 0.5)


def _traced(
    photos: Sequence[Path], things: Sequence[Tensor], rng: np.random.Generator
) -> tuple[Image.Image, Image.Image, Image.Image]:
    size = random.choice(_SIZES)
    plot, extent = random_plot(rng)
    tracer = Tracer(plot.mesh, random_image(photos), random_image(photos))
    light, hits, fine = view_of(tracer, extent, size)
    picture, cover, label = photographed(light, hits, photos, fine, size)
    role = tracer.of["role"][hits.material]
    truth = shrunk(torch.stack([role == Role.PANE, role == Role.LAMP], 1), fine, size)

    # People who label windows draw them through railings and twigs.
    windows = shrunk((role == Role.PANE) | (role == Role.FRAME), fine, size) > 0.3
    windows = erode(dilate(windows, 4), 4)
    kinds = tracer.of["kind"][hits.material].float().view(1, 1, *fine)
    kinds = F.interpolate(kinds, size, mode="nearest-exact").where(~windows, SceneClass.BUILDING)
    sky = label[:, :1].where(label[:, :1] == UNKNOWN, (label[:, :1] * (1 - cover)).byte())
    label[:, 2:] = torch.where(sky == 254, 0, UNKNOWN)
    own = torch.cat([torch.zeros_like(kinds), kinds, windows], 1).byte()
    label = own.where(cover > 0.5, torch.cat([sky, label[:, 1:]], 1))
    # They also call a whole tree foreground, and leave its gaps to the matte refiner.
    label[:, :2].masked_fill_(dilate(label[:, 1:2] == SceneClass.VEGETATION, 6) & ~windows, UNKNOWN)
    for _ in range(random.randint(1, 3) if things and chance(0.3) else 0):
        colour, cover = _before_a_window(random.choice(things), truth[:, :1])
        picture, truth = picture.lerp(colour, cover), truth * (1 - cover)
        label = label.where(cover < 0.5, label.new_tensor([0, SceneClass.OBJECT, 0]).view(3, 1, 1))
    return (
        Image.fromarray(to_pixels(as_saved(picture), torch.uint8).numpy()),
        Image.fromarray(label[0].permute(1, 2, 0).numpy()),
        Image.fromarray(to_pixels(truth, torch.uint8).numpy()),
    )
