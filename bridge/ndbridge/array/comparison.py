"""Comparisons of whole arrays."""

from typing import Any

import numpy as np

from ndbridge.memory.dtypes import COMPLEX64, FLOAT64, cast
from ndbridge.ops import dispatch
from ndbridge.ops.values import Value, dense


def content_equals(value: Value, other: Any) -> bool:
    """Tells whether an array equals another of its shape and dtype, or a number everywhere."""
    is_number = isinstance(other, np.generic | complex | float | int)
    if not is_number and (value.shape, value.dtype) != (other.shape, other.dtype):
        return False
    return bool(dispatch.find("eq").run(value, other).all())


def all_close(value: Value, other: Value, rtol: float, atol: float, equal_nan: bool) -> bool:
    """Tells whether two arrays have one shape, and differ by at most `atol + rtol * abs(other)`."""
    wide = COMPLEX64 if COMPLEX64 in (value.dtype, other.dtype) else FLOAT64
    first, second = cast(dense(value), wide), cast(dense(other), wide)
    return first.shape == second.shape and bool(np.allclose(first, second, rtol, atol, equal_nan))
