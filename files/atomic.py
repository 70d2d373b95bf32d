"""Writes that leave either the whole file or none."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import GloamingError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden name beside `path`, and move it into place if the block succeeds."""
    partial = path.parent / f".gloaming-{secrets.token_hex(8)}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(path)
    except OSError as error:
        raise GloamingError(
            f"Could not write {path}: {error.strerror or error}. Check the folder and free space."
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink()
