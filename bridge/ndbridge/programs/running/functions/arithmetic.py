"""Ops on each element."""

import functools
import math
from collections.abc import Callable

import numpy as np

from ndbridge.memory.dtypes import STRING
from ndbridge.ops.table import Tensor
from ndbridge.programs.running.functions.declare import (
    FUNCTIONS,
    dtype_of,
    elements,
    is_float,
    only,
    op,
    require,
    tensor,
    where,
)

_OF_ONE = """
    Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor Log Neg Round Sin Sinh Sqrt Tan
    Tanh
"""


def _unary(method: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    return lambda x: method(x)


FUNCTIONS.update({name: _unary(getattr(Tensor, name.lower())) for name in _OF_ONE.split()})
FUNCTIONS.update(
    Add=lambda x, y: x + y,
    Sub=lambda x, y: x - y,
    Mul=lambda x, y: x * y,
    Equal=lambda x, y: x.eq(y),
    Greater=lambda x, y: x > y,
    GreaterOrEqual=lambda x, y: x >= y,
    Less=lambda x, y: x < y,
    LessOrEqual=lambda x, y: x <= y,
    And=lambda x, y: x.logical_and(y),
    Or=lambda x, y: x.logical_or(y),
    Xor=lambda x, y: x.logical_xor(y),
    Not=lambda x: x.logical_not(),
    IsNaN=lambda x: x.is_nan(),
    Identity=lambda x: x,
    Reciprocal=lambda x: 1 / x,
    Sign=lambda x: where(x.is_nan(), x, x.sign()),
    Where=where,
    CastLike=lambda x, like, *, saturate=1: x.to_type(like.dtype),
)


def _folding(function: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., Tensor]:
    return lambda *operands: functools.reduce(function, operands)


FUNCTIONS.update(
    Sum=_folding(Tensor.add),
    Max=_folding(Tensor.maximum),
    Min=_folding(Tensor.minimum),
    Mean=lambda *operands: functools.reduce(Tensor.add, operands) / len(operands),
)


@op("Cast")
def cast(x: Tensor, *, to: int, saturate: int = 1, round_mode: str = "up") -> Tensor:
    only(x.dtype != STRING)
    return x.to_type(dtype_of(to))


@op("IsInf")
def is_inf(x: Tensor, *, detect_negative: int = 1, detect_positive: int = 1) -> Tensor:
    is_wanted = (x > 0) * bool(detect_positive) + (x < 0) * bool(detect_negative)
    return x.is_infinite().logical_and(is_wanted)


def _check_division(x: Tensor, y: Tensor) -> None:
    dividend, divisor = np.broadcast_arrays(elements(x), elements(y))
    require(divisor.all(), "it divides an integer by zero")
    overflows = x.dtype.kind == "i" and (dividend[divisor == -1] == np.iinfo(x.dtype).min).any()
    require(not overflows, "it divides the smallest integer by -1")


@op("Div")
def divide(x: Tensor, y: Tensor) -> Tensor:
    """The quotient of integers is rounded toward zero."""
    if is_float(x):
        return x / y
    _check_division(x, y)
    dividend, divisor = elements(x), elements(y)
    return tensor((dividend - np.fmod(dividend, divisor)) // divisor)


@op("Mod")
def remainder(x: Tensor, y: Tensor, *, fmod: int = 0) -> Tensor:
    """With `fmod` it has the sign of `x`, and otherwise that of `y`."""
    if not is_float(x):
        _check_division(x, y)
        return tensor(np.fmod(elements(x), elements(y))) if fmod else x % y
    if not fmod:
        return x % y
    size = y.abs()
    return where(x < 0, x % -size, x % size)


@op("Pow")
def power(x: Tensor, y: Tensor) -> Tensor:
    only(is_float(x))
    return x ** y.to_type(x.dtype)


@op("Clip")
def clip(x: Tensor, min: Tensor | float | None = None, max: Tensor | float | None = None) -> Tensor:
    low: Tensor | float = -math.inf if is_float(x) else np.iinfo(x.dtype).min
    high: Tensor | float = math.inf if is_float(x) else np.iinfo(x.dtype).max
    return x.clip(low if min is None else min, high if max is None else max)
