"""The photo's own street lamps and porch lanterns, found and switched on."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.colour import luminance, rgb
from ...imaging.enlarge import sample_at
from ...imaging.filters import blur, dilate, erode, smoothstep
from ...imaging.pixels import moved, to_image
from ...imaging.resize import resize, size_of
from ...networks.lanterns import LanternFinder
from ...runtime.gpu.fusion import fused
from ..picture import Layer, Picture
from ..segment import Scene
from .bulbs import bulb, exposed

_MOST = 24
_LEAST_THROW = 0.013  # Of the frame. A small lantern has as strong a bulb as a large one.
_REACH = 11  # Of a lantern's light, in throws.


def find_lanterns(scene: Scene, finder: LanternFinder) -> Tensor:
    """Rows of across, down and radius, as shares of the frame; the glass's luminance; and power."""
    logits, log_radii, probed = finder(scene.image, scene.features)
    heat, (height, width) = logits.sigmoid().contiguous(), size_of(logits)
    smooth = blur(heat, 0.7)
    sure = (dilate(heat, 1) * dilate(resize(probed.sigmoid(), (height, width)), 2)).sqrt()
    peak, places = (sure * (smooth == dilate(smooth, 2))).flatten().topk(_MOST)
    # The centre of the heat round a peak is finer than its cell.
    rows, columns = (torch.arange(side, device=heat.device) for side in (height, width))
    weighted = [heat.square() * part for part in (1, columns, rows[:, None], log_radii)]
    total, *sums = F.avg_pool2d(torch.cat(weighted, 1), 5, 1, 2)[0].flatten(1)[:, places]
    column, row, log_radius = (part / total.clamp_min(1e-20) for part in sums)
    across, down = (column + 0.5) / width, (row + 0.5) / height
    radius = log_radius.exp() / scene.image.shape[3]
    # What the matte took for sky, such as the moon, is gone from the picture.
    maps = torch.cat([blur(luminance(scene.image), 1.2), erode(scene.sky, 3)], 1)
    level, sky = sample_at(maps, (height, width), row, column)[0, :, 0]
    # Of two peaks in one lantern, the lesser goes.
    apart = torch.hypot(column[:, None] - column, row[:, None] - row) / width
    alone = ~(apart < 1.3 * radius).tril(-1).any(1)
    power = smoothstep(peak, 0.28, 0.38) * (alone & (sky < 0.5))
    return torch.stack([across, down, radius, level, power], 1)


def light_lanterns(
    picture: Picture, base: Layer, lanterns: Tensor, matte: Tensor, amount: float, warmth: float
) -> Layer:
    """Add their light to `base`: glowing glass, a halo, and a pool on what is not sky."""
    (height, width), device = picture.size, picture.device
    lit = [row for row in lanterns.tolist() if row[4] * amount > 0]
    colour = moved(bulb(torch.tensor([[warmth]])) * amount, device)

    def layer(rows: slice, photo: Tensor) -> Tensor:
        result = base(rows, photo)
        for across, down, share, level, power in lit:
            x, y, radius = across * width - 0.5, down * height - 0.5, share * width
            throw = math.hypot(radius, _LEAST_THROW * math.sqrt(height * width))
            reach = _REACH * throw
            top, bottom = max(rows.start, int(y - reach)), min(rows.stop, int(y + reach) + 1)
            left, right = max(0, int(x - reach)), min(width, int(x + reach) + 1)
            if top < bottom:
                box = (..., slice(top - rows.start, bottom - rows.start), slice(left, right))
                sideways = torch.arange(left, right, device=device) - x
                below = torch.arange(top, bottom, device=device)[:, None] - y
                given = result[box], photo[box], to_image(matte[top:bottom, left:right], device)
                lamp = radius, throw, level, power
                _lit(*given, sideways, below, *lamp, colour, out=result[box])
        return result

    return layer if lit else base


@fused
def _lit(
    result: Tensor,
    photo: Tensor,
    sky: Tensor,
    sideways: Tensor,
    below: Tensor,
    radius: float,
    throw: float,
    level: float,
    power: float,
    colour: Tensor,
) -> Tensor:
    squared = (sideways.square() + 0.8 * below.square()) / (radius * radius)
    # Its bars and cap are darker than its glass by day, and stay dark.
    clear = smoothstep((luminance(photo) + 0.03) / (level + 0.03), 0.45, 0.9)
    inside = smoothstep(squared, 1.3, 0.3)
    glass = (0.75 * inside + 2.6 * (-5 * squared).exp()) * (0.15 + 0.85 * clear)
    away = (sideways.square() + below.square()) / (throw * throw)
    fade = (1 - away / _REACH**2).clamp_min_(0).square_()
    halo = 0.16 / (1 + 0.9 * squared)
    # The cap throws most of the light down.
    pool = (0.34 + 0.2 * (below / throw).tanh()) / (1 + 0.12 * away) * smoothstep(squared, 0.5, 4)
    pool = pool * fade * (1 - sky)
    # On top of a blue sky's light, an amber pool would be pink.
    light = (glass + fade * halo + photo * pool * rgb((2.15, 2.3, 1.6), photo)) * (colour * power)
    result = result / (1 + 0.9 * power * pool * colour[:1])
    return torch.addcmul(result, 1 - result, exposed(light))
