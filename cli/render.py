"""`gloaming render`."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import torch
from tqdm import tqdm

from ..editable import layers_of
from ..errors import GloamingError
from ..files.folders import WRITTEN, gather, output_format, output_names
from ..files.layers import write_layer_files, write_openraster
from ..files.photo import Photo
from ..files.reading import read_photo
from ..files.writing import require_writable, write_photo
from ..models import choose_device, gpu_memory_errors
from ..pipeline import Shot
from ..timeline import at_hour
from .common import Inputs, look_of, masks_of, models_of, recipe_of, settings_of
from .main import complaint

type Job = tuple[Path, Path]


def run(arguments: Namespace) -> int:
    jobs = _plan(arguments)
    device = choose_device(arguments.device)
    if device.type == "cuda" and torch.distributed.is_torchelastic_launched():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    models = models_of(arguments, device)
    settings, look = settings_of(arguments), look_of(arguments, models)
    if arguments.hour is not None:
        look, settings = at_hour(arguments.hour, settings, [look])
    masks, recipe = masks_of(arguments), recipe_of(arguments)

    @gpu_memory_errors()
    def render(photo: Photo, output: Path) -> Callable[[], None]:
        require_writable(photo, output)
        shot = Shot(photo.pixels, models, *masks)
        result = photo.showing(shot.render(look, settings), settings.strength)
        # Layers go first, so that a result on disk means that its photo is finished.
        layers = layers_of(photo, shot, look, settings, result)
        if arguments.layers == "png":
            folder = output.with_name(f"{output.name}-layers")
            write_layer_files(layers, folder, recipe, arguments.overwrite)
        elif arguments.layers == "ora":
            path = output.with_name(f"{output.name}.ora")
            if arguments.overwrite or not path.exists():  # It may hold edits.
                write_openraster(layers, result, path)
        return partial(write_photo, result, output, recipe, arguments.keep_location)

    if len(jobs) > 1:  # Missing weights are one fault, and not one for each photo.
        models.load_stages()
    return 1 if _work_through(jobs, render) else 0


def _plan(arguments: Namespace) -> list[Job]:
    """This process's photos and their results, less those that an earlier run finished."""
    photos, output = gather(arguments.photos), arguments.output
    inputs = Inputs(arguments, photos)
    one_photo = len(arguments.photos) == 1 and not arguments.photos[0].is_dir()
    if one_photo and output.suffix and not output.is_dir():
        output_format(output)
        inputs.require_free(output)
        jobs = [(photos[0], output)]
    elif output.is_file() or (output.suffix.lower() in WRITTEN and not output.is_dir()):
        raise GloamingError(f"Several photos need a folder for -o, and {output} names a file.")
    else:
        names = output_names(photos, arguments.format and f".{arguments.format}")
        jobs = [(photo, output / name) for photo, name in zip(photos, names, strict=True)]
    for _, result in jobs:
        inputs.protect(result)
    if torch.distributed.is_torchelastic_launched():
        jobs = jobs[int(os.environ["RANK"]) :: int(os.environ["WORLD_SIZE"])]
    fresh = [job for job in jobs if arguments.overwrite or not job[1].exists()]
    if len(fresh) < len(jobs):
        kept = len(jobs) - len(fresh)
        print(f"Kept {kept} existing results. --overwrite replaces them.", file=sys.stderr)
    return fresh


def _work_through(jobs: Sequence[Job], render: Callable[[Photo, Path], Callable[[], None]]) -> int:
    """Render each while the next is read and the last is written. Returns how many failed."""
    failures = 0

    def report(error: GloamingError, photo: Path) -> None:
        nonlocal failures
        failures += 1
        named = error if photo.stem in str(error) else GloamingError(f"{photo}: {error}")
        tqdm.write(complaint(named), file=sys.stderr)

    def save(write: Callable[[], None], photo: Path) -> None:
        try:
            write()
        except GloamingError as error:
            report(error, photo)

    with ThreadPoolExecutor(2) as pool:
        upcoming = (pool.submit(read_photo, photo) for photo, _ in jobs)
        reading = next(upcoming, None)
        writing: Future[None] = pool.submit(lambda: None)
        for photo, output in tqdm(jobs, "photos", unit="photo", disable=len(jobs) < 2):
            current, reading = reading, next(upcoming, None)
            try:
                if current:
                    write = render(current.result(), output)
                    writing.result()
                    writing = pool.submit(save, write, photo)
            except GloamingError as error:
                report(error, photo)
        writing.result()
    return failures
