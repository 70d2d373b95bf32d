"""What each pixel of water mirrors, for the lamps and the windows to show there."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..imaging.colour import luminance
from ..imaging.filters import blur, blurring, fill, smoothstep, weighted_mean
from ..imaging.resize import halved, resize, resizing, size_of
from ..networks.segmenter import SceneClass
from ..runtime.gpu.fusion import fused, planewise
from ..runtime.graphs import might
from .segment import Scene

_REACH = 24  # Rows by which a reflection may stray from its column's mirror line.


class Water(NamedTuple):
    rippled: Tensor
    source: Tensor  # The row that each pixel mirrors.
    clear: Tensor  # How surely it shows that row, as only still water does.


def water_in(scene: Scene) -> Water:
    """At half the working size."""
    image, share = halved(scene.image), halved(scene.share(SceneClass.WATER) * (1 - scene.sky))
    share = to_its_edge(share, image, 10).minimum(1 - halved(scene.sky))
    return water_of(blur(share, 0.7), luminance(image))


def to_its_edge(share: Tensor, image: Tensor, reach: float) -> Tensor:
    """The segmenter rounds a pool off. Its colour says where it really ends."""
    if not might(is_wet := share > 0.7):
        return share
    return _by_colour(share, blurring(share, reach), image, weighted_mean(image, is_wet))


@fused
def _by_colour(share: Tensor, near: Tensor, image: Tensor, colour: Tensor) -> Tensor:
    own, usual = (part - luminance(part) for part in (image, colour))
    likeness = (own * usual).sum(1, keepdim=True) / (usual.square().sum(1, keepdim=True) + 1e-4)
    paler = (luminance(image) - luminance(colour)).clamp_min(0)  # As a pixel half on the coping is.
    alike = smoothstep(likeness - 2 * paler, 0.15, 0.55) * smoothstep(near, 0.005, 0.06)
    # Reflections have other colours, so only what is doubtful can be lost.
    found = alike.maximum(smoothstep(share, 0.6, 1) * smoothstep(near, 0.4, 0.6))
    return share.lerp(found, smoothstep(turquoise(colour), 0.2, 0.28))


def turquoise(image: Tensor) -> Tensor:
    red, green, blue = image.chunk(3, 1)
    return green.minimum(blue + 0.1) - red


def water_of(share: Tensor, light: Tensor) -> Water:
    """From the segmenter's `share` of water, at the size of the photo's luminance."""
    wet = smoothstep(resizing(share, size_of(light)), 0.5, 0.9)
    wet_columns = wet.amax(2, keepdim=True) > 0.9
    wet = wet * wet_columns.any()
    if not might(wet_columns):
        return Water(wet, wet, wet)
    first_wet = (wet > 0.5).byte().argmax(2, keepdim=True)
    shore = blur(fill(first_wet.float(), wet_columns.float()), 8)
    # Still water shows the buildings, which the segmenter takes for more buildings.
    line, sure = _mirror_line(light, shore)
    is_still = (sure * wet_columns).mean() > 0.15
    shore = blur(fill(line, sure), 2).where(is_still, shore)
    rows = torch.arange(wet.shape[2], device=wet.device)[:, None]
    source = 2 * shore.round() - rows
    seen = (source >= 0) & (source < shore)
    rippled, still = wet * seen, blur(wet_columns.float(), 4) * is_still * seen
    if not might(is_still):
        return Water(rippled, source, still)
    shift, likeness = _matched(light, source, still)
    clear = still * likeness
    # A quay's bands can pass for a mirror line, but show no building below it.
    is_still = clear.mean() > 0.045
    return Water(rippled * ~is_still, source + shift * is_still, clear * is_still)


def mirrored(image: Tensor, water: Water) -> Tensor:
    """At any size, what each pixel would show if it were a mirror."""
    height, small = image.shape[2], water.source.shape[2]
    rows = _row_in(resizing(water.source, size_of(image)), height / small, height)
    return image.gather(2, rows.expand_as(image))


@planewise
def _row_in(source: Tensor, zoom: float, height: int) -> Tensor:
    return ((source + 0.5) * zoom).clamp_(0, height - 1).long()


def with_reflections(belief: Tensor, water: Water) -> Tensor:
    """The windows, and their likenesses in still water."""
    return belief.maximum(mirrored(belief, water) * resize(water.clear, size_of(belief)))


def streaks(emitted: Tensor, water: Water, length: int = 2) -> Tensor:
    """The lights above the far shore, as rippled water draws them out."""
    height, width = size = size_of(emitted)
    squat = resize(mirrored(emitted, water), (max(1, height // length), width))
    return resize(blur(squat, 0.6), size) * water.rippled


def _matched(light: Tensor, source: Tensor, still: Tensor) -> tuple[Tensor, Tensor]:
    """Each wall mirrors about its own foot: how far that moves its `source`, and how surely."""
    log_light = (light + 0.05).log()
    relief = log_light - blur(log_light, 2)
    relief = relief / (blur(relief.square(), 2.5) + 0.002).sqrt()
    shifts = torch.arange(-_REACH, _REACH + 1, device=light.device).view(1, -1, 1, 1)
    rows = (source.long() + shifts).clamp_(0, light.shape[2] - 1)
    products = relief.expand_as(rows).gather(2, rows) * (relief * still)
    scores = blur(halved(halved(products)), 1.5)
    likeness = smoothstep(scores.amax(1, keepdim=True), 0.12, 0.25)
    shift = ((40 * scores).softmax(1) * shifts).sum(1, keepdim=True)
    return resize(fill(shift, likeness), size_of(light)), resize(likeness, size_of(light))


def _mirror_line(light: Tensor, shore: Tensor) -> tuple[Tensor, Tensor]:
    """For each column, the row above `shore` that the picture mirrors about, and how surely."""
    height, reach = light.shape[2], max(2, light.shape[2] // 6)
    log_light = (light + 0.05).log()
    # A mirror turns each ledge over. Uprights would look mirrored about any row.
    ledges = torch.gradient(log_light, dim=2)[0][0, 0].clamp(-0.2, 0.2)
    rows = torch.arange(height, device=light.device)[:, None]
    steps = torch.arange(2, reach + 2, device=light.device)
    inside = ((rows >= steps) & (rows + steps < height))[..., None]
    above, below = (ledges[(rows + s).clamp(0, height - 1)] * inside for s in (-steps, steps))
    sums = torch.stack([-(above * below).mean(1), (above.square() + below.square()).mean(1) / 2])
    both, energy = blur(sums.flatten(0, 1)[None, :, None], 10).view(sums.shape)
    near = (rows <= shore[0, 0] + 2) & (rows > shore[0, 0] - 0.15 * height)
    likeness, line = (both / (energy + 1e-3) * near).max(0)
    usual = (
        line.float()
        .masked_fill(likeness < likeness.median(0).values, torch.nan)
        .nanmedian(0)
        .values
    )
    sure = smoothstep(likeness, 0.2, 0.35) * ((line - usual).abs() < 0.06 * height)
    return line.float()[None, None, None], sure[None, None, None]
