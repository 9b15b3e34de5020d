"""Kernels that reduce, accumulate or order."""

import math
from typing import Any

import numpy as np

from ndbridge.memory.dtypes import (
    BOOL,
    INEXACT,
    INT64,
    NUMBERS,
    ORDERED,
    REALS,
    STRING,
    Array,
    DType,
)
from ndbridge.memory.layout import Ints
from ndbridge.ops.axes import axis_of, reduced_axes
from ndbridge.ops.registry import kernel


def _accumulator(x: Array) -> DType:
    return x.dtype if x.dtype in INEXACT else INT64


@kernel("numpy", NUMBERS)
def sum_(x: Array, axes: Ints | None, keep_dims: bool) -> Any:
    return x.sum(reduced_axes(axes, x.ndim), _accumulator(x), keepdims=keep_dims)


@kernel("numpy", NUMBERS)
def prod(x: Array, axes: Ints | None, keep_dims: bool) -> Any:
    return x.prod(reduced_axes(axes, x.ndim), _accumulator(x), keepdims=keep_dims)


@kernel("numpy", INEXACT)
def mean(x: Array, axes: Ints | None, keep_dims: bool) -> Any:
    count = math.prod(x.shape[axis] for axis in reduced_axes(axes, x.ndim))
    return sum_(x, axes, keep_dims) / x.dtype.type(count)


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


@kernel("numpy", NUMBERS)
def cum_sum(x: Array, axis: int | None) -> Array:
    sums = x.cumsum(axis, _accumulator(x))
    return sums if axis is None else sums.reshape(x.shape)


@kernel("numpy", NUMBERS)
def _cum_prod(x: Array, axis: int) -> Array:
    return x.cumprod(axis, _accumulator(x)).reshape(x.shape)


@kernel("numpy", INEXACT)
def _vector_norm(x: Array, order: float, axes: Ints | None, keep_dims: bool) -> Any:
    if order == 2 and x.dtype.kind == "f":
        return np.sqrt(sum_(np.square(x), axes, keep_dims))
    sizes = np.asarray(np.abs(x))
    if math.isinf(order):
        return (max_ if order > 0 else min_)(sizes, axes, keep_dims)
    if order == 0:
        return sum_(np.asarray(sizes != 0, sizes.dtype), axes, keep_dims)
    return sum_(np.asarray(sizes ** float(order)), axes, keep_dims) ** (1 / float(order))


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
