"""Kernels that reduce, accumulate or order."""

import math
from typing import Any

import numpy as np

from ndbridge.kernels.numpy.summation import running, total, wide_total
from ndbridge.memory.dtypes import (
    BOOL,
    COMPLEX64,
    FLOAT32,
    HALVES,
    INEXACT,
    INT64,
    NUMBERS,
    ORDERED,
    REALS,
    STRING,
    Array,
    cast,
)
from ndbridge.memory.layout import Ints
from ndbridge.ops.axes import axis_of, reduced_axes
from ndbridge.ops.registry import kernel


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


@kernel("numpy", ORDERED)
def max_(x: Array, axes: Ints | None, keep_dims: bool) -> Any:
    return x.max(reduced_axes(axes, x.ndim), keepdims=keep_dims)


@kernel("numpy", ORDERED)
def min_(x: Array, axes: Ints | None, keep_dims: bool) -> Any:
    return x.min(reduced_axes(axes, x.ndim), keepdims=keep_dims)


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


@kernel("numpy", ORDERED | {STRING})
def sort(x: Array, axis: int) -> Array:
    return np.sort(np.atleast_1d(x), axis).reshape(x.shape)


@kernel("numpy", ORDERED | {STRING})
def arg_sort(x: Array, axis: int, ascending: bool) -> Array:
    order = np.argsort(np.atleast_1d(x), axis, stable=True)
    return (order if ascending else np.flip(order, axis).copy()).reshape(x.shape)


@kernel("numpy", REALS | {BOOL})
def _top_positions(x: Array, k: int, axis: int, largest: bool) -> Array:
    lines = np.moveaxis(np.atleast_1d(x), axis_of(axis, x.ndim), -1)
    size = lines.shape[-1]
    if not 0 <= k <= size:
        raise ValueError(f"cannot take {k} elements of an axis of size {size}")
    if 0 < k < size:
        split = np.argpartition(lines, size - k if largest else k - 1)
        chosen = np.sort(split[..., size - k :] if largest else split[..., :k])
    else:
        chosen = np.broadcast_to(np.arange(k), (*lines.shape[:-1], k))
    # Sorting the reversed candidates, and reversing that, keeps ties in their first order.
    step = -1 if largest else 1
    chosen = chosen[..., ::step]
    order = np.argsort(np.take_along_axis(lines, chosen, -1), stable=True)[..., ::step]
    best = np.moveaxis(np.take_along_axis(chosen, order, -1), -1, axis)
    return np.ascontiguousarray(best) if x.ndim or not k else best.reshape(())


@kernel("numpy", ORDERED | {STRING})
def unique(
    x: Array, axis: int | None, sort: bool, return_inverse: bool, return_counts: bool
) -> list[Array]:
    values, inverse, counts = np.unique(x, False, True, True, axis, equal_nan=False)
    if axis is not None:
        return [values, inverse.reshape(-1), counts]
    nothing, inverse = np.empty(0, INT64), inverse.reshape(x.shape)
    return [values, inverse if return_inverse else nothing, counts if return_counts else nothing]
