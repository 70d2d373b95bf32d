"""The one writer of pictures: at the photo's depth, with its alpha, profile and credits."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import torch
from PIL import Image, PngImagePlugin
from PIL.ExifTags import Base

from ..errors import GloamingError
from .atomic import replacing
from .folders import output_format
from .photo import Photo

_LONGEST_SIDE = {"JPEG": 65500, "WEBP": 16383}
_LOSSY: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"quality": 95},
    "AVIF": {"quality": 90, "subsampling": "4:4:4", "speed": 8},
}
_PNG_HEADER = 33  # The signature and IHDR.


def require_writable(photo: Photo, path: Path) -> str:
    """The format of `path`, if it can hold the photo."""
    kind = output_format(path)
    if max(photo.stored.shape) > _LONGEST_SIDE.get(kind, 1 << 31):
        raise GloamingError(f"{path}: the photo is too long for {kind}. Use .png or .tif.")
    if kind == "JPEG" and photo.alpha is not None and photo.alpha.numpy().min() < _white(photo):
        raise GloamingError(f"{path}: JPEG cannot keep the photo's transparency. Use .png or .tif.")
    return kind


def _white(photo: Photo) -> int:
    return torch.iinfo(photo.stored.dtype).max


def write_photo(photo: Photo, path: Path, recipe: str = "", keep_location: bool = False) -> None:
    """Write in the format that the name says. `recipe` records how to repeat the result."""
    kind = require_writable(photo, path)
    exif, xmp = photo.metadata.exif(keep_location), photo.metadata.xmp(recipe)
    with replacing(path) as partial, partial.open("wb") as file:
        if kind in _LOSSLESS:
            _LOSSLESS[kind](file, photo, exif, xmp)
        else:
            image = photo.to_pillow()
            image = image.convert("RGB") if kind == "JPEG" and image.mode != "RGB" else image
            image.save(file, kind, exif=exif, xmp=xmp, **_described(photo), **_LOSSY[kind])


def _described(photo: Photo) -> dict[str, Any]:
    facts = {"icc_profile": photo.profile, "dpi": photo.metadata.dpi}
    return {name: value for name, value in facts.items() if value}


def encode_png(photo: Photo, exif: Image.Exif | None = None, xmp: bytes = b"") -> bytes:
    """Pillow cannot write 16-bit colour, so it supplies the metadata and libpng the pixels."""
    text = PngImagePlugin.PngInfo()
    if xmp:
        text.add_itxt("XML:com.adobe.xmp", xmp)
    sample = io.BytesIO()
    Image.new("RGB", (1, 1)).save(sample, "PNG", exif=exif, pnginfo=text, **_described(photo))
    chunks = sample.getvalue()[_PNG_HEADER : sample.getvalue().rindex(b"IDAT") - 4]
    # Run-length matching is several times quicker than zlib's default, and as small on photos.
    encoded = imagecodecs.png_encode(
        photo.array(), 1, strategy=imagecodecs.PNG.STRATEGY.RLE, filter=imagecodecs.PNG.FILTER.PAETH
    )
    return b"".join([encoded[:_PNG_HEADER], chunks, memoryview(encoded)[_PNG_HEADER:]])


def _write_png(file: BinaryIO, photo: Photo, exif: Image.Exif, xmp: bytes) -> None:
    file.write(encode_png(photo, exif, xmp))


def _write_tiff(file: BinaryIO, photo: Photo, exif: Image.Exif, xmp: bytes) -> None:
    """EXIF is itself a TIFF header. No library writes both 16-bit colour and capture data."""
    samples = photo.array()
    height, width, channels = samples.shape
    exif.endian = "<"
    exif.update(
        {
            Base.ImageWidth: width,
            Base.ImageLength: height,
            Base.BitsPerSample: (8 * samples.itemsize,) * channels,
            Base.Compression: 1,
            Base.PhotometricInterpretation: 2,
            Base.StripOffsets: 0,  # Pillow moves it past the header.
            Base.SamplesPerPixel: channels,
            Base.RowsPerStrip: height,
            Base.StripByteCounts: samples.nbytes,
            Base.XMLPacket: xmp,
        }
    )
    if channels == 4:
        exif[Base.ExtraSamples] = 2
    if photo.profile:
        exif[Base.InterColorProfile] = photo.profile
    file.write(exif.tobytes().removeprefix(b"Exif\0\0"))
    file.write(samples.astype(samples.dtype.newbyteorder("<"), copy=False).data)


_LOSSLESS: dict[str, Callable[[BinaryIO, Photo, Image.Exif, bytes], None]] = {
    "PNG": _write_png,
    "TIFF": _write_tiff,
}
