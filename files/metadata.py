"""What a result says of itself. Only listed facts carry over, so nothing hidden can."""

import re
import struct
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape, unescape
from typing import Any, cast

from PIL import Image, ImageFile, IptcImagePlugin
from PIL.ExifTags import IFD, Base

_MAIN = (Base.ImageDescription, Base.Make, Base.Model, Base.DateTime, Base.Artist, Base.Copyright)
# Maker notes hide previews and places, and the rest of the unlisted describe the old pixels.
_CAPTURE = (
    Base.ExifVersion,
    Base.DateTimeOriginal,
    Base.DateTimeDigitized,
    Base.OffsetTime,
    Base.OffsetTimeOriginal,
    Base.OffsetTimeDigitized,
    Base.SubsecTimeOriginal,
    Base.ExposureTime,
    Base.FNumber,
    Base.ExposureProgram,
    Base.ISOSpeedRatings,
    Base.ShutterSpeedValue,
    Base.ApertureValue,
    Base.ExposureBiasValue,
    Base.MaxApertureValue,
    Base.MeteringMode,
    Base.Flash,
    Base.FocalLength,
    Base.FocalLengthIn35mmFilm,
    Base.ExposureMode,
    Base.WhiteBalance,
    Base.CameraOwnerName,
    Base.LensSpecification,
    Base.LensMake,
    Base.LensModel,
)
# Each credit's XMP property and container, EXIF tag, IPTC field and PNG keyword.
_CREDITS = {
    "creator": ("Seq", Base.Artist, (2, 80), "Author"),
    "rights": ("Alt", Base.Copyright, (2, 116), "Copyright"),
}
_ALTERED = "http://cv.iptc.org/newscodes/digitalsourcetype/compositeWithTrainedAlgorithmicMedia"
_LAYOUTS = (b'{"shape"', b"ImageJ=", b"<?xml")  # Descriptions of the old file, and not captions.
_MALFORMED = (struct.error, ValueError, TypeError, KeyError, OSError, SyntaxError, AttributeError)

type Tags = dict[int, Any]


@dataclass(frozen=True)
class Metadata:
    main: Tags = field(default_factory=dict)
    capture: Tags = field(default_factory=dict)
    location: Tags = field(default_factory=dict)
    credits: dict[str, list[str]] = field(default_factory=dict)
    dpi: tuple[float, float] | None = None

    @classmethod
    def of(cls, image: Image.Image) -> Metadata:
        exif = image.getexif()
        main = _writable(dict(exif), _MAIN, None)
        credits = {name: _credit(image, main, name) for name in _CREDITS}
        for name, (_, tag, _, _) in _CREDITS.items():
            if credits[name] and not main.get(tag, b"").strip():
                main[tag] = "; ".join(credits[name]).encode()
        capture = _writable(exif.get_ifd(IFD.Exif), _CAPTURE, IFD.Exif)
        location = _writable(exif.get_ifd(IFD.GPSInfo), tuple(range(32)), IFD.GPSInfo)
        across, down = map(float, image.info.get("dpi", (0, 0)))
        dpi = (across, down) if 1 < across < 60_000 and 1 < down < 60_000 else None
        return cls(main, capture, location, credits, dpi)

    def exif(self, keep_location: bool) -> Image.Exif:
        exif = Image.Exif()
        exif.update({**self.main, Base.Software: "Gloaming"})
        if self.dpi:
            exif.update({Base.XResolution: self.dpi[0], Base.YResolution: self.dpi[1]})
            exif[Base.ResolutionUnit] = 2
        if self.capture:
            exif[IFD.Exif] = dict(self.capture)
        if keep_location and self.location:
            exif[IFD.GPSInfo] = dict(self.location)
        return exif

    def xmp(self, recipe: str) -> bytes:
        """The credits, IPTC's mark of an altered picture, and the `recipe` that repeats it."""
        credits = ""
        for name, values in self.credits.items():
            kind = _CREDITS[name][0]
            language = ' xml:lang="x-default"' if kind == "Alt" else ""
            items = "".join(f"<rdf:li{language}>{_text(value)}</rdf:li>" for value in values)
            if items:
                credits += f"<dc:{name}><rdf:{kind}>{items}</rdf:{kind}></dc:{name}>"
        return (
            '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
            '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
            '<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"'
            ' xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/"'
            ' xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/">'
            f"{credits}<Iptc4xmpExt:DigitalSourceType>{_ALTERED}</Iptc4xmpExt:DigitalSourceType>"
            "<photoshop:Instructions>Altered: the light and the sky were changed. "
            f"To repeat: {_text(recipe)}</photoshop:Instructions>"
            "</rdf:Description></rdf:RDF></x:xmpmeta>"
        ).encode()


def _text(value: str) -> str:
    return escape("".join(c for c in value[:4000] if c.isprintable()), quote=False)


def _writable(tags: Tags, wanted: tuple[int, ...], group: int | None) -> Tags:
    """The wanted tags, but for any that a camera wrote in a form that cannot be written back."""
    kept = {}
    for tag in tags.keys() & set(wanted):
        # Pillow reads text as Latin-1, and only bytes survive its writer unchanged.
        value = tags[tag]
        value = value.encode("latin-1", "replace")[:4000] if isinstance(value, str) else value
        if isinstance(value, bytes) and (not value or value.startswith(_LAYOUTS)):
            continue
        trial = Image.Exif()
        trial.update({group: {tag: value}} if group else {tag: value})
        with suppress(*_MALFORMED):
            trial.tobytes()
            kept[tag] = value
    return kept


def _credit(image: Image.Image, main: Tags, name: str) -> list[str]:
    """A credit from wherever the last editor put it."""
    _, tag, record, keyword = _CREDITS[name]
    xmp = _decoded(image.info.get("xmp") or b"")
    inner = xmp.partition(f"<dc:{name}")[2].partition(f"</dc:{name}>")[0][:20_000]
    values = [unescape(item) for item in re.findall(r"<rdf:li[^<>]*>([^<]+)<", inner)]
    iptc: Any = None
    with suppress(*_MALFORMED):
        iptc = (IptcImagePlugin.getiptcinfo(cast(ImageFile.ImageFile, image)) or {}).get(record)
    for found in (values, main.get(tag), iptc, image.info.get(keyword)):
        texts = [_decoded(v).strip("\0 ") for v in (found if isinstance(found, list) else [found])]
        if any(texts):
            return texts[: 1 if name == "rights" else 8]
    return []


def _decoded(value: object) -> str:
    if not isinstance(value, bytes):
        return value if isinstance(value, str) else ""
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")
