"""Finding, fetching and verifying the files that `manifest.json` describes."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from ..errors import GloamingError

FOLDER = Path(__file__).parent
RESTORE = "Reinstall Gloaming, or in a checkout run `git restore weights_manifest`."


@dataclass(frozen=True)
class Entry:
    file: str
    sha256: str
    size: int
    source: str
    licence: str
    training_data: str
    training_command: str
    hub_repository: str = ""
    hub_revision: str = ""

    def verify(self, path: Path, remedy: str) -> Path:
        if not os.path.isfile(path):
            raise GloamingError(f"The weights file {path} is missing. {remedy}")
        if sha256_of(path) != self.sha256:
            raise GloamingError(f"{path} is corrupt: its SHA-256 is not the manifest's. {remedy}")
        return path

    def locate(self, repair: bool = False) -> Path:
        """The verified file, downloaded if it is not shipped. `repair` fetches a bad one anew."""
        if not self.hub_repository:
            return self.verify(FOLDER / self.file, RESTORE)
        remedy = "Run `gloaming weights` to download it again."
        path = self._download(again=False)
        if repair and sha256_of(path) != self.sha256:
            path = self._download(again=True)
        return self.verify(path, remedy)

    def _download(self, again: bool) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            # With a commit for its revision, a cached file costs no request.
            path = hf_hub_download(
                self.hub_repository,
                "model.safetensors",
                revision=self.hub_revision,
                force_download=again,
            )
        except Exception as error:  # The hub's versions raise the errors of different HTTP clients.
            raise GloamingError(
                f"Could not download {self.source} ({type(error).__name__}). Connect to the "
                f"internet and run `gloaming weights`, or put its model.safetensors in your "
                f"weights folder as {self.file}."
            ) from error
        return Path(path)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest() -> dict[str, Entry]:
    path = FOLDER / "manifest.json"
    try:
        entries = {name: Entry(**fields) for name, fields in json.loads(path.read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise GloamingError(f"{path} is missing or damaged. {RESTORE}") from error
    return entries


def entry_for(name: str) -> Entry:
    entry = read_manifest().get(name)
    if entry is None or not all(
        isinstance(value, int if field == "size" else str) for field, value in vars(entry).items()
    ):
        raise GloamingError(f"The manifest's entry for the {name} is damaged. {RESTORE}")
    return entry
