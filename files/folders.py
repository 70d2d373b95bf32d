"""Which files are photos, and what their results are called."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

from ..errors import GloamingError

WRITTEN = {
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".png": "PNG",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".webp": "WEBP",
    ".avif": "AVIF",
}
PHOTO_SUFFIXES = frozenset({*WRITTEN, ".jpe", ".jfif", ".heic", ".heif", ".hif", ".bmp", ".gif"})
RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".iiq", ".nef", ".nrw", ".orf", ".pef"}
    | {".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srw", ".x3f"}
)


def is_photo_name(path: Path, suffixes: frozenset[str] = PHOTO_SUFFIXES) -> bool:
    """Hidden files are left out: macOS writes a `._NAME.jpg` that is no picture beside each one."""
    return path.suffix.lower() in suffixes and not path.name.startswith(".")


def safe_stem(text: str) -> str:
    """A user's text as the start of a file's name."""
    return re.sub(r"[^\w\- ]+", "_", text)[:50]


def output_format(path: Path) -> str:
    if path.suffix.lower() not in WRITTEN:
        raise GloamingError(f"Cannot write {path}. End its name in one of {', '.join(WRITTEN)}.")
    return WRITTEN[path.suffix.lower()]


def gather(inputs: Sequence[Path]) -> list[Path]:
    """The files named and the photos in the folders named, each once."""
    found = []
    for path in inputs:
        if not path.is_dir():
            found.append(path)
            continue
        files = sorted(file for file in path.iterdir() if file.is_file())
        developed = {file.stem for file in files if is_photo_name(file)}
        # A raw file with no developed twin is listed, so that the user hears it was not rendered.
        found += [
            file
            for file in files
            if is_photo_name(file)
            or (is_photo_name(file, RAW_SUFFIXES) and file.stem not in developed)
        ]
    if not found:
        raise GloamingError(f"There are no photos in {inputs[0]}. Subfolders are not searched.")
    return list({file.resolve(): file for file in found}.values())


def output_names(photos: Sequence[Path], suffix: str | None = None) -> list[str]:
    """A name for each result, distinct even on disks that ignore case.

    With no `suffix` a photo keeps its format, or becomes a PNG, which loses nothing of it.
    """

    def folded(name: str) -> str:
        return normalize("NFC", name).casefold()

    endings = [suffix or (p.suffix if p.suffix.lower() in WRITTEN else ".png") for p in photos]
    plain = [photo.stem + ending for photo, ending in zip(photos, endings, strict=True)]
    counts = Counter(map(folded, plain))
    taken = {name for name, count in counts.items() if count == 1}
    names = []
    for photo, name, ending in zip(photos, plain, endings, strict=True):
        if counts[folded(name)] > 1:
            stem = photo.stem if photo.suffix == ending else photo.name
            name, number = stem + ending, 1
            while folded(name) in taken:
                number += 1
                name = f"{stem}-{number}{ending}"
            taken.add(folded(name))
        names.append(name)
    return names
