"""Kernels that reduce or accumulate."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ndbridge.kernels.numpy.summation import matrix_product, reduced, running, total, wide_total
from ndbridge.memory.dtypes import (
    COMPLEX64,
    FLOAT32,
    FLOATS,
    HALVES,
    INEXACT,
    INT64,
    NUMBERS,
    ORDERED,
    Array,
    cast,
)
from ndbridge.memory.layout import Ints
from ndbridge.ops.axes import axis_of, reduced_axes
from ndbridge.ops.registry import kernel, register

_LEAST_SQUARES = 1e-25
"""A smaller sum of squares may have lost some, as float32 ends near 1e-38."""
_SHORT_ROW = 32
_CACHED_SIZES = range(1 << 11, 1 << 20)


@kernel("numpy", NUMBERS | HALVES)
def sum_(x: Array, axes: Ints | None, keep_dims: bool) -> Any:
    along = reduced_axes(axes, x.ndim)
    if x.dtype in INEXACT:
        return total(x, along, keep_dims)
    if x.dtype in HALVES:
        return wide_total(x, along, keep_dims, x.dtype, np.asarray, np.asarray)
    return reduced(np.add, x, along, INT64, keep_dims)


@kernel("numpy", NUMBERS)
def prod(x: Array, axes: Ints | None, keep_dims: bool) -> Any:
    along = reduced_axes(axes, x.ndim)
    if x.dtype not in INEXACT:
        return x.prod(along, INT64, keepdims=keep_dims)
    return x.prod(along, np.result_type(x.dtype, np.float64), keepdims=keep_dims).astype(x.dtype)


@kernel("numpy", INEXACT | HALVES)
def mean(x: Array, axes: Ints | None, keep_dims: bool) -> Any:
    along = reduced_axes(axes, x.ndim)
    count = math.prod(map(x.shape.__getitem__, along))
    if x.dtype in INEXACT:
        means = total(x, along, keep_dims) / count
        if np.vdot(means, means).real < math.inf:  # Else a sum may have overflowed.
            return means
    return wide_total(x, along, keep_dims, x.dtype, np.asarray, lambda sums: sums / count)


def extreme(choose: np.ufunc, x: Array, axes: tuple[int, ...], keep_dims: bool) -> Any:
    """Reduces `axes`, which count from the front, with `np.maximum` or `np.minimum`."""
    reduce: Callable[..., Any] = choose.reduce
    if x.size in _CACHED_SIZES and axes == (x.ndim - 1,) and x.shape[-1] <= _SHORT_ROW:
        # NumPy pays for each row that it starts. A copy with long rows costs less.
        columns = reduce(x.reshape(-1, x.shape[-1]).T.copy(), 0)
        return columns.reshape(x.shape[:-1] + (1,) * keep_dims)
    return reduced(choose, x, axes, x.dtype, keep_dims)


@kernel("numpy", ORDERED)
def max_(x: Array, axes: Ints | None, keep_dims: bool) -> Any:
    return extreme(np.maximum, x, reduced_axes(axes, x.ndim), keep_dims)


@kernel("numpy", ORDERED)
def min_(x: Array, axes: Ints | None, keep_dims: bool) -> Any:
    return extreme(np.minimum, x, reduced_axes(axes, x.ndim), keep_dims)


@kernel("numpy", ORDERED)
def arg_max(x: Array, axis: int | None) -> Any:
    return x.argmax(axis if x.ndim else None)


@kernel("numpy", ORDERED)
def arg_min(x: Array, axis: int | None) -> Any:
    return x.argmin(axis if x.ndim else None)


@kernel("numpy", NUMBERS)
def all_(x: Array) -> Any:
    return x.all()


@kernel("numpy", NUMBERS)
def any_(x: Array) -> Any:
    return x.any()


def _accumulate(combine: np.ufunc, x: Array, axis: int) -> Array:
    along = axis_of(axis, x.ndim)
    if not x.ndim:
        return _accumulate(combine, x[None], 0).reshape(())
    if x.dtype in INEXACT or x.dtype in HALVES:
        return running(combine, x, along)
    return combine.accumulate(x, along, INT64)


@kernel("numpy", NUMBERS | HALVES)
def cum_sum(x: Array, axis: int | None) -> Array:
    return _accumulate(np.add, x.reshape(-1), 0) if axis is None else _accumulate(np.add, x, axis)


@kernel("numpy", NUMBERS | HALVES)
def _cum_prod(x: Array, axis: int) -> Array:
    return _accumulate(np.multiply, x, axis)


def _row_lengths(x: Array, axes: tuple[int, ...], keep_dims: bool) -> Any:
    """Returns the 2-norms of the last axes by BLAS, or None if that cannot give them."""
    outer = x.ndim - len(axes)
    if not x.size or x.dtype not in FLOATS or not x.flags.c_contiguous or min(axes or [0]) < outer:
        return None
    if x.size == math.prod(x.shape[outer:]):
        least = most = squares = matrix_product(x.ravel(), x.ravel())
    else:
        rows = x.reshape(*x.shape[:outer], 1, -1)
        squares = matrix_product(rows, rows.mT)
        least, most = squares.min(), squares.max()
    if not (least > _LEAST_SQUARES and most < math.inf):
        return None
    return np.sqrt(squares[...].reshape(x.shape[:outer] + (1,) * (len(axes) * keep_dims)))


@kernel("numpy", INEXACT | HALVES)
def _vector_norm(x: Array, order: float, axes: Ints | None, keep_dims: bool) -> Any:
    along, power = reduced_axes(axes, x.ndim), float(order)
    if power == 2 and (lengths := _row_lengths(x, along, keep_dims)) is not None:
        return lengths
    dtype = FLOAT32 if x.dtype == COMPLEX64 else x.dtype
    if power == 2 and x.dtype == dtype:
        return wide_total(x, along, keep_dims, dtype, np.square, np.sqrt)
    if math.isinf(power):
        sizes = np.asarray(np.abs(cast(x, FLOAT32) if dtype in HALVES else x))
        return cast(np.asarray((max_ if power > 0 else min_)(sizes, axes, keep_dims)), dtype)
    if power == 0:
        return wide_total(x, along, keep_dims, dtype, lambda part: part != 0, np.asarray)
    return wide_total(
        x,
        along,
        keep_dims,
        dtype,
        lambda part: abs(part) ** power,
        lambda sums: sums ** (1 / power),
    )


register("norm", "numpy", INEXACT | HALVES, _vector_norm)


@kernel("numpy", INEXACT)
def normalize(x: Array, exponent: float, axis: int, eps: float) -> Any:
    return x / np.maximum(_vector_norm(x, exponent, axis, True), float(eps))
