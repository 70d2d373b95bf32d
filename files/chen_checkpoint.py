"""Reading the checkpoints that Chen et al. publish, without running any pickled code."""

import re
import warnings
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from ..errors import GloamingError
from ..networks.chen import ChenTranslator
from ..networks.layers import weightless
from .tensors import kind_of
from .unzipped_checkpoint import load_unzipped

# Our layers, and theirs within a domain's state dict. X stands for the domain's letter.
_NAMES = (
    (r"content\.stem", "enc_content.prelayer_X.0.conv"),
    (r"content\.to_half", "enc_content.prelayer_X.2.conv"),
    (r"content\.to_quarter", "enc_content.model_X.0.conv"),
    (r"content\.blocks\.(\d)\.convs\.(\d)", r"enc_content.model_X.1.model.\1.model.\2.conv"),
    (r"convs\.(\d)", r"enc_content.share_layer.0.model.\1.conv"),
    (r"mapping\.up", "domain_mapping.layer1.0.conv"),
    (r"mapping\.up_norm", "domain_mapping.layer1.0.norm"),
    (r"mapping\.down", "domain_mapping.layer2.0.conv"),
    (r"mapping\.down_norm", "domain_mapping.layer2.0.norm"),
    (r"style\.convs\.(\d)", r"enc_style.model.\1.conv"),
    (r"style\.code", "enc_style.model.6"),
    (r"decoder\.mlp\.(\d)", r"mlp.model.\1.fc"),
    (r"decoder\.blocks\.(\d)\.convs\.(\d)", r"dec.model.0.model.\1.model.\2.conv"),
    (r"decoder\.ups\.0", "dec.model.2.conv"),
    (r"decoder\.up_norms\.0", "dec.model.2.norm"),
    (r"decoder\.ups\.1", "dec.model.4.conv"),
    (r"decoder\.up_norms\.1", "dec.model.4.norm"),
    (r"decoder\.head", "dec.model.5.conv"),
)
_REMEDY = "Give one of the authors' generators, such as gen_day2golden_fg.pt."


def their_name(ours: str) -> str:
    part, _, rest = ours.partition(".")
    layer, _, parameter = rest.rpartition(".")
    letter = "b" if part == "dusk" else "a"  # Both state dicts hold the shared block.
    theirs = next(m.expand(name) for own, name in _NAMES if (m := re.fullmatch(own, layer)))
    return f"{letter}.{theirs.replace('X', letter)}.{parameter}"


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    """The state of a `ChenTranslator`, of whatever width the file has."""
    theirs = _tensors(path)

    def tensor(ours: str) -> Tensor:
        name = their_name(ours)
        if name not in theirs or not theirs[name].is_floating_point() or theirs[name].ndim == 0:
            raise GloamingError(f"{path} has no weights named {name}. {_REMEDY}")
        if not theirs[name].isfinite().all():
            raise GloamingError(f"{path} is damaged: {name} holds NaN or infinity.")
        return theirs[name].float()

    with weightless():
        layout = ChenTranslator(1, 1).state_dict()
    state = {name: tensor(name) for name in layout}
    with weightless():
        layout = ChenTranslator.sized_for(state).state_dict()
    for name, wanted in layout.items():
        if state[name].squeeze().shape != wanted.squeeze().shape:
            raise GloamingError(f"In {path}, {their_name(name)} has the wrong shape. {_REMEDY}")
    # A deeper model would otherwise lose its extra blocks without a word.
    for name in theirs:
        if re.search(r"\.model\.([4-9]|\d\d+)\.model\.", name):
            raise GloamingError(f"{path} has more residual blocks than four. {_REMEDY}")
    return {name: state[name].reshape(wanted.shape) for name, wanted in layout.items()}


def _tensors(path: Path) -> dict[str, Tensor]:
    """The file's tensors, each named after its state dict: `a.` for day, `b.` for dusk."""
    if not path.is_file():
        raise GloamingError(f"There is no file {path}. Check the name.")
    if kind_of(path) is not None:
        return load_file(path)
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            if file.peek(2).startswith(b"PK"):
                stored = torch.load(file, map_location="cpu", weights_only=True)
            else:
                stored = load_unzipped(file)
    except PermissionError:
        raise
    except Exception as error:  # A foreign file can fail the unpickler in any way.
        raise GloamingError(
            f"{path} is damaged, or holds code as well as tensors, which is never run. {_REMEDY}"
        ) from error
    return {
        f"{letter}.{name}": value
        for letter in "ab"
        if isinstance(stored, Mapping) and isinstance(stored.get(letter), Mapping)
        for name, value in stored[letter].items()
        if isinstance(value, Tensor)
    }
