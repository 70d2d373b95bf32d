"""Stage 3: the new sky, as an ordinary picture in the photo's frame."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from ..errors import GloamingError
from ..imaging.clouds import cloud_pattern, random_weather
from ..imaging.filters import blur, erode, fill, smoothstep
from ..imaging.noise import drawn, fractal_noise
from ..imaging.pixels import moved, shrink
from ..imaging.resize import Size, fit_area, resize, size_of
from ..looks import sky as skies
from ..looks.look import Look
from ..models import Models
from ..networks.background import BackgroundTranslator, altitude_of
from ..networks.chen import ChenTranslator
from ..runtime.gpu.fusion import fused
from ..runtime.graphs import replayed
from .chen import translate_branch
from .segment import Scene

PAINTED_PIXELS = 1_000_000
MOST_IMAGE_PIXELS = 26_000_000
_CLOUDS, _WISPS = 1, 2  # Purposes of the seed.


def translate_background(
    scene: Scene,
    look: Look,
    models: Models,
    source: str = "auto",
    seed: int = 0,
    shift: float = 0.0,
    flip: bool = False,
) -> Tensor:
    """The look's sky, standing on the scene's horizon. `shift` raises it."""
    network = models.background
    if isinstance(network, ChenTranslator):
        if source != "auto" or shift or flip:
            raise GloamingError(
                "Chen et al.'s background redraws the photo's sky where it is. Leave the sky's "
                "source, shift and flip at their defaults."
            )
        return translate_branch(scene, look, "background", models, seed)
    if source == "reference" and look.sky_photo is None:
        raise GloamingError(
            "This look has no sky of its own. Use a reference photo that shows sky."
        )
    horizon = _horizon(scene, shift)
    height, width = size_of(scene.image)
    canvas = (max(8, round(height * horizon)), width)
    gradient = skies.gradient_of(moved(look.sky[None], models.device), canvas)
    if source == "photo":
        pattern = _own_pattern(scene, horizon, canvas)
    else:
        weather = drawn(random_weather, seed, _CLOUDS, models.device, float(look.cloud_grain))
        pattern = cloud_pattern(canvas, weather)
    style = torch.cat([look.cloud_colour, look.cloud_grain, look.time])[None]
    # Each new shape costs the convolutions a set-up, and every photo has its own horizon.
    inputs = torch.cat([pattern, gradient, altitude_of(pattern)], 1)
    inputs = F.pad(inputs, (0, 0, 0, -canvas[0] % 32), mode="replicate")
    clouds = _painted(inputs, moved(style, models.device), network)[:, :, : canvas[0]]
    if look.sky_photo is not None and source in ("auto", "reference"):
        clouds = _with_real_clouds(clouds, moved(look.sky_photo, models.device))
    frame = fit_area((height, width), PAINTED_PIXELS)
    sky = _frayed(gradient + clouds, (max(2, round(frame[0] * horizon)), frame[1]), seed)
    return _framed(skies.from_log(sky), frame[0], flip)


@partial(replayed, kept=16)  # One for each height of horizon.
def _painted(inputs: Tensor, style: Tensor, network: BackgroundTranslator) -> Tensor:
    pattern, gradient, altitude = inputs.split([1, 3, 1], 1)
    return _without_olive(network(pattern, gradient, altitude, style), gradient)


@fused
def _without_olive(clouds: Tensor, gradient: Tensor) -> Tensor:
    """With less red and no less green, a gap in a warm sky would be olive."""
    warm = smoothstep(gradient[:, 0] - gradient[:, 2], 0, 0.4)
    clouds[:, 1] -= warm * (clouds[:, 1].clamp(max=0) - clouds[:, 0]).clamp_min(0)
    return clouds


def place_sky(scene: Scene, pixels: Tensor, shift: float = 0.0, flip: bool = False) -> Tensor:
    """Any picture of sky, undistorted, with its bottom edge on the scene's horizon."""
    height, width = size_of(scene.image)
    horizon = _horizon(scene, shift)
    part = _covering(pixels.permute(2, 0, 1), height * horizon / width).permute(1, 2, 0)
    area = min(part.shape[0] * part.shape[1] / horizon, MOST_IMAGE_PIXELS)
    frame = fit_area((height, width), max(area, height * width))
    sky = shrink(part, (max(2, round(frame[0] * horizon)), frame[1]), scene.image.device)
    return _framed(sky, frame[0], flip)


