"""Layers for an editor: one OpenRaster file, or a folder of 16-bit PNGs."""

import io
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import torch

from .atomic import replacing
from .photo import Photo, with_depth
from .writing import encode_png, write_photo

SCREENED = "lights"


def write_openraster(layers: Iterable[tuple[str, Photo]], merged: Photo, path: Path) -> None:
    """`layers` run from the bottom up."""
    height, width = merged.stored.shape[:2]
    stack = ""
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr("mimetype", "image/openraster")  # First and uncompressed, by the format.
        for name, layer in layers:
            archive.writestr(f"data/{name}.png", encode_png(layer))
            mode = "svg:screen" if name == SCREENED else "svg:src-over"
            stack = f'<layer name="{name}" src="data/{name}.png" composite-op="{mode}"/>{stack}'
        header = f'<image version="0.0.5" w="{width}" h="{height}">'
        archive.writestr("stack.xml", f"{header}<stack>{stack}</stack></image>")
        archive.writestr("mergedimage.png", encode_png(merged))
        thumbnail, encoded = merged.to_pillow(), io.BytesIO()
        thumbnail.thumbnail((256, 256))
        thumbnail.save(encoded, "PNG")
        archive.writestr("Thumbnails/thumbnail.png", encoded.getvalue())


def write_layer_files(
    layers: Iterable[tuple[str, Photo]], folder: Path, recipe: str, overwrite: bool
) -> None:
    for number, (name, layer) in enumerate(layers, start=1):
        path = folder / f"{number}-{name}.png"
        if overwrite or not path.exists():
            alpha = None if layer.alpha is None else with_depth(layer.alpha, torch.uint16)
            deep = replace(layer, stored=with_depth(layer.stored, torch.uint16), alpha=alpha)
            write_photo(deep, path, recipe)
