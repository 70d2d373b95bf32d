"""A function of pixels as one kernel, which stores nothing but its results.

The same function runs as it stands on any other device, so each formula is written once.
"""

import math
from collections.abc import Callable, Hashable
from functools import cache, partial, wraps
from itertools import product
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .launch import C_TYPES, is_queued, launch, padded
from .tracing import NAMES, Trace, Value


class Filtered(NamedTuple):
    """A picture under one of `filters.cu`, which a fused function works out as it reads."""

    filter: str
    image: Tensor
    size: tuple[int, int]
    numbers: tuple[float, ...]
    dtype: torch.dtype = torch.float32

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.image.shape[:-2], *self.size)


Operand = Tensor | Filtered


def fuses(tensor: Tensor) -> bool:
    """Kernels work in float32, and pass no gradient."""
    is_plain_data = tensor.dtype in C_TYPES and tensor.dtype != NAMES and not tensor.requires_grad
    return is_queued(tensor) and is_plain_data and tensor.ndim <= 4


def fused[Result: Tensor | tuple[Tensor, ...]](
    function: Callable[..., Result], by_plane: bool = False
) -> Callable[..., Result]:
    """For a function in which a pixel's channels depend on that pixel's alone.

    It takes tensors [..., H, W] that broadcast, `Filtered` ones, rows to `take` from, and numbers.
    Anything else is fixed when the kernel is built. It may spoil its arguments, and uses only
    the operations that `tracing` knows. A kernel can write its one result into `out`.
    """

    @wraps(function)
    def run(*arguments: Any, out: Tensor | None = None) -> Any:
        given = [a.image if isinstance(a, Filtered) else a for a in arguments]
        tensors = [one for one in given if isinstance(one, Tensor)]
        if not all(map(fuses, tensors)):
            result: Any = function(
                *(stored(a) if isinstance(a, Filtered) else a for a in arguments)
            )
            return result if out is None else out.copy_(result)
        plan = _planned(function, by_plane, *[_form_of(a, by_plane) for a in arguments])
        shapes = [arguments[index].shape for index in plan.pictures]
        shape = [max(sizes) for sizes in zip(*map(padded, shapes), strict=True)]
        shape = shape[4 - min(max(map(len, shapes)), 4 if by_plane else 2) :]
        if out is not None:
            results = [out]
        else:
            empty = partial(torch.empty, device=tensors[0].device)
            results = [empty((*leading, *shape), dtype=dtype) for leading, dtype in plan.results]
        numbers = [number for argument in arguments for number in _numbers_of(argument)]
        is_row = len(shape) == 1 and not by_plane  # Then its channels must not pass for rows.
        tensors += [result[..., None, :] for result in results] if is_row else results
        launch(plan.body, shape, tensors, numbers)
        return results[0] if len(results) == 1 else tuple(results)

    return run


def planewise[Result: Tensor | tuple[Tensor, ...]](
    function: Callable[..., Result],
) -> Callable[..., Result]:
    """`fused`, for a function that treats every channel alike, however many there are."""
    return fused(function, by_plane=True)


def stored(operand: Operand) -> Tensor:
    return _itself(operand) if isinstance(operand, Filtered) else operand


@planewise
def _itself(image: Tensor) -> Tensor:
    return image


class _Form(NamedTuple):
    """What a kernel's code depends on, of a tensor."""

    leading: tuple[int, ...]
    dtype: torch.dtype
    filter: str = ""
    numbers: int = 0


class _Plan(NamedTuple):
    body: str
    pictures: list[int]  # The arguments that set the results' size.
    results: list[tuple[tuple[int, ...], torch.dtype]]


def _numbers_of(argument: object) -> tuple[float, ...]:
    if isinstance(argument, Filtered):
        return argument.numbers
    return (argument,) if isinstance(argument, int | float) else ()


def _form_of(argument: Any, by_plane: bool) -> Hashable:
    if not isinstance(argument, Operand):
        return float if _numbers_of(argument) else argument
    how = (argument.filter, len(argument.numbers)) if isinstance(argument, Filtered) else ()
    return _Form(() if by_plane else tuple(argument.shape[:-2]), argument.dtype, *how)


@cache
def _planned(function: Callable[..., Any], by_plane: bool, *forms: Hashable) -> _Plan:
    trace, arguments, owners = Trace(), list[Any](), list[int]()
    stacks = numbers = 0

    def planes(stack: int, leading: tuple[int, ...]) -> list[str]:
        places = product(*map(range, padded(leading)[2:]))
        return [f"t{stack}(b, c)"] if by_plane else [f"t{stack}{place}" for place in places]

    with torch.inference_mode(False):
        for index, form in enumerate(forms):
            if isinstance(form, _Form):
                given = "".join(f", n{numbers + n}" for n in range(form.numbers))
                read = f"{form.filter}({{}}, y, x{given})" if form.filter else "{}(y, x)"
                values = [
                    Value(read.format(plane), form.dtype, plane=plane)
                    for plane in planes(stacks, form.leading)
                ]
                arguments.append(trace.named(values, (*form.leading, 1, 1)))
                owners += [index] * math.prod(form.leading)
                stacks, numbers = stacks + 1, numbers + form.numbers
            elif form is float:
                arguments.append(trace.named([Value(f"n{numbers}")], ()))
                owners.append(index)
                numbers += 1
            else:
                arguments.append(form)
        with trace:
            returned = function(*arguments)
    results = returned if isinstance(returned, tuple) else (returned,)
    stores = [
        (plane, int(name))
        for stack, result in enumerate(results, stacks)
        for plane, name in zip(planes(stack, result.shape[:-2]), result.flatten(), strict=True)
    ]
    needed = trace.needed_for([name for _, name in stores])
    lines = [f"const float v{name} = {trace.values[name].code};" for name in needed]
    lines += [f"{plane}(y, x) = v{name};" for plane, name in stores]
    return _Plan(
        "\n".join(lines),
        sorted({owners[name] for name in needed if trace.values[name].plane}),
        [(result.shape[:-2], trace.values[int(result.max())].dtype) for result in results],
    )
