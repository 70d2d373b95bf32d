"""Reading a function of pixels as C, by running it on tensors whose values name C expressions.

Those are float64, and one pixel large. Slicing, joining and broadcasting need no translation, as
they only move the names about. In C, every value is a float.
"""

from collections.abc import Callable
from functools import reduce
from string import Formatter
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

NAMES = torch.float64

_ARITHMETIC = {
    "add": "{0} + {alpha} * {1}",
    "sub": "{0} - {alpha} * {1}",
    "rsub": "{1} - {alpha} * {0}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "rdiv": "{1} / {0}",
    "remainder": "{0} - {1} * floorf(({0} + 0.5f) / {1})",  # Of whole numbers.
    "neg": "-{0}",
    "square": "{0} * {0}",
    "addcmul": "{0} + {value} * {1} * {2}",
    "lerp": "{2} < 0.5f ? {0} + {2} * ({1} - {0}) : {1} - (1 - {2}) * ({1} - {0})",
    "clamp": "fminf(fmaxf({0}, {1}), {2})",
    "clamp_min": "fmaxf({0}, {1})",
    "maximum": "fmaxf({0}, {1})",
    "minimum": "fminf({0}, {1})",
    "abs": "fabsf({0})",
    "ndtr": "0.5f + 0.5f * erff({0} * 0.70710678f)",
    "sigmoid": "1 / (1 + expf(-{0}))",
    "softplus": "{0} * {beta} > 20 ? {0} : log1pf(expf({0} * {beta})) / {beta}",
    "float": "{0}",
    "ones_like": "1",
    "rshift": "floorf({0} / exp2f({1}))",
    "masked_fill": "{1} ? {2} : {0}",
    **{name: name + "f({0})" for name in ("exp", "log", "sqrt", "rsqrt", "tanh", "floor")},
    **{name: name + "f({0}, {1})" for name in ("pow", "hypot")},
}
_LOGIC = {
    "gt": "{0} > {1}",
    "ge": "{0} >= {1}",
    "lt": "{0} < {1}",
    "eq": "{0} == {1}",
    "ne": "{0} != {1}",
    "and": "{0} && {1}",
    "or": "{0} || {1}",
    "invert": "!{0}",
}
_WHOLE = {"byte": torch.uint8, "int": torch.int32, "long": torch.int64}
_SYNONYMS = {"radd": "add", "rmul": "mul", "iand": "and", "ior": "or", "special_ndtr": "ndtr"}
_FOLDS = {"sum": "add", "mean": "add", "amax": "maximum", "amin": "minimum"}
_MOVES = {
    *("get", "getitem", "setitem", "len", "dim", "clone", "contiguous", "view", "expand_as"),
    *("cat", "stack", "chunk", "split", "tensor_split", "unbind", "flatten", "unflatten", "roll"),
}


class Value(NamedTuple):
    code: str
    dtype: torch.dtype = torch.float32  # What it is stored as.
    needs: tuple[int, ...] = ()  # The values that the code names.
    plane: str = ""  # If it is read straight from one.


class Trace(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.values: list[Value] = []

    def named(self, values: list[Value], shape: tuple[int, ...]) -> Tensor:
        self.values += values
        first = len(self.values) - len(values)
        return torch.arange(first, len(self.values), dtype=NAMES, device="cpu").view(shape)

    def needed_for(self, results: list[int]) -> list[int]:
        needed = set(results)
        for name in range(max(needed), -1, -1):
            if name in needed:
                needed.update(self.values[name].needs)
        return sorted(needed)

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        options, name = options or {}, function.__name__.strip("_")
        is_traced = any(isinstance(a, Tensor) and a.dtype == NAMES for a in arguments)
        if name in _MOVES or not is_traced:
            return function(*arguments, **options)
        result = self._translated(_SYNONYMS.get(name, name), *arguments, **options)
        in_place = function.__name__.removesuffix("__").endswith("_") or name in ("iand", "ior")
        return arguments[0].copy_(result) if in_place else result

    def _translated(self, name: str, first: Any, *rest: Any, **options: Any) -> Tensor:
        if name in _FOLDS:
            return self._folded(name, first, *rest, **options)
        if name == "take":
            table = self.values[int(first)]
            return self._each(f"{table.plane}(0, {{0}})", table.dtype, *rest)
        if name == "where":  # As a method: the condition comes second.
            dtype = self.values[int(first.max())].dtype
            return self._each("{1} ? {0} : {2}", dtype, first, *rest)
        if name == "clamp" and not rest:
            return self._translated("minimum", first, options["max"])
        if name in _WHOLE:
            return self._each("truncf({0})", _WHOLE[name], first)
        if name in _LOGIC:
            return self._each(_LOGIC[name], torch.bool, first, *rest)
        return self._each(_ARITHMETIC[name], torch.float32, first, *rest, **options)

    def _folded(self, name: str, names: Tensor, axis: int, keepdim: bool = False) -> Tensor:
        if axis % names.ndim >= names.ndim - 2:
            raise ValueError("A fused function cannot reach other pixels.")
        total = reduce(lambda a, b: self._translated(_FOLDS[name], a, b), names.split(1, axis))
        total = self._translated("div", total, names.shape[axis]) if name == "mean" else total
        return total if keepdim else total.squeeze(axis)

    def _each(self, form: str, dtype: torch.dtype, *operands: Any, **options: float) -> Tensor:
        """The names of `form`'s values, with the operands' names in it."""
        fields = {field: 1.0 for _, field, _, _ in Formatter().parse(form) if field} | options
        numbers = {field: _literal(number) for field, number in fields.items()}
        broadcast = torch.stack(torch.broadcast_tensors(*map(self._as_names, operands)), -1)
        values = [
            Value(form.format(*(f"v{n}" for n in names), **numbers), dtype, tuple(names))
            for names in broadcast.long().view(-1, len(operands)).tolist()
        ]
        return self.named(values, broadcast.shape[:-1])

    def _as_names(self, operand: Tensor | float) -> Tensor:
        if isinstance(operand, Tensor) and operand.dtype == NAMES:
            return operand
        fixed = torch.as_tensor(operand, device="cpu")
        return self.named([Value(_literal(n)) for n in fixed.flatten().tolist()], fixed.shape)


def _literal(number: float) -> str:
    return f"({float(number)!r}f)"
