"""One visitor's photo, look and masks, and everything that the page asks of them."""

import json
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..errors import GloamingError
from ..files.animation import write_animation
from ..files.folders import output_names, safe_stem
from ..files.photo import CPU, Photo, with_depth
from ..files.reading import read_photo
from ..files.writing import write_photo
from ..imaging.pixels import limited, shrink
from ..looks.look import SUFFIX, Look
from ..models import Models
from ..nodes.looks import GloamingReferenceLook
from ..nodes.photoreal import GloamingLift
from ..options import PRESETS, TIMES
from .graph import Controls, Runner, build_graph, numbered

PREVIEW_SIDE = 1200
MOST_PIXELS = 65_000_000  # The nodes pass whole float pictures, at 12 bytes a pixel each.
FORMATS = {"PNG": ".png", "TIFF": ".tif", "JPEG": ".jpg"}
MASKS = {"sky_mask": 1, "window_mask": 2}  # Each one's place among Segment's outputs.

type Track = Callable[[Sequence[Any]], Iterable[Any]]


def _batch(pixels: Tensor) -> Tensor:
    return with_depth(pixels, torch.float32)[None]


def _shown(image: Tensor) -> Image.Image:
    """The first of an IMAGE or a MASK."""
    pixels = image[0].cpu().reshape(*image.shape[1:3], -1).expand(-1, -1, 3)
    return Photo(pixels).to_pillow()


def _read(path: str) -> Photo:
    photo = read_photo(path)
    if photo.stored[..., 0].numel() > MOST_PIXELS:
        limit = MOST_PIXELS // 10**6
        raise GloamingError(f"{path} is past the app's {limit} megapixels. Use `gloaming render`.")
    return photo