def mirrored_sky(scene: Scene, sky: Tensor) -> Tensor:
    """A `sky` in the scene's frame as water and glass show it: small, and drawn out by ripples."""
    height, width = 64, 128
    rows = round(height * scene.horizon)
    above = resize(sky, (height, width))[:, :, :rows]
    # Water near the camera mirrors the highest sky, however little of the frame that is.
    shore = max(rows, round(height * scene.shore))
    below = resize(above.flip(2), (max(height - shore, 2 * rows // 3), width))
    land = above[:, :, -1:].expand(-1, -1, shore - rows, -1)
    return blur(torch.cat([above, land, below], 2)[:, :, :height], 0.8)


def _horizon(scene: Scene, shift: float) -> float:
    return max(0.1, scene.horizon - shift)


def _covering(sky: Tensor, aspect: float) -> Tensor:
    """The largest part of `sky` with this height to width, centred on its bottom edge."""
    height, width = size_of(sky)
    columns = max(1, min(width, round(height / aspect)))
    rows = max(1, min(height, round(width * aspect)))
    return sky.narrow(-2, height - rows, rows).narrow(-1, (width - columns) // 2, columns)


def _framed(sky: Tensor, height: int, flip: bool) -> Tensor:
    """Below the horizon the sky is mirrored, as water would mirror it."""
    rows = torch.arange(height) % (2 * sky.shape[2])
    framed = sky.index_select(2, moved(rows.minimum(2 * sky.shape[2] - 1 - rows), sky.device))
    return framed.flip(3) if flip else framed


def _own_pattern(scene: Scene, horizon: float, canvas: Size) -> Tensor:
    both = torch.cat([scene.image, erode(smoothstep(scene.sky, 0.9, 1), 2)], 1)
    sky, seen = _framed(both, canvas[0], flip=False).split(3, 1)
    clouds = skies.clouds_of(sky, seen)
    colour = skies.cloud_colour_of(clouds, seen)
    # Red tells a cloud from blue sky best. A clear sky stays clear: its 8-bit steps go.
    red = F.softshrink(clouds[:, :1], 0.008)
    return (red / colour[:, 0].abs().clamp_min(0.08)).clamp(-3, 3)


def _with_real_clouds(painted: Tensor, sky_photo: Tensor) -> Tensor:
    """The reference's clouds where it showed them, and painted ones behind its skyline."""
    sky, seen = (sky_photo[None] / 255).split(3, 1)
    presence = seen.max().clamp_min(1e-3)  # Below 1 in a mix of looks.
    seen = seen / presence
    real = torch.cat([skies.clouds_of(sky, seen), seen], 1)
    size = size_of(painted)
    # Clouds bear some squeezing, which keeps more of them in the frame than cropping alone.
    own = sky.shape[2] / sky.shape[3]
    aspect = min(max(own, size[0] / size[1] / 1.3), size[0] / size[1] * 1.3)
    clouds, seen = resize(_covering(real, aspect), size).split(3, 1)
    trust = smoothstep(blur(seen, size[1] / 40), 0.55, 0.97) * seen
    # The painted clouds take up the real ones' level at the seam, so that it has no outline.
    level = fill(clouds - painted, trust) * smoothstep(blur(trust, size[1] / 12), 0, 0.5)
    return painted.lerp((painted + level).lerp(clouds, trust), presence)


def _frayed(sky: Tensor, size: Size, seed: int) -> Tensor:
    """Enlarge through fine turbulence, which gives cloud edges detail that they never had."""
    side = 256
    tile = drawn(fractal_noise, seed, _WISPS, sky.device, 2, side, 1.25, 10)
    wisps = tile.repeat(1, 1, size[0] // side + 1, size[1] // (2 * side) + 1)
    wisps = F.interpolate(wisps, scale_factor=(1, 2), mode="bilinear")[..., : size[0], : size[1]]
    across, down = (
        torch.linspace(1 / side - 1, 1 - 1 / side, side, device=sky.device) for side in size[::-1]
    )
    across = across.add(wisps[:, 0], alpha=4 / size[1])
    grid = torch.stack([across, down[:, None].add(wisps[:, 1], alpha=2 / size[0])], 3)
    return F.grid_sample(sky, grid, padding_mode="reflection", align_corners=False)
