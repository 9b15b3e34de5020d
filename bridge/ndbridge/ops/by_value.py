"""Ops that would give a wrong answer if their operands were first converted to one dtype."""

import math
from typing import Any

import numpy as np

from ndbridge.memory.dtypes import BFLOAT16, FLOAT32, INT64, Array, DType, cast
from ndbridge.ops import rules
from ndbridge.ops.operands import as_array
from ndbridge.ops.plans import Step

_EXACT_IN_FLOAT64 = 2**53


def is_real(operand: Any) -> bool:
    """Tells whether an operand holds booleans, integers or floats."""
    return rules.common([operand]).kind in "biufV"


def comparison(test: Step, x: Any, y: Any) -> Step:
    """Returns `test` for real operands of the kinds of `x` and `y`."""
    if rules.tier(x) < rules.tier(y):
        return lambda x, y: _compare(test, x, _beside(y, x.dtype))
    if rules.tier(x) > rules.tier(y):
        return lambda x, y: _compare(test, _beside(x, y.dtype), y)
    if x.dtype == y.dtype != BFLOAT16:
        return test
    return lambda x, y: _compare(test, x, y)


def saturate(number: Any, dtype: DType) -> Any:
    """Returns the value of the integer `dtype` that is nearest to `number`."""
    limits = np.iinfo(dtype)
    return dtype.type(min(max(int(number), limits.min), limits.max))


def unwrapped(kernel: Step, usual: Step, dtype: DType) -> Step:
    """Returns `usual`, but for a number beyond the integer `dtype`, which is computed in int64."""

    def compute(*operands: Any) -> Any:
        numbers = [int(x) for x in operands if rules.tier(x)]
        beyond = [n for n in numbers if saturate(n, dtype) != n]
        if not beyond:
            return usual(*operands)
        if dtype.itemsize == INT64.itemsize or any(saturate(n, INT64) != n for n in beyond):
            raise OverflowError(f"{beyond[0]} does not fit {dtype}")
        return cast(np.asarray(kernel(*[as_array(x, INT64) for x in operands])), dtype)

    return compute


def _beside(number: Any, dtype: DType) -> Array:
    """Returns a number in `dtype` if it means the same there, and else in a dtype of its own.

    A float is rounded to an array's floats, so that 0.1 equals the float32 that was made of it.
    It is not rounded to zero or to infinity.
    """
    own = _readable(np.asarray(number))
    if own.dtype.kind == "O":
        raise OverflowError(f"{number} does not fit in 64 bits")
    converted = _readable(cast(own, dtype))
    value = converted.item()
    is_rounded = own.dtype.kind == converted.dtype.kind == "f" and 0 < abs(value) < math.inf
    return converted if is_rounded or value == own.item() else own


def _compare(test: Step, x: Array, y: Array) -> Any:
    x, y = _readable(x), _readable(y)
    if (x.dtype.kind == "f") != (y.dtype.kind == "f") and (_is_vast(x) or _is_vast(y)):
        # NumPy would round the integers to float64. Python compares the two kinds exactly.
        x, y = x.astype(object), y.astype(object)
    return test(x, y)


def _is_vast(array: Array) -> bool:
    if array.dtype.kind not in "iu" or array.itemsize < INT64.itemsize or not array.size:
        return False
    return max(-int(array.min()), int(array.max())) > _EXACT_IN_FLOAT64


def _readable(array: Array) -> Array:
    return cast(array, FLOAT32) if array.dtype == BFLOAT16 else array
