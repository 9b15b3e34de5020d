"""Elementwise kernels. Most are NumPy's ufuncs as they are."""

from collections.abc import Set
from typing import Any

import numpy as np

from ndbridge.memory.dtypes import (
    ALL,
    BOOL,
    FLOAT16,
    FLOATS,
    INEXACT,
    NUMBERS,
    ORDERED,
    REALS,
    STRING,
    Array,
    DType,
    as_dtype,
    cast,
)
from ndbridge.ops.registry import kernel, register

_UFUNCS: list[tuple[Set[DType], dict[str, np.ufunc]]] = [
    (NUMBERS, {"add": np.add, "mul": np.multiply, "is_nan": np.isnan, "is_infinite": np.isinf}),
    ({BOOL}, {"logical_and": np.logical_and, "logical_or": np.logical_or}),
    ({BOOL}, {"logical_xor": np.logical_xor, "logical_not": np.logical_not}),
    (NUMBERS - {BOOL}, {"sub": np.subtract, "neg": np.negative, "abs": np.absolute}),
    (NUMBERS - {BOOL}, {"square": np.square}),
    (NUMBERS | {STRING}, {"eq": np.equal, "neq": np.not_equal}),
    (ORDERED, {"gt": np.greater, "gte": np.greater_equal, "lt": np.less, "lte": np.less_equal}),
    (ORDERED, {"maximum": np.maximum, "minimum": np.minimum}),
    (REALS, {"floor": np.floor, "ceil": np.ceil, "trunc": np.trunc}),
    (FLOATS, {"atan2": np.arctan2, "cbrt": np.cbrt}),
    (INEXACT, {"div": np.true_divide, "sqrt": np.sqrt, "exp": np.exp}),
    (INEXACT, {"log": np.log, "log10": np.log10, "log2": np.log2}),
    (INEXACT, {"sin": np.sin, "cos": np.cos, "tan": np.tan}),
    (INEXACT, {"asin": np.arcsin, "acos": np.arccos, "atan": np.arctan}),
    (INEXACT, {"sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh}),
    (INEXACT, {"asinh": np.arcsinh, "acosh": np.arccosh, "atanh": np.arctanh}),
]
# These widen float16, or a number such as 1e5 or 1e-8 would first be rounded to infinity or zero.
_ARITHMETIC = {"add", "sub", "mul", "div", "atan2"}
for _dtypes, _ufuncs in _UFUNCS:
    for _name, _ufunc in _ufuncs.items():
        register(_name, "numpy", _dtypes if _name in _ARITHMETIC else _dtypes | {FLOAT16}, _ufunc)


@kernel("numpy", ALL)
def duplicate(x: Array) -> Array:
    return x.copy(order="K")


@kernel("numpy", ALL)
def _cast(x: Array, dtype: DType) -> Array:
    dtype = as_dtype(dtype)
    return x.copy(order="K") if x.dtype == dtype else cast(x, dtype)


@kernel("numpy", ALL)
def _cast_ordered(x: Array, dtype: DType) -> Array:
    return x.astype(dtype, order="C") if x.dtype in ORDERED else cast(x, dtype).copy()


@kernel("numpy", REALS)
def mod(x: Array, y: Array) -> Any:
    if x.dtype.kind != "f" and x.size and not y.all():
        raise ValueError("integer remainder by zero")
    return np.remainder(x, y)


@kernel("numpy", NUMBERS - {BOOL})
def pow_(x: Array, y: Array) -> Any:
    if x.dtype.kind != "i" or not y.size or y.min() >= 0:
        return np.power(x, y)
    # NumPy refuses negative integer powers. Only those of 1 and -1 do not round to zero.
    powers = np.power(x, np.where(y < 0, y & 1, y))
    return np.where((y < 0) & (np.abs(x) != 1), x.dtype.type(0), powers)


@kernel("numpy", FLOATS)
def xlogy(x: Array, y: Array) -> Array:
    return np.where((x == 0) & ~np.isnan(y), x.dtype.type(0), x * np.log(y))


@kernel("numpy", ORDERED)
def sign(x: Array) -> Any:
    return x.copy() if x.dtype == BOOL else np.subtract(x > 0, x < 0, dtype=x.dtype)


@kernel("numpy", REALS)
def round_(x: Array) -> Any:
    return np.rint(x) if x.dtype.kind == "f" else x.copy()


@kernel("numpy", REALS)
def clip(x: Array, low: Array, high: Array) -> Any:
    return x.clip(low, high)


@kernel("numpy", ALL)
def _select(x: Array, condition: Array, other: Array) -> Array:
    return np.where(condition, x, other)


@kernel("numpy", INEXACT)
def _masked(g: Array, mask: Array) -> Array:
    # Multiplying the bits as integers is several times faster than `np.where`.
    return np.asarray(g.view(f"i{g.itemsize}") * mask).view(g.dtype)


@kernel("numpy", FLOATS)
def _unless_less(g: Array, x: Array, other: Array) -> Array:
    return _masked(g, ~(x < other))


@kernel("numpy", FLOATS)
def _maximum_gradient(g: Array, x: Array, other: Array) -> Array:
    return _unless_less(np.where(x == other, g / 2, g), x, other)
