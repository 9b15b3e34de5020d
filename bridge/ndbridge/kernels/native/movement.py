"""Copies, casts and gathers, which NumPy makes slowly if the inner axis is short or strided."""

import contextlib
import functools
import math
from typing import Any

import numpy as np

import ndbridge.ops.table  # noqa: F401 - it has the reference for `flatten`
from ndbridge.kernels.native.library import compiled
from ndbridge.kernels.numpy import shapes
from ndbridge.kernels.numpy.indexing import is_forward, with_all_axes
from ndbridge.memory.dtypes import BOOL, FLOAT16, FLOAT32, FLOATS, Array, DType, as_dtype
from ndbridge.memory.layout import Ints, as_ints
from ndbridge.ops.axes import axes_of, axis_of
from ndbridge.ops.registry import kernel, register

DTYPES = FLOATS | {FLOAT16, BOOL} | set(map(np.dtype, ("int8", "uint8", "int32", "int64")))
"""Those of the kind ANY."""
_MANY = 1 << 12


def _copy(target: Array, source: Array) -> None:
    if compiled.copy(source, target) is NotImplemented:
        target[...] = source


def in_order(x: Array) -> Array:
    """Returns `x` if it is in C order, and else such a copy, which the caller owns."""
    if x.flags.c_contiguous:
        return x
    result = np.empty(x.shape, x.dtype)
    _copy(result, x)
    return result


def around(x: Array, axis: int) -> Array:
    """Returns `in_order(x)` as (before, `axis`, after)."""
    parts = x.shape[:axis], x.shape[axis : axis + 1], x.shape[axis + 1 :]
    return in_order(x).reshape(*map(math.prod, parts))


def _filled(result: Array, source: Array) -> Any:
    return result if compiled.copy(source, result) is None else NotImplemented


@kernel("native", DTYPES, _MANY)
def duplicate(x: Array) -> Any:
    return _filled(np.empty_like(x), x)


@kernel("native", DTYPES, _MANY)
def _cast(x: Array, dtype: DType) -> Any:
    return _filled(np.empty_like(x, as_dtype(dtype)), x)


@kernel("native", DTYPES, _MANY)
def _cast_ordered(x: Array, dtype: DType) -> Any:
    return _filled(np.empty(x.shape, dtype), x)


@kernel("native", DTYPES, _MANY)
def reshape(x: Array, shape: Ints) -> Any:
    if x.flags.c_contiguous or min(as_ints(shape), default=0) < -1:
        return NotImplemented
    with contextlib.suppress(ValueError):
        return x.reshape(as_ints(shape), copy=False)
    ordered = np.empty(x.shape, x.dtype)
    result = shapes.reshape(ordered, shape)  # A bad shape is refused before the work.
    _copy(ordered, x)
    return result


@kernel("native", DTYPES, _MANY)
def flatten(x: Array, start_axis: int, end_axis: int) -> Any:
    start, end = axis_of(start_axis, x.ndim), axis_of(end_axis, x.ndim) + 1
    if start >= end or not x.size:
        return NotImplemented
    return reshape(x, (*x.shape[:start], -1, *x.shape[end:]))


@kernel("native", DTYPES, _MANY)
def flip(x: Array, axes: Ints) -> Any:
    along = axes_of(axes, x.ndim)
    return _filled(np.empty(x.shape, x.dtype), np.flip(x, along) if along else x)


@kernel("native", DTYPES, _MANY)
def concat(x: Array, others: list[Array], axis: int) -> Any:
    parts = [x, *others]
    if not x.flags.c_contiguous or not -x.ndim <= axis < x.ndim:
        return NotImplemented  # NumPy keeps the parts' order in memory.
    at = axis % x.ndim
    before, after = x.shape[:at], x.shape[at + 1 :]
    if any(y.ndim != x.ndim or y.shape != (*before, y.shape[at], *after) for y in others):
        return NotImplemented
    result, end = np.empty((*before, sum(part.shape[at] for part in parts), *after), x.dtype), 0
    for part in parts:
        start, end = end, end + part.shape[at]
        _copy(result[(slice(None),) * at + (slice(start, end),)], part)
    return result


@kernel("native", DTYPES, _MANY)
def stack(x: Array, others: list[Array], axis: int) -> Any:
    new_axis = (slice(None),) * axis_of(axis, x.ndim + 1) + (None,)
    return concat(x[new_axis], [part[new_axis] for part in others], len(new_axis) - 1)


for _op in (shapes.tile, shapes.repeat):
    register(_op.__name__, "native", DTYPES, functools.partial(_op, copy=_copy), _MANY)


@kernel("native", DTYPES, _MANY)
def _assign(x: Array, index: tuple[Any, ...], value: Array) -> Any:
    if is_forward(index):
        return compiled.copy(value, x[(*index, ...)])
    mask = index[0]
    if len(index) > 1 or type(mask) is not np.ndarray or mask.dtype != BOOL or value.ndim:
        return NotImplemented
    if x.dtype != FLOAT32 or mask.shape != x.shape:
        return NotImplemented
    return compiled.map_select(value, mask, x, x)


@kernel("native", DTYPES)
def gather(x: Array, index: Array, axis: int) -> Any:
    result = np.empty(index.shape, x.dtype)
    return result if compiled.gather_along(x, index, axis, result) is None else NotImplemented


@kernel("native", DTYPES)
def _take_along(x: Array, index: Array, axis: int) -> Any:
    if not x.size or not index.size or not x.ndim:
        return NotImplemented
    at = axis_of(axis, x.ndim)
    result = np.empty((*x.shape[:at], *index.shape, *x.shape[at + 1 :]), x.dtype)
    return result if compiled.take_slices(around(x, at), index, result) is None else NotImplemented


@kernel("native", DTYPES)
def pick(x: Array, index: Array, axis: int) -> Any:
    return gather(x, with_all_axes(x, index, axis), axis)


@kernel("native", DTYPES)
def scatter(x: Array, index: Array, value: Array, axis: int) -> Any:
    part = value[tuple(slice(size) for size in index.shape)] if value.ndim else value
    if part.shape not in (index.shape, ()):
        return NotImplemented
    result = np.empty(x.shape, x.dtype)
    _copy(result, x)
    return result if compiled.scatter_along(result, index, axis, part) is None else NotImplemented
