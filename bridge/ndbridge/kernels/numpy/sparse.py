"""Kernels that read a sparse array's entries, however large its shape.

One that returns NotImplemented leaves the call to the dense kernel.
"""

import dataclasses
import math
from typing import Any

import numpy as np

from ndbridge.memory import context
from ndbridge.memory.dtypes import ALL, HALVES, INEXACT, INT64, Array, DType, as_dtype, cast, widen
from ndbridge.memory.layout import Ints, Shape
from ndbridge.ops.axes import reduced_axes
from ndbridge.ops.registry import kernel, register
from ndbridge.ops.sparse import coalesce, elements_of
from ndbridge.ops.values import Sparse, dense


def _scatter(shape: Shape, coordinates: Array, values: Array) -> Array:
    """Returns a dense array, in which values at the same leading coordinates are summed."""
    coordinates, values = coalesce(coordinates, values)
    result = np.zeros(shape, values.dtype)
    result[None][(np.zeros(len(values), INT64), *coordinates)] = values
    return result


@kernel("sparse", ALL)
def duplicate(x: Sparse) -> Sparse:
    return _cast(x, x.dtype)


@kernel("sparse", ALL)
def _cast(x: Sparse, dtype: DType) -> Sparse:
    return dataclasses.replace(x, data=context.copy_of(cast(x.data, as_dtype(dtype))))


@kernel("sparse", ALL)
def _head(x: Sparse, count: int) -> Array:
    coordinates, values = elements_of(x)
    strides = [math.prod(x.shape[axis + 1 :]) for axis in range(len(x.shape))]
    positions = np.array(strides, INT64) @ coordinates
    inside = positions < count
    return _scatter((min(count, math.prod(x.shape)),), positions[None, inside], values[inside])


@kernel("sparse", ALL)
def _index(x: Sparse, index: tuple[Any, ...]) -> Any:
    if not all(type(item) in (int, slice) for item in index):
        return NotImplemented
    shape = np.broadcast_to(False, x.shape)[tuple(index)].shape
    coordinates, values = elements_of(x)
    inside = np.ones(len(values), bool)
    kept = list(range(len(x.shape)))
    for axis, item in enumerate(index):
        chosen = range(x.shape[axis])[item]
        if isinstance(chosen, int):
            kept.remove(axis)
            chosen = range(chosen, chosen + 1)
        steps, left = np.divmod(coordinates[axis] - chosen.start, chosen.step)
        inside &= (left == 0) & (steps >= 0) & (steps < len(chosen))
        coordinates[axis] = steps
    return _scatter(shape, coordinates[kept][:, inside], values[inside])


def _sum(x: Sparse, axes: Ints | None, keep_dims: bool, coordinates: Array, values: Array) -> Array:
    along = reduced_axes(axes, len(x.shape))
    kept = [axis for axis in range(len(x.shape)) if axis not in along]
    sums = _scatter(tuple(x.shape[axis] for axis in kept), coordinates[kept], values)
    return np.expand_dims(sums, along) if keep_dims else sums


@kernel("sparse", ALL)
def sum_(x: Sparse, axes: Ints | None, keep_dims: bool) -> Array:
    coordinates, values = elements_of(x)
    terms = values if x.dtype in INEXACT | HALVES else cast(values, INT64)
    return _sum(x, axes, keep_dims, coordinates, terms)


@kernel("sparse", ALL)
def mean(x: Sparse, axes: Ints | None, keep_dims: bool) -> Any:
    if x.dtype not in INEXACT | HALVES:
        return NotImplemented
    coordinates, values = elements_of(x)
    count = math.prod(x.shape[axis] for axis in reduced_axes(axes, len(x.shape)))
    return cast(np.asarray(_sum(x, axes, keep_dims, coordinates, widen(values)) / count), x.dtype)


@kernel("sparse", ALL)
def count_nonzero(x: Sparse, axis: int | None) -> Array:
    coordinates, values = elements_of(x)
    return _sum(x, axis, False, coordinates, np.ones(len(values), INT64))


@kernel("sparse", ALL)
def nonzero(x: Sparse) -> Array:
    return elements_of(x)[0].T.copy()


@kernel("sparse", ALL)
def any_(x: Sparse) -> Array:
    return np.asarray(len(elements_of(x)[1]) > 0)


def _product(x: Any, y: Any) -> Any:
    """Multiplies a sparse matrix by a dense vector or matrix."""
    fits = type(x) is Sparse and len(x.shape) == 2 and getattr(y, "shape", ())[:1] == x.shape[1:]
    if not fits or type(y) is Sparse or len(y.shape) > 2 or not y.dtype == x.dtype in INEXACT:
        return NotImplemented
    coordinates, values = elements_of(x)
    if len(values) * math.prod(y.shape[1:]) > math.prod(x.shape):
        return NotImplemented
    terms = (dense(y)[coordinates[1]].T * values).T
    return _scatter(x.shape[:1] + y.shape[1:], coordinates[:1], terms)


register("mat_mul", "sparse", ALL, _product)
register("dot", "sparse", ALL, _product)
