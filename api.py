"""The library's front door: paths, Pillow images and arrays in, the same out."""

import os
from pathlib import Path
from typing import Any, overload

import numpy as np
import torch
from PIL import Image

from .errors import GloamingError, require_choice
from .files.photo import Photo
from .files.reading import Source, read_mask, read_photo
from .looks.look import SUFFIX, Look
from .looks.presets import preset
from .models import Device, Models, gpu_memory_errors
from .options import PRESETS, SKY_SOURCES, VGG
from .pipeline import Settings, Shot, look_from
from .runtime.memory import limit_kernel_cache
from .stages.picture import Picture
from .timeline import at_hour
from .weights_manifest.manifest import read_manifest

type Weights = str | os.PathLike[str] | Models | None


def models_for(weights: Weights, device: Device) -> Models:
    limit_kernel_cache()
    if isinstance(weights, Models):
        return weights
    return Models.from_folder(None if weights is None else Path(weights), device)


def load_weights(
    folder: str | os.PathLike[str] | None = None,
    *,
    device: Device = None,
    reverse: bool = False,
    **files: str | os.PathLike[str],
) -> Models:
    """Networks to pass as `weights`, loaded once: a folder's, and single files by their names.

    `reverse` runs Chen et al.'s translators from dusk to day.
    """
    for name in files:
        require_choice("A network's name", name, [*read_manifest(), VGG])
    paths = {name: Path(file) for name, file in files.items()}
    return Models.from_folder(None if folder is None else Path(folder), device, reverse, **paths)


def resolve_look(
    look: Look | Source, models: Models, time: str = "auto", mask: torch.Tensor | None = None
) -> Look:
    if isinstance(look, Look):
        return look
    if isinstance(look, str) and look.lower() in PRESETS:
        return preset(look.lower())
    if isinstance(look, str | os.PathLike):
        if not os.path.isfile(look):
            raise GloamingError(
                f"{os.fspath(look)!r} is neither a file nor a preset. The presets are "
                f"{', '.join(PRESETS)}."
            )
        if Path(look).suffix.lower() == SUFFIX:
            return Look.load(look)
    return look_from(Picture(read_photo(look).pixels, models.device), models, time, mask)


def resolve_sky(sky: Source) -> str | torch.Tensor:
    if isinstance(sky, str) and (sky in SKY_SOURCES or not Path(sky).suffix):
        return sky
    return read_photo(sky).pixels


def like(source: Source, result: Photo) -> np.ndarray | Image.Image:
    """An array gives an array, and the rest a Pillow image."""
    return result.array() if isinstance(source, np.ndarray) else result.to_pillow()


def mask_from(source: Source | None) -> torch.Tensor | None:
    return None if source is None else read_mask(source)


@gpu_memory_errors()
def load_look(
    look: Look | Source,
    *,
    time: str = "auto",
    sky_mask: Source | None = None,
    device: Device = None,
    weights: Weights = None,
) -> Look:
    """The look of a preset, a look file or a reference photo.

    For a reference, `time` overrides its recognised time of day, and `sky_mask` its matte.
    """
    return resolve_look(look, models_for(weights, device), time, mask_from(sky_mask))


@overload
def transfer(photo: np.ndarray, look: Look | Source = ..., **controls: Any) -> np.ndarray: ...
@overload
def transfer(
    photo: str | os.PathLike[str] | Image.Image, look: Look | Source = ..., **controls: Any
) -> Image.Image: ...
def transfer(
    photo: Source,
    look: Look | Source = "blue",
    *,
    sky_mask: Source | None = None,
    strength: float = 1.0,
    seed: int = 0,
    blend: str = "affine",
    device: Device = None,
    hour: float | None = None,
    sky: Source = "auto",
    window_mask: Source | None = None,
    weights: Weights = None,
    **controls: Any,
) -> np.ndarray | Image.Image:
    """A day photo under `look`, at its own size. An array gives an array, the rest a Pillow image.

    `controls` are the other fields of `Settings`. docs/library.md explains every argument.
    """
    settings = Settings(strength, seed, blend, sky=resolve_sky(sky), **controls)
    original, models = read_photo(photo), models_for(weights, device)
    with gpu_memory_errors():
        chosen = resolve_look(look, models)
        if hour is not None:
            chosen, settings = at_hour(hour, settings, [chosen])
        shot = Shot(original.pixels, models, mask_from(sky_mask), mask_from(window_mask))
        result = original.showing(shot.render(chosen, settings), settings.strength)
    return like(photo, result)


@gpu_memory_errors()
def sky_mask(photo: Source, *, device: Device = None, weights: Weights = None) -> np.ndarray:
    """The sky's share of each pixel, as float32 [height, width] from 0 to 1."""
    shot = Shot(read_photo(photo).pixels, models_for(weights, device))
    return (shot.matte[..., 0].cpu() / 255).numpy()
