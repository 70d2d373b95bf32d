"""The one reader of pictures: any common format, upright, at its own depth."""

import io
import os
import struct
import warnings
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import tifffile
import torch
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import IFD, Base
from torch import Tensor

from ..errors import GloamingError
from ..imaging.colour import luminance
from ..imaging.pixels import filled, to_image
from ..stages.picture import MOST_PIXELS, require_size
from .folders import RAW_SUFFIXES
from .metadata import Metadata
from .photo import CPU, SRGB, Photo, convert, with_depth

type Source = str | os.PathLike[str] | Image.Image | np.ndarray

_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "BMP", "GIF")
_BROKEN = (OSError, ValueError, SyntaxError, RuntimeError, EOFError, struct.error, KeyError)
# By EXIF orientation: whether to transpose, then the axes to flip.
_TURNS = {
    2: (0, [1]),
    3: (0, [0, 1]),
    4: (0, [0]),
    5: (1, []),
    6: (1, [1]),
    7: (1, [0, 1]),
    8: (1, [0]),
}
_P3_PRIMARIES = 12  # In the numbering of ITU-T H.273.

warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # Cameras' EXIF is often untidy.
pillow_heif.register_heif_opener(thumbnails=False)
# Pillow's own guard would warn of, then refuse, sizes that are within ours.
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 1 << 62, MOST_PIXELS)


def read_photo(source: Source) -> Photo:
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if isinstance(source, Image.Image):
        require_size(source.height, source.width)
        return _decode(source, None)
    if not isinstance(source, str | os.PathLike):
        raise GloamingError(
            f"Give a path, a Pillow image or an array, not {type(source).__name__}."
        )
    return _from_file(Path(source))


def read_mask(source: Source, invert: bool = False) -> Tensor:
    """A mask as pixels [H, W, 1]. Arrays may be bool, integers or floats from 0 to 1."""
    if isinstance(source, np.ndarray) and source.dtype not in (np.uint8, np.uint16):
        if not np.isfinite(source).all():
            raise GloamingError("The mask holds NaN or infinity. Give values from 0 to 1.")
        white = 255 if source.max(initial=0) > 1.5 else 1
        source = (np.clip(source.astype(np.float32) / white, 0, 1) * 255).round().astype(np.uint8)
    photo = read_photo(source)
    grey = torch.empty((*photo.stored.shape[:2], 1), dtype=torch.uint8)
    filled(grey, lambda rows: luminance(to_image(photo.stored[rows], CPU)))
    if photo.alpha is not None and (alpha := with_depth(photo.alpha, torch.uint8)).min() < 255:
        # Paint on a clear layer means sky in any colour, unless it is in both black and white.
        painted = grey[alpha > 127]
        two_tone = len(painted) and painted.min() < 30 and painted.max() > 225
        grey = torch.minimum(grey, alpha) if two_tone else alpha
    if grey.max() == 1:  # A label map of zeros and ones.
        grey = grey * 255
    return 255 - grey if invert else grey


def _from_array(array: np.ndarray) -> Photo:
    array = array[..., None] if array.ndim == 2 else array
    if array.ndim != 3 or array.shape[2] > 4 or array.dtype not in (np.uint8, np.uint16):
        raise GloamingError(
            f"An array must be uint8 or uint16 [height, width, 3], not {array.dtype} {array.shape}."
        )
    require_size(array.shape[0], array.shape[1])
    colour, alpha = _split(np.require(array, requirements=["C", "W"]))
    return Photo(colour.expand(-1, -1, 3), alpha)


def _from_file(path: Path) -> Photo:
    if not path.is_file():
        raise GloamingError(f"There is no file {path}. Check the name.")
    if path.suffix.lower() in RAW_SUFFIXES:  # Many are TIFFs whose first picture is a thumbnail.
        raise GloamingError(f"{path} is a raw camera file. Export it as a TIFF or JPEG first.")
    if path.stat().st_size == 0:
        raise GloamingError(f"{path} is empty. Copy or export it again.")
    try:
        # Given a name, Pillow would map a grey TIFF into memory, and garble a turned one.
        with path.open("rb") as file, Image.open(file, formats=_FORMATS) as image:
            require_size(image.height, image.width, str(path))
            return _decode(image, path)
    except GloamingError:
        raise
    except Image.DecompressionBombError as error:
        limit = MOST_PIXELS // 10**6
        raise GloamingError(
            f"{path} is past the limit of {limit} megapixels. Scale it down."
        ) from error
    except UnidentifiedImageError as error:
        raise GloamingError(
            f"{path} is not a picture that Gloaming reads. Save it as an 8 or 16-bit JPEG, PNG, "
            "TIFF, WebP, HEIC or AVIF."
        ) from error
    except PermissionError as error:
        raise GloamingError(f"{path} may not be read. Check its permissions.") from error
    except _BROKEN as error:
        raise GloamingError(f"{path} is truncated or damaged. Copy or export it again.") from error


