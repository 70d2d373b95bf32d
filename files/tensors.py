"""Gloaming's safetensors files, each of which names its kind and format version."""

from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ..errors import GloamingError
from .atomic import replacing

VERSION = 1


def write_tensors(path: Path, kind: str, tensors: Mapping[str, Tensor]) -> None:
    stored = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    # One key, since safetensors orders several at random and the file's hash would vary.
    with replacing(path) as partial:
        partial.write_bytes(save(stored, {"gloaming": f"{kind}/{VERSION}"}))


def kind_of(path: Path) -> str | None:
    """What a file says that it holds, if it can be read."""
    try:
        with safe_open(path, "pt") as file:
            return str((file.metadata() or {}).get("gloaming", "").partition("/")[0])
    except SafetensorError, OSError:
        return None


def read_tensors(path: Path, kind: str, remedy: str) -> dict[str, Tensor]:
    """The tensors of a file of `kind`. Any fault's message ends with `remedy`."""
    if not path.is_file():
        raise GloamingError(f"{path} is missing. {remedy}")
    try:
        with safe_open(path, "pt") as file:
            found, _, version = (file.metadata() or {}).get("gloaming", "").partition("/")
            if found != kind:
                holds = f"a {found[:40]!r} file" if found else "not a Gloaming file"
                raise GloamingError(f"{path} is {holds}, where a {kind} file is needed. {remedy}")
            if version != str(VERSION):
                raise GloamingError(
                    f"{path} has format version {version[:10]!r}, and this Gloaming reads "
                    f"version {VERSION}. Update Gloaming."
                )
            # Cloned, so that nothing keeps the file mapped and it can be replaced.
            tensors = {name: file.get_tensor(name).clone() for name in list(file.keys())}
    except (SafetensorError, OSError) as error:
        raise GloamingError(f"{path} is damaged or is not a safetensors file. {remedy}") from error
    if not all(tensor.double().isfinite().all() for tensor in tensors.values()):
        raise GloamingError(f"{path} is damaged: it holds NaN or infinity. {remedy}")
    return tensors
