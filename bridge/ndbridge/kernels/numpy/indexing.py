"""Kernels that choose elements by position."""

import math
from typing import Any

import numpy as np

from ndbridge.memory.dtypes import (
    ALL,
    BOOL,
    FLOAT64,
    INEXACT,
    INT64,
    NUMBERS,
    Array,
    DTypeLike,
    as_dtype,
    cast,
)
from ndbridge.memory.layout import checked_shape
from ndbridge.ops.axes import axis_of
from ndbridge.ops.operands import as_indices
from ndbridge.ops.registry import kernel
from ndbridge.ops.values import dense

_BASIC = (int, slice, type(None), type(...))


def is_forward(index: tuple[Any, ...]) -> bool:
    """Tells whether an index has only integers, new axes, and slices that step forward."""
    for item in index:
        if type(item) is slice:
            if item.step is not None and item.step < 0:
                return False
        elif type(item) is not int and item is not None:
            return False
    return True


def _narrow(x: Array, index: tuple[Any, ...]) -> tuple[Array, tuple[Any, ...]]:
    """Applies integers and slices first, as PyTorch does: returns that view and what is left."""
    basic: list[Any] = []
    rest: list[Any] = []
    for item in index:
        if isinstance(item, (*_BASIC, np.integer)) and not isinstance(item, bool):
            basic.append(item)
            if not isinstance(item, int | np.integer):
                rest.append(... if item is ... else slice(None))
        else:
            array = np.asarray(dense(item))
            is_mask = array.dtype == BOOL
            basic += [slice(None)] * (array.ndim if is_mask else 1)
            rest.append(array if is_mask else as_indices(array))
    if ... not in basic:
        basic.append(...)  # Keeps a single element a 0-d view.
    has_arrays = any(isinstance(item, np.ndarray) for item in rest)
    return x[tuple(basic)], tuple(rest) if has_arrays else (...,)


def _chosen_rows(x: Array, chosen: Array) -> Array:
    """Returns `x[chosen]`. `take` is several times quicker, but first copies what is strided."""
    if chosen.ndim and x.ndim and x.size and x.flags.c_contiguous:
        if chosen.dtype == INT64:
            return x.take(chosen, 0)
        if x.ndim > chosen.ndim and chosen.shape == x.shape[: chosen.ndim]:
            return x.reshape(-1, *x.shape[chosen.ndim :]).take(np.flatnonzero(chosen), 0)
    return np.array(x[chosen], x.dtype, copy=not chosen.ndim or None)


@kernel("numpy", ALL)
def _index(x: Array, index: tuple[Any, ...]) -> Array:
    if is_forward(index):
        return x[(*index, ...)]
    if len(index) == 1 and type(index[0]) is np.ndarray and index[0].dtype in (BOOL, INT64):
        return _chosen_rows(x, index[0])
    view, rest = _narrow(x, index)
    result = np.asarray(view[rest], x.dtype)
    reverses = any(type(item) is slice and (item.step or 1) < 0 for item in index)
    return result.copy() if reverses else result


@kernel("numpy", ALL)
def _assign(x: Array, index: tuple[Any, ...], value: Array) -> None:
    view, rest = (x, (*index, ...)) if is_forward(index) else _narrow(x, index)
    if value.ndim and value.size == 1:
        value = value.reshape(())
    view[rest] = value


@kernel("numpy", ALL)
def take(x: Array, index: Array) -> Array:
    return np.asarray(x.take(index), x.dtype)


@kernel("numpy", ALL)
def put(x: Array, index: Array, value: Array) -> Array:
    if value.size not in (1, index.size):
        raise ValueError(f"{index.size} positions need as many values, not {value.size}")
    result = x.copy()
    result.reshape(-1)[index.reshape(-1)] = value.reshape(-1)
    return result


def _check_range(index: Array, size: int) -> None:
    if index.size and not 0 <= index.min() <= index.max() < size:
        worst = index.min() if index.min() < 0 else index.max()
        raise IndexError(f"index {worst} is out of range for an axis of size {size}")


def _coordinates(x: Array, index: Array, axis: int) -> tuple[Array, ...]:
    """Returns an index into `x` that is `index` along `axis` and counts along the other axes."""
    if max(x.ndim, 1) != max(index.ndim, 1):
        raise ValueError(f"an index of shape {index.shape} does not fit shape {x.shape}")
    axis = axis_of(axis, x.ndim)
    _check_range(index, x.shape[axis] if x.ndim else 1)
    grid = np.indices(index.shape or (1,), sparse=True)
    return (*grid[:axis], index, *grid[axis + 1 :])


@kernel("numpy", ALL)
def gather(x: Array, index: Array, axis: int) -> Array:
    return np.asarray(np.atleast_1d(x)[_coordinates(x, index, axis)], x.dtype)


@kernel("numpy", ALL)
def scatter(x: Array, index: Array, value: Array, axis: int) -> Array:
    result = x.copy()
    if index.size:
        part = value[tuple(slice(size) for size in index.shape)] if value.ndim else value
        np.atleast_1d(result)[_coordinates(x, index, axis)] = part
    return result


