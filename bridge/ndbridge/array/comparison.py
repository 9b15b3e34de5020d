"""Comparisons of whole arrays."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ndbridge.kernels.numpy.blocks import blocks_along
from ndbridge.memory.dtypes import BOOL, STRING, Array, widen
from ndbridge.ops import dispatch, quiet, rules
from ndbridge.ops.sparse import elements_of
from ndbridge.ops.values import Sparse, Value, dense


def content_equals(value: Value, other: Any) -> bool:
    """Tells whether an array equals another of its shape and dtype, or a number everywhere."""
    if isinstance(other, np.generic) or rules.is_scalar(other):
        return _holds_only(value, other)
    if (value.shape, value.dtype) != (other.shape, other.dtype):
        return False
    if value.dtype == STRING:
        return bool(np.array_equal(dense(value), other))
    is_exact = value.dtype.kind in "biu"
    return _everywhere(np.equal, value, other, np.asarray if is_exact else widen)


def all_close(value: Value, other: Value, rtol: float, atol: float, equal_nan: bool) -> bool:
    """Tells whether two arrays have one shape, and differ by at most `atol + rtol * abs(other)`."""
    test = functools.partial(np.isclose, rtol=rtol, atol=atol, equal_nan=equal_nan)
    return value.shape == other.shape and _everywhere(test, value, other, widen)


def _holds_only(value: Value, number: Any) -> bool:
    """A number is compared as `eq` does it, but never equals a boolean or a string."""
    if isinstance(value, Sparse):
        values = elements_of(value)[1]
        zeros = np.zeros(int(len(values) < math.prod(value.shape)), value.dtype)
        return _holds_only(np.concatenate([values, zeros]), number)
    dtypes = {rules.common([number]), value.dtype}
    if len(dtypes) > 1 and dtypes & {BOOL, STRING}:
        return False
    array, equal = np.atleast_1d(dense(value)), dispatch.ops["eq"].run
    parts = (part for part, _ in blocks_along(array, ()))
    return all(quiet.new_context().run(equal, array[part], number).all() for part in parts)


def _everywhere(
    test: Callable[[Array, Array], Any], x: Value, y: Value, convert: Callable[[Array], Array]
) -> bool:
    """Tells whether every pair of elements passes. Pairs of zeros are taken to pass."""
    first, second = _paired(x, y) if isinstance(x, Sparse) and isinstance(y, Sparse) else (x, y)
    first, second = np.atleast_1d(dense(first), dense(second))
    parts = (part for part, _ in blocks_along(first, ()))
    return all(test(convert(first[part]), convert(second[part])).all() for part in parts)


def _paired(x: Sparse, y: Sparse) -> tuple[Array, Array]:
    """Returns the elements of each array, at the positions where either is not zero."""
    (x_at, x_values), (y_at, y_values) = elements_of(x), elements_of(y)
    positions, slots = np.unique(np.hstack([x_at, y_at]), return_inverse=True, axis=1)
    first, second = np.zeros(positions.shape[1], x.dtype), np.zeros(positions.shape[1], y.dtype)
    first[slots[: len(x_values)]], second[slots[len(x_values) :]] = x_values, y_values
    return first, second
