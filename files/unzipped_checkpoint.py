"""Checkpoints from before torch 1.6, which torch now opens only by running the code in them.

The file is five pickles: a magic number, a version, the machine, the object, and the keys of its
storages. Then comes each storage, as an 8-byte count and its values.
"""

import pickle
from collections import OrderedDict
from typing import Any, BinaryIO

import torch
from torch import Tensor

_MAGIC = 0x1950A86A20F9469CFC6C
_DTYPES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
}


def load_unzipped(file: BinaryIO) -> object:
    """Plain values, dictionaries and tensors. Anything else raises."""
    storages: dict[str, Tensor] = {}
    if _Reader(file, storages).load() != _MAGIC:
        raise pickle.UnpicklingError("This is no checkpoint.")
    *_, stored, keys = (_Reader(file, storages).load() for _ in range(4))
    if sorted(keys) != sorted(storages):
        raise pickle.UnpicklingError("A storage is missing.")
    for storage in map(storages.__getitem__, keys):
        count = int.from_bytes(file.read(8), "little")
        if count != len(storage) or len(data := file.read(storage.nbytes)) != storage.nbytes:
            raise pickle.UnpicklingError("A storage is cut short.")
        storage.view(torch.uint8).numpy().data[:] = data
    return stored


class _Reader(pickle.Unpickler):
    """Its tensors are views of `storages`, which are yet to be filled."""

    def __init__(self, file: BinaryIO, storages: dict[str, Tensor]) -> None:
        super().__init__(file)
        self.storages = storages

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda values, offset, shape, steps, *_: torch.as_strided(
                    values, shape, steps, offset
                )
            case "torch" | "torch.cuda", _ if name in _DTYPES:
                return _DTYPES[name]
        raise pickle.UnpicklingError(f"{module}.{name} is not a tensor.")

    def persistent_load(self, identity: Any) -> Tensor:
        _, dtype, key, _device, count, _view = identity
        return self.storages.setdefault(key, torch.empty(count, dtype=dtype))
