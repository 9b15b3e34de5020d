"""Operands, in whatever form they come, as plain arrays."""

from typing import Any

import numpy as np
from numpy import ndarray

from ndbridge.memory.dtypes import BFLOAT16, INT64, STRING, Array, DType, cast
from ndbridge.ops import rules
from ndbridge.ops.values import Sparse, Tracked, dense


def as_indices(value: Any) -> Array:
    """Returns an array of positions as int64. DJL passes them as floats too."""
    if type(value) is ndarray and value.dtype is INT64:
        return value
    array = dense(value)
    if rules.is_scalar(array):
        array = np.asarray(array)
    if (array.dtype.kind == "f" or array.dtype == BFLOAT16) and not np.isfinite(array).all():
        raise ValueError("an index is NaN or infinite")
    if array.dtype == np.uint64 and (array > np.iinfo(INT64).max).any():
        raise IndexError(f"index {array.max()} is out of range")
    return as_array(array, INT64)


def as_array(operand: Any, dtype: DType) -> Array:
    """Returns an operand as a plain array of `dtype`: its own memory, or a temporary."""
    if type(operand) is ndarray:
        return cast(operand, dtype)
    if isinstance(operand, Sparse | Tracked):
        return cast(dense(operand), dtype)
    array = np.asarray(operand, STRING if isinstance(operand, str) else None)
    if array.dtype == STRING and isinstance(operand, int):
        raise OverflowError(f"{operand} does not fit in 64 bits")
    return cast(array, dtype)


def is_numeric_array(operand: object) -> bool:
    """Tells whether a ufunc can take `operand` as it is, and convert it in blocks."""
    return type(operand) is ndarray and operand.dtype.kind in "biuf" and operand.ndim > 0
