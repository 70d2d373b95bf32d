"""What the nodes ask of ComfyUI. The app and tests call the same nodes with no ComfyUI."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import torch

from ..errors import GloamingError
from ..looks.look import SUFFIX
from ..models import Models, choose_device, shipped_models
from ..runtime import graphs, interruption
from ..weights_manifest.manifest import entry_for

IN_COMFYUI = "comfy.model_management" in sys.modules
WEIGHTS, LOOKS = "gloaming", "gloaming_looks"  # Folder keys, also for extra_model_paths.yaml.
_WORKING_MEMORY = 1 << 30

if IN_COMFYUI:
    import folder_paths
    from comfy import model_management
    from comfy.model_patcher import ModelPatcher
    from comfy.utils import ProgressBar

    graphs.allowed.clear()
    for key in (WEIGHTS, LOOKS):
        folder_paths.add_model_folder_path(key, str(Path(folder_paths.models_dir, key)))
    # Saved looks land among the outputs, and load from there.
    folder_paths.add_model_folder_path(LOOKS, str(Path(folder_paths.get_output_directory(), LOOKS)))

_patchers: WeakKeyDictionary[Models, Any] = WeakKeyDictionary()


def device() -> torch.device:
    return model_management.get_torch_device() if IN_COMFYUI else choose_device()


def result_device() -> torch.device:
    return model_management.intermediate_device() if IN_COMFYUI else torch.device("cpu")


def files_in(key: str) -> list[str]:
    names = folder_paths.get_filename_list(key) if IN_COMFYUI else []
    return [name for name in names if name.lower().endswith(SUFFIX)]


def path_of(key: str, name: str) -> Path:
    if name not in files_in(key):
        raise GloamingError(f"There is no {name!r} in ComfyUI's models/{key} folder.")
    return Path(folder_paths.get_full_path_or_raise(key, name))


def look_folder() -> Path:
    return Path(folder_paths.get_output_directory() if IN_COMFYUI else "output", LOOKS)


def ready(models: Models | None) -> Models:
    """The given models or the default ones, on the device, where the host can take them off it."""
    if models is None:
        models = models_with({})
    if IN_COMFYUI:
        if models not in _patchers:
            models.load_stages()
            offload = model_management.unet_offload_device()
            _patchers[models] = ModelPatcher(models.loaded, models.device, offload)
        model_management.load_models_gpu([_patchers[models]], _WORKING_MEMORY, force_full_load=True)
    return models


def models_with(files: dict[str, Path], reverse: bool = False) -> Models:
    """A backbone in the weights folder spares the download."""
    names = {key: entry_for(key).file for key in ("backbone", "style_backbone")}
    copies = {key: path_of(WEIGHTS, n) for key, n in names.items() if n in files_in(WEIGHTS)}
    if files or reverse:
        return Models(device(), files | copies, reverse)
    return shipped_models(device(), **copies)


@contextmanager
def progress(total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of `total` items. Within, the user can cancel."""
    if not IN_COMFYUI:
        yield lambda: None
        return
    bar = ProgressBar(total)
    token = interruption.check.set(model_management.throw_exception_if_processing_interrupted)
    try:
        yield lambda: bar.update(1)
    finally:
        interruption.check.reset(token)