class Studio:
    def __init__(self, models: Models) -> None:
        self.models = models
        self.preset = "blue"
        self.name = ""
        self.shows_stages = False
        self._photo: Photo | None = None
        self._loaded: dict[str, Any] = {}  # What the graph's loaders give the preview.
        self._strokes: dict[str, Tensor] = {}  # By mask: pixels of what is added and removed.
        self._preview, self._unpainted = Runner(models=models), Runner(models=models)
        self._folder = tempfile.TemporaryDirectory(prefix="gloaming-")  # Goes with the visitor.

    @property
    def has_photo(self) -> bool:
        return self._photo is not None

    @property
    def photo(self) -> Photo:
        if self._photo is None:
            raise GloamingError("Upload a day photo first.")
        return self._photo

    @property
    def own_hour(self) -> float:
        """The hour at which the chosen look shows unmixed."""
        return 1.0 + TIMES.index(self._look().time_of_day)

    def open(self, path: str) -> None:
        self._photo, self.name = _read(path), Path(path).stem
        self._loaded["photo"] = _batch(limited(self._photo.pixels, PREVIEW_SIDE))
        for mask in MASKS:
            self.paint(mask, None)

    def choose_preset(self, name: str) -> None:
        self.preset = name
        self._loaded.pop("look", None)

    def choose_reference(self, path: str, time: str = "auto") -> None:
        """A reference photo or a saved look."""
        if Path(path).suffix.lower() == SUFFIX:
            self._loaded["look"] = (Look.load(path),)
        else:
            reference = _batch(limited(read_photo(path).pixels, 2 * PREVIEW_SIDE))
            inputs = {"reference": reference, "time": time, "models": self.models}
            (self._loaded["look"],) = GloamingReferenceLook().execute(**inputs)

    def choose_sky(self, path: str | None) -> None:
        self._loaded.pop("sky_image", None)
        if path:
            self._loaded["sky_image"] = _batch(with_depth(_read(path).pixels, torch.uint8))

    def paint(self, mask: str, strokes: np.ndarray | None) -> None:
        """Correct a mask by RGBA `strokes`: green adds and red removes. None starts again."""
        if strokes is None:
            self._strokes.pop(mask, None)
            self._loaded.pop(mask, None)
            return
        painted = torch.from_numpy(np.array(strokes)) / 255
        adds = painted[..., 1:2] > painted[..., :1]
        new = torch.cat([adds, ~adds], 2) * painted[..., 3:]
        old = self._strokes.get(mask, new * 0)
        self._strokes[mask] = new + old * (1 - painted[..., 3:])
        self._loaded[mask] = self._corrected(mask, self._unpainted, self._loaded["photo"])

    def _corrected(self, mask: str, runner: Runner, photo: Tensor) -> Tensor:
        found = self._run(runner, "segment", Controls(), {"photo": photo})[MASKS[mask]].cpu()
        added, removed = shrink(self._strokes[mask], found.shape[1:], CPU)[0]
        corrected: Tensor = (found * (1 - removed - added) + added).mul(255).round() / 255
        # The nodes take an all-black mask for none at all.
        corrected[0, 0, 0].clamp_(min=1 / 255)
        return corrected

    def _run(self, runner: Runner, node: str, controls: Controls, loaded: dict[str, Any]) -> Any:
        return runner.run(build_graph(controls, self.preset, set(loaded)), node, loaded)

    def _look(self) -> Look:
        look: Look = self._run(self._preview, "look", Controls(), self._loaded)[0][0]
        return look

    def _stage(self, node: str, controls: Controls, output: int = 0) -> Image.Image:
        self.photo  # noqa: B018 - It raises if there is none.
        return _shown(self._run(self._preview, node, controls, self._loaded)[output])

    def before_and_after(self, controls: Controls) -> list[Path]:
        """As files, since Gradio's own JPEG quality would band the sky."""
        paths = [Path(self._folder.name, f"{node}.jpeg") for node in ("photo", "lights")]
        for path in paths:
            self._stage(path.stem, controls).save(path, quality=93, subsampling=0)
        return paths

    def stages(self, controls: Controls) -> list[tuple[Image.Image, str]]:
        shown = {"segment": "Sky mask", "foreground": "Foreground", "background": "Background"}
        shown["blend"] = "Blend"
        return [
            (self._stage(n, controls, int(n == "segment")), title) for n, title in shown.items()
        ]

    def overlay(self, mask: str) -> Image.Image:
        """The photo with a mask over it in green."""
        photo = self._stage("photo", Controls())
        own = self._loaded.get(mask)
        shape = self._stage("segment", Controls(), MASKS[mask]) if own is None else _shown(own)
        tinted = Image.blend(photo, Image.new("RGB", photo.size, "#00e070"), 0.6)
        return Image.composite(tinted, photo, shape.convert("L"))

    def thumbnails(self) -> list[tuple[Image.Image, str]]:
        runner, small = (
            Runner(models=self.models),
            {"photo": _batch(limited(self.photo.pixels, 320))},
        )
        made = []
        for name in PRESETS:
            controls = Controls(hour=1.0 + TIMES.index(name.partition("-")[0]))
            (image,) = runner.run(build_graph(controls, name, set()), "lights", small)
            made.append((_shown(image), name.replace("-", " ").capitalize()))
        return made

    def _at_full_size(self, photo: Photo, runner: Runner, painted: bool) -> dict[str, Any]:
        loaded = {key: value for key, value in self._loaded.items() if key not in MASKS}
        loaded["photo"] = _batch(photo.pixels)
        for mask in self._strokes if painted else ():
            loaded[mask] = self._corrected(mask, runner, loaded["photo"])
        return loaded

    def _write(self, photo: Photo, controls: Controls, path: Path, painted: bool) -> Path:
        runner = Runner(models=self.models)
        (image,) = self._run(runner, "lights", controls, self._at_full_size(photo, runner, painted))
        pixels = with_depth(image[0].cpu(), photo.pixels.dtype)
        look = "own" if "look" in self._loaded else self.preset
        recipe = f"gloaming app, with {json.dumps({'look': look, **asdict(controls)})}"
        write_photo(photo.showing(pixels, controls.strength_now), path, recipe)
        return path

    def _path(self, ending: str) -> Path:
        stem = safe_stem(self.name) or "photo"
        return Path(self._folder.name, stem + ending)

    def download(self, controls: Controls, kind: str) -> Path:
        return self._write(self.photo, controls, self._path(f"-gloaming{FORMATS[kind]}"), True)

    def download_many(
        self, paths: Sequence[str], controls: Controls, kind: str, track: Track
    ) -> tuple[Path, list[GloamingError]]:
        """A zip of the results, and the fault of each photo that has none."""
        if not paths:
            raise GloamingError("Add some photos first.")
        archive_path, faults = Path(self._folder.name, "gloaming.zip"), []
        names = output_names([Path(path) for path in paths], FORMATS[kind])
        with zipfile.ZipFile(archive_path, "w") as archive:
            for path, name in track(list(zip(paths, names, strict=True))):
                try:
                    result = self._write(
                        _read(path), controls, Path(self._folder.name, name), False
                    )
                except GloamingError as fault:
                    faults.append(fault)
                else:
                    archive.write(result, name)
                    result.unlink()
        return archive_path, faults

    def _lifted(self, loaded: dict[str, Any], path: str | None, keep_sky: bool) -> Tensor:
        if not path:
            raise GloamingError("Add an edit of the photo first.")
        lifted: Tensor = GloamingLift().execute(
            image=loaded["photo"],
            edit=_batch(_read(path).pixels),
            keep_sky=keep_sky,
            sky_mask=loaded.get("sky_mask") if keep_sky else None,
            models=self.models,
        )[0]
        return lifted

    def preview_lift(self, path: str, keep_sky: bool) -> tuple[Image.Image, Image.Image]:
        return self._stage("photo", Controls()), _shown(self._lifted(self._loaded, path, keep_sky))

    def download_lift(self, path: str | None, keep_sky: bool, kind: str) -> Path:
        loaded = self._at_full_size(self.photo, Runner(models=self.models), painted=keep_sky)
        pixels = with_depth(self._lifted(loaded, path, keep_sky)[0].cpu(), self.photo.pixels.dtype)
        result = self._path(f"-lifted{FORMATS[kind]}")
        write_photo(self.photo.showing(pixels), result, "gloaming app, lifting an edit")
        return result

    def save_look(self, controls: Controls) -> Path:
        path = self._path(f"-look{SUFFIX}")
        self._run(self._preview, "hour", controls, self._loaded)[0][0].save(path)
        return path

    def animation(self, controls: Controls, track: Track) -> Path:
        hours = torch.linspace(0, 3, 37).tolist()
        sky = "auto" if controls.sky == "reference" else controls.sky
        stills = (self._stage("lights", replace(controls, hour=h, sky=sky)) for h in track(hours))
        path = self._path("-day-to-night.webp")
        write_animation((torch.from_numpy(np.array(still)) for still in stills), path, seconds=4)
        return path

    def workflow(self, controls: Controls) -> list[Path]:
        """The ComfyUI graph, then the files that its loaders name."""
        loaded = self._at_full_size(self.photo, Runner(models=self.models), painted=True)
        graph, folder = build_graph(controls, self.preset, set(loaded)), Path(self._folder.name)
        paths = [folder / "workflow.json"]
        paths[0].write_text(json.dumps(numbered(graph), indent=1))
        for name, value in loaded.items():
            paths.append(folder / (name + (SUFFIX if name == "look" else ".png")))
            if name == "look":
                value[0].save(paths[-1])
            else:
                _shown(value).save(paths[-1], compress_level=1)
        return paths
