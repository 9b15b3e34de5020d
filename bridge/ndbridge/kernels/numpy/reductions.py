"""Kernels that reduce, accumulate or order."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ndbridge.kernels.numpy.summation import running, total, wide_total
from ndbridge.memory.dtypes import (
    COMPLEX64,
    FLOAT32,
    HALVES,
    INEXACT,
    INT64,
    NUMBERS,
    ORDERED,
    STRING,
    Array,
    cast,
)
from ndbridge.memory.layout import Ints
from ndbridge.ops.axes import axis_of, reduced_axes
from ndbridge.ops.registry import kernel, register

_SHORT_ROW = 32
_CACHED_SIZES = range(1 << 11, 1 << 20)


@kernel("numpy", NUMBERS | HALVES)
def sum_(x: Array, axes: Ints | None, keep_dims: bool) -> Any:
    along = reduced_axes(axes, x.ndim)
    if x.dtype in INEXACT:
        return total(x, along, keep_dims)
    if x.dtype in HALVES:
        return wide_total(x, along, keep_dims, x.dtype, np.asarray, np.asarray)
    return x.sum(along, INT64, keepdims=keep_dims)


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
    if x.dtype in HALVES:
        return wide_total(x, along, keep_dims, x.dtype, np.asarray, lambda sums: sums / count)
    return total(x, along, keep_dims) / count


def extreme(choose: np.ufunc, x: Array, axes: tuple[int, ...], keep_dims: bool) -> Any:
    """Reduces `axes`, which count from the front, with `np.maximum` or `np.minimum`."""
    reduce: Callable[..., Any] = choose.reduce
    if x.size in _CACHED_SIZES and axes == (x.ndim - 1,) and x.shape[-1] <= _SHORT_ROW:
        # NumPy pays for each row that it starts. A copy with long rows costs less.
        columns = reduce(x.reshape(-1, x.shape[-1]).T.copy(), 0)
        return columns.reshape(x.shape[:-1] + (1,) * keep_dims)
    return reduce(x, axes, None, None, keep_dims)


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


@kernel("numpy", INEXACT | HALVES)
def _vector_norm(x: Array, order: float, axes: Ints | None, keep_dims: bool) -> Any:
    """In float32, the squares of numbers above 2e19 or below 1e-19 would be out of range."""
    dtype = FLOAT32 if x.dtype == COMPLEX64 else x.dtype
    along, power = reduced_axes(axes, x.ndim), float(order)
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


@kernel("numpy", ORDERED | {STRING})
def sort(x: Array, axis: int) -> Array:
    return np.sort(np.atleast_1d(x), axis).reshape(x.shape)


@kernel("numpy", ORDERED | {STRING})
def arg_sort(x: Array, axis: int, ascending: bool) -> Array:
    order = np.argsort(np.atleast_1d(x), axis, stable=True)
    return (order if ascending else np.flip(order, axis).copy()).reshape(x.shape)


@kernel("numpy", ORDERED)
def top_k(x: Array, k: int, axis: int, largest: bool, sort: bool) -> list[Array]:
    along = axis_of(axis, x.ndim)
    if not x.ndim:
        return [part.reshape(()) if k else part for part in top_k(x[None], k, 0, largest, sort)]
    lines = x.swapaxes(along, -1)
    *outer, size = lines.shape
    if not 0 <= k <= size:
        raise ValueError(f"cannot take {k} elements of an axis of size {size}")
    if 0 < k < size:
        split = lines.argpartition(size - k if largest else k - 1)
        chosen = split[..., size - k :] if largest else split[..., :k]
        chosen.sort()
    else:
        chosen = np.broadcast_to(np.arange(k), (*outer, k))
    rows = (
        (0,) * len(outer) if lines.size == size > 0 else np.indices((*outer, 1), sparse=True)[:-1]
    )
    # Sorting the reversed candidates, and reversing that, keeps ties in their first order.
    step = -1 if largest else 1
    chosen = chosen[..., ::step]
    values = lines[(*rows, chosen)]
    order = (*rows, values.argsort(stable=True)[..., ::step])
    return [np.ascontiguousarray(part[order].swapaxes(along, -1)) for part in (values, chosen)]


@kernel("numpy", ORDERED)
def _top_positions(x: Array, k: int, axis: int, largest: bool) -> Array:
    return top_k(x, k, axis, largest, True)[1]


@kernel("numpy", ORDERED | {STRING})
def unique(
    x: Array, axis: int | None, sort: bool, return_inverse: bool, return_counts: bool
) -> list[Array]:
    values, inverse, counts = np.unique(x, False, True, True, axis, equal_nan=False)
    if axis is not None:
        return [values, inverse.reshape(-1), counts]
    nothing, inverse = np.empty(0, INT64), inverse.reshape(x.shape)
    return [values, inverse if return_inverse else nothing, counts if return_counts else nothing]