def with_all_axes(x: Array, index: Array, axis: int) -> Array:
    if index.ndim == x.ndim:
        return index
    axis = axis_of(axis, x.ndim)
    if index.shape == x.shape[:axis] + x.shape[axis + 1 :]:
        return np.expand_dims(index, axis)
    if index.shape != x.shape[: index.ndim]:
        raise ValueError(f"an index of shape {index.shape} cannot pick from shape {x.shape}")
    return index.reshape(index.shape + (1,) * (x.ndim - index.ndim))


@kernel("numpy", ALL)
def pick(x: Array, index: Array, axis: int) -> Array:
    return gather(x, with_all_axes(x, index, axis), axis)


@kernel("numpy", ALL)
def _assign_picked(x: Array, index: Array, axis: int, value: Array) -> None:
    full = with_all_axes(x, index, axis)
    x[_coordinates(x, full, axis)] = value.reshape(full.shape) if value.size == full.size else value


@kernel("numpy", ALL)
def gather_nd(x: Array, index: Array) -> Array:
    if not index.ndim or not 0 < len(index) <= x.ndim:
        raise ValueError(f"an index of shape {index.shape} does not address shape {x.shape}")
    return np.asarray(x[tuple(index[:, None])][0], x.dtype)


@kernel("numpy", ALL)
def _take_along(x: Array, index: Array, axis: int) -> Array:
    _check_range(index, x.shape[axis])
    return np.asarray(x.take(index, axis), x.dtype)


@kernel("numpy", INEXACT)
def _sum_at(x: Array, positions: Array, size: int) -> Array:
    # Very many elements may have one position, so the sums are wide.
    sums = np.zeros(size, np.promote_types(x.dtype, FLOAT64))
    np.add.at(sums, positions.ravel(), x.astype(sums.dtype, order="C").ravel())
    return sums.astype(x.dtype)


@kernel("numpy", INEXACT)
def _add_along(x: Array, index: Array, axis: int, slices: Array) -> None:
    at = axis_of(axis, x.ndim)
    before, after = x.shape[:at], x.shape[at + 1 :]
    # Only the slices that were taken get a sum, as few of an embedding's rows are.
    taken, places = np.unique(index.ravel(), return_inverse=True)
    sums = np.arange(math.prod((len(taken), *before, *after))).reshape(len(taken), *before, *after)
    terms = np.moveaxis(slices.reshape(*before, index.size, *after), at, 0)
    np.moveaxis(x, at, 0)[taken] += _sum_at(terms, sums[places], sums.size).reshape(sums.shape)


@kernel("numpy", INEXACT)
def _add_gathered(x: Array, index: Array, axis: int, values: Array) -> None:
    target, places = np.atleast_1d(x), _coordinates(x, index.reshape(values.shape), axis)
    if values.ndim and values.shape[axis] == 1:  # No element occurs twice.
        target[places] += values
    elif values.size:
        positions = np.asarray(np.ravel_multi_index(places, target.shape))
        target += _sum_at(values, positions, x.size).reshape(target.shape)


@kernel("numpy", ALL)
def boolean_mask(x: Array, mask: Array, axis: int) -> Array:
    start = 0 if mask.shape == x.shape else axis_of(axis, x.ndim)
    index: tuple[slice | Array, ...] = (*[slice(None)] * start, mask)
    return x[index]


def by_rows(condition: Array, x: Array) -> Array:
    """Returns `condition`, as a column if it is a vector with one for each row of `x`."""
    is_for_rows = condition.ndim == 1 and condition.shape == x.shape[:1]
    return condition.reshape(condition.shape + (1,) * (x.ndim - 1)) if is_for_rows else condition


@kernel("numpy", ALL)
def where(x: Array, condition: Array, other: Array) -> Array:
    return np.where(by_rows(condition, x), x, other)


@kernel("numpy", ALL)
def _head(x: Array, count: int) -> Array:
    return x.flat[:count]


@kernel("numpy", NUMBERS)
def nonzero(x: Array) -> Array:
    # NumPy is quick to search only a vector of booleans.
    places = np.flatnonzero(x.astype(BOOL, copy=False))
    result = np.empty((len(places), x.ndim or 1), INT64)
    for axis in range(x.ndim - 1, 0, -1):
        outer = places // x.shape[axis]
        result[:, axis], places = places - outer * x.shape[axis], outer
    result[:, 0] = places
    return result


@kernel("numpy", NUMBERS)
def one_hot(x: Array, depth: int, on_value: float, off_value: float, dtype: DTypeLike) -> Array:
    classes, element = as_indices(x), as_dtype(dtype)
    if depth == -1 and classes.size:
        depth = int(classes.max()) + 1
    _check_range(classes, depth)
    on, off = (cast(np.asarray(value), element) for value in (on_value, off_value))
    result = np.full(checked_shape((*x.shape, depth), element), off, element)
    result.reshape(-1)[np.arange(classes.size) * depth + classes.ravel()] = on
    return result