def _decode(image: Image.Image, path: Path | None) -> Photo:
    metadata, profile = Metadata.of(image), _profile(image)
    array = _deep_samples(image, path) if path else None
    if array is None:
        array = _samples(image)
    # Read after decoding, as Pillow turns a TIFF upright itself and then drops the tag.
    transpose, flips = _TURNS.get(image.getexif().get(Base.Orientation, 1), (0, []))
    array = np.ascontiguousarray(
        np.flip(array.swapaxes(0, 1) if transpose else array, tuple(flips))
    )
    if image.mode == "CMYK":
        colour, alpha, space = torch.from_numpy(array), None, "cmyk"
    else:
        colour, alpha = _split(array)
        space = "rgb" if colour.shape[2] == 3 else "gray"
    profile = profile if profile and _describes(profile, space, colour) else None
    if space != "rgb" and profile:
        colour, profile = with_depth(convert(colour, profile, SRGB, space), colour.dtype), None
    elif space == "cmyk":
        colour = torch.from_numpy(np.array(Image.fromarray(array, "CMYK").convert("RGB")))
    return Photo(colour.expand(-1, -1, 3), alpha, profile, metadata)


def _split(array: np.ndarray) -> tuple[Tensor, Tensor | None]:
    samples = torch.from_numpy(array.reshape(*array.shape[:2], -1))
    return (samples, None) if samples.shape[2] % 2 else (samples[..., :-1], samples[..., -1:])


def _samples(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I"):
        return np.asarray(np.array(image).clip(0, 65535), np.uint16)
    if image.mode == "F":
        raise GloamingError("A floating-point picture has no set white. Save it with 8 or 16 bits.")
    grey = image.mode in ("1", "L", "LA", "La")
    mode = ("L" if grey else "RGB") + "A" * image.has_transparency_data
    return np.array(image if image.mode in (mode, "CMYK") else image.convert(mode))


def _deep_samples(image: Image.Image, path: Path) -> np.ndarray | None:
    """The 16-bit samples of a file with more than the 8 that Pillow would keep."""
    if image.format == "PNG":
        with path.open("rb") as file:
            if file.read(25)[24] == 16:
                return np.asarray(imagecodecs.png_decode(path.read_bytes()))
    elif image.format == "TIFF" and image.mode in ("RGB", "RGBA"):
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages.first
            if page.dtype == np.uint16:
                samples = np.moveaxis(page.asarray(), page.axes.index("S"), 2)[
                    ..., : len(image.mode)
                ]
                if page.extrasamples[:1] == (tifffile.EXTRASAMPLE.ASSOCALPHA,):
                    colour = samples[..., :3] * np.float32(65535) / np.maximum(samples[..., 3:], 1)
                    samples[..., :3] = colour.round().clip(max=65535)
                return samples
    elif image.format == "HEIF" and image.info["bit_depth"] > 8:
        return np.array(
            pillow_heif.open_heif(io.BytesIO(path.read_bytes()), convert_hdr_to_8bit=False)
        )
    elif image.format == "AVIF":
        # The third byte of the AV1 configuration box flags 10 bits, and 12.
        depth = path.read_bytes().partition(b"av1C")[2][2:3]
        if depth and depth[0] & 0x40:
            white = 4095 if depth[0] & 0x20 else 1023
            samples = imagecodecs.avif_decode(path.read_bytes(), 0)
            return np.asarray((samples * np.float32(65535 / white)).round(), np.uint16)
    return None


def _profile(image: Image.Image) -> bytes | None:
    """The ICC profile, or one for a colour space that the file only names."""
    if profile := image.info.get("icc_profile"):
        return bytes(profile)
    if image.info.get("nclx_profile", {}).get("color_primaries") == _P3_PRIMARIES:
        corners = [0.68, 0.32, 1, 0.265, 0.69, 1, 0.15, 0.06, 1]
        level = np.linspace(0, 1, 1024)
        curve = np.where(level > 0.04045, ((level + 0.055) / 1.055) ** 2.4, level / 12.92)
        return imagecodecs.cms_profile(
            "rgb",
            whitepoint=[0.3127, 0.329, 1],
            primaries=corners,
            transferfunction=(curve * 65535).round().astype(np.uint16),
        )
    exif = image.getexif()
    # Cameras set to Adobe RGB embed no profile, and say so by this index.
    if IFD.Interop in exif.get_ifd(IFD.Exif) and exif.get_ifd(IFD.Interop).get(1) == "R03":
        return imagecodecs.cms_profile("adobergb")
    return None


def _describes(profile: bytes, space: str, colour: Tensor) -> bool:
    """Viewers ignore a profile that is broken or is for other channels, and so do we."""
    try:
        convert(colour[:8, :8], profile, SRGB, space)
    except imagecodecs.CmsError, ValueError:
        return False
    return True
