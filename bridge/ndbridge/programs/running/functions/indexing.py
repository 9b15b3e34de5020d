"""Ops that read or write at indices. A negative one counts from the end."""

import math

import numpy as np

from ndbridge.memory.dtypes import INT64, Array
from ndbridge.memory.layout import Shape
from ndbridge.ops.axes import axis_of
from ndbridge.ops.table import Tensor
from ndbridge.programs.running.functions.declare import elements, op, pick, require, tensor

_REDUCTIONS = {"add": Tensor.add, "mul": Tensor.mul, "max": Tensor.maximum, "min": Tensor.minimum}


def _places(index: Array, size: int) -> Array:
    index = index.astype(INT64, copy=False)
    if (is_outside := (index < -size) | (index >= size)).any():
        raise IndexError(f"the index {index[is_outside][0]} is out of range for a size of {size}")
    return np.where(index < 0, index + size, index)


@op("Gather")
def gather(x: Tensor, index: Tensor, *, axis: int = 0) -> Tensor:
    places = _places(elements(index), x.shape[axis])
    return pick(x, places, axis) if places.ndim else x._along(axis, int(places))


def _along_one_axis(shape: Shape, index: Tensor, axis: int) -> Array:
    """Returns flat places, which are `index` along `axis` and count along the other axes."""
    require(index.ndim == len(shape), f"indices of shape {index.shape} do not fit shape {shape}")
    lines = list(np.indices(index.shape, sparse=True))
    lines[axis_of(axis, len(shape))] = _places(elements(index), shape[axis])
    return _flat(lines, shape)


def _along_first_axes(shape: Shape, index: Tensor, shared: int) -> Array:
    """Returns flat places among the axes that `index` names, after the `shared` ones."""
    *outer, depth = index.shape
    fits = shared + depth <= len(shape) and index.shape[:shared] == shape[:shared]
    require(fits, f"indices of shape {index.shape} do not fit shape {shape}")
    lines = list(np.indices(outer, sparse=True)[:shared])
    lines += [_places(elements(index)[..., at], shape[shared + at]) for at in range(depth)]
    return _flat(lines, shape[: shared + depth]) + np.zeros(outer, INT64)


def _flat(lines: list[Array], shape: Shape) -> Array:
    places = np.zeros((), INT64)
    for line, size in zip(lines, shape, strict=True):
        require(line.max(initial=-1) < size, f"its indices do not fit shape {shape}")
        places = places * size + line
    return np.asarray(places)


def _rows(x: Tensor, depth: int) -> Tensor:
    return x.reshape((math.prod(x.shape[:depth]), *x.shape[depth:]))


@op("GatherElements")
def gather_elements(x: Tensor, index: Tensor, *, axis: int = 0) -> Tensor:
    return x.take(tensor(_along_one_axis(x.shape, index, axis)))


@op("GatherND")
def gather_nd(x: Tensor, index: Tensor, *, batch_dims: int = 0) -> Tensor:
    places = _along_first_axes(x.shape, index, batch_dims)
    return pick(_rows(x, batch_dims + index.shape[-1]), places, 0)


@op("ScatterElements Scatter")
def scatter_elements(
    x: Tensor, index: Tensor, values: Tensor, *, axis: int = 0, reduction: str = "none"
) -> Tensor:
    return _write(x, _along_one_axis(x.shape, index, axis), values, reduction)


@op("ScatterND")
def scatter_nd(x: Tensor, index: Tensor, values: Tensor, *, reduction: str = "none") -> Tensor:
    rows, rest = _along_first_axes(x.shape, index, 0), x.shape[index.shape[-1] :]
    places = np.add.outer(rows * math.prod(rest), np.arange(math.prod(rest)).reshape(rest))
    return _write(x, np.asarray(places), values, reduction)


def _write(x: Tensor, places: Array, values: Tensor, reduction: str) -> Tensor:
    """Writes to places of the flattened `x`. Those that are named again take another round."""
    require(places.shape == values.shape, f"it takes values of shape {places.shape}")
    if not places.size:
        return x
    if reduction == "none":
        return x.put(tensor(places), values)
    order = np.argsort(places, None, "stable")
    distinct, firsts, counts = np.unique(places.ravel()[order], True, return_counts=True)
    totals, values = x.take(tensor(distinct)), values.take(tensor(order))
    for done in range(counts.max()):
        (rest,) = np.nonzero(counts > done)
        operands = pick(totals, rest, 0), pick(values, firsts[rest] + done, 0)
        totals = totals.put(tensor(rest), _REDUCTIONS[reduction](*operands))
    return x.put(tensor(distinct), totals)


@op("Compress")
def compress(x: Tensor, condition: Tensor, *, axis: int | None = None) -> Tensor:
    x, along = (_rows(x, x.ndim), 0) if axis is None else (x, axis)
    return pick(x, np.flatnonzero(elements(condition)[: x.shape[along]]), along)
