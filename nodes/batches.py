"""Between ComfyUI's batches and the library's single pictures."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ..errors import GloamingError
from ..imaging.pixels import moved
from . import host


def _finite(tensor: Tensor, name: str) -> Tensor:
    if tensor.numel() == 0:
        raise GloamingError(f"The {name} is empty. Connect at least one picture.")
    if not torch.stack(tensor.aminmax()).isfinite().all():
        raise GloamingError(f"The {name} holds NaN or infinity. Check the node that made it.")
    return tensor.float()


def pictures(image: Tensor | None, name: str = "image") -> list[Tensor] | None:
    """An IMAGE's pictures [H, W, 3 or 4]."""
    if image is None:
        return None
    if image.ndim != 4 or image.shape[3] not in (1, 3, 4) or not image.is_floating_point():
        shape = list(image.shape)
        raise GloamingError(
            f"The {name} must be floats [batch, height, width, 3 or 4], not {shape}."
        )
    image = _finite(image, name)
    return list(image.expand(-1, -1, -1, 3) if image.shape[3] == 1 else image)


def masks(mask: Tensor | None, optional: bool = True) -> list[Tensor | None] | None:
    """A MASK's planes [H, W, 1]. LoadImage gives a black one for a photo that has no mask."""
    if mask is None:
        return None
    if mask.ndim not in (2, 3, 4):
        raise GloamingError(f"A mask must be [batch, height, width], not {list(mask.shape)}.")
    mask = mask.squeeze(-1) if mask.ndim == 4 else mask
    planes = _finite(mask, "mask").reshape(-1, *mask.shape[-2:], 1)
    return [None if optional and not plane.any() else plane for plane in planes]


def each[Result](work: Callable[..., Result], **batches: Sequence[Any] | None) -> list[Result]:
    """Call `work` on the batches' items in pairs, n with n or n with 1. None stands for itself."""
    counts = {name: len(batch) for name, batch in batches.items() if batch is not None}
    total = max(counts.values())
    if any(count not in (1, total) for count in counts.values()):
        listed = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise GloamingError(f"The batches do not pair up: {listed}. Give equal counts, or one.")
    results = []
    with host.progress(total) as advance:
        for index in range(total):
            results.append(
                work(*(batch and batch[index % len(batch)] for batch in batches.values()))
            )
            advance()
    return results


def with_alpha(result: Tensor, original: Tensor) -> Tensor:
    result = moved(result, host.result_device())
    return (
        result if original.shape[2] == 3 else torch.cat([result, original[..., 3:].to(result)], 2)
    )


def stacked(items: Sequence[Tensor]) -> Tensor:
    there = [moved(item, host.result_device()) for item in items]
    return there[0][None].contiguous() if len(there) == 1 else torch.stack(there)


def as_image(images: Sequence[Tensor]) -> Tensor:
    """Pictures [1, C, H, W] as an IMAGE."""
    return stacked([image[0].permute(1, 2, 0) for image in images])
