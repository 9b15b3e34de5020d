"""Reductions along any axes, and running sums and products."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ndbridge.kernels.native.library import compiled
from ndbridge.kernels.native.movement import around
from ndbridge.memory.dtypes import BOOL, FLOAT32, UINT8, Array
from ndbridge.memory.layout import Ints, as_ints
from ndbridge.ops.axes import axis_of
from ndbridge.ops.registry import kernel, register

_library = vars(compiled)


def _reduction(key: str) -> Callable[[Array, Ints | None, bool], Any]:
    def reduce(x: Array, axes: Ints | None, keep_dims: bool) -> Any:
        along = () if axes is None else axes if type(axes) is tuple else as_ints(axes)
        return _library[key](x, along, bool(keep_dims))

    return reduce


def _search(key: str) -> Callable[[Array, int | None], Any]:
    def search(x: Array, axis: int | None) -> Any:
        if axis is not None:
            return _library[key](x, (axis,), False)
        return _library[key](x.ravel(), (0,), False)

    return search


register("sum", "native", {FLOAT32, BOOL, UINT8}, _reduction("reduce_sum"))
for _op in ("mean", "prod", "max", "min"):
    register(_op, "native", {FLOAT32}, _reduction(f"reduce_{_op}"))
for _op in ("arg_max", "arg_min"):
    register(_op, "native", {FLOAT32}, _search(f"reduce_{_op}"))
_norms = {1: _reduction("reduce_sizes"), 2: _reduction("reduce_length")}


@kernel("native", {FLOAT32})
def _vector_norm(x: Array, order: float, axes: Ints | None, keep_dims: bool) -> Any:
    return _norms[int(order)](x, axes, keep_dims) if order in _norms else NotImplemented


register("norm", "native", {FLOAT32}, _vector_norm)


@kernel("native", {FLOAT32})
def normalize(x: Array, exponent: float, axis: int, eps: float) -> Any:
    lengths = _vector_norm(x, exponent, axis, True)
    if lengths is NotImplemented:
        return NotImplemented
    return compiled.map_div(x, compiled.map_maximum(lengths, eps, lengths))


def _accumulate(x: Array, axis: int, is_product: bool) -> Array:
    result = np.empty(x.shape, FLOAT32)
    compiled.accumulate(around(x, axis_of(axis, x.ndim)), is_product, result)
    return result


@kernel("native", {FLOAT32})
def cum_sum(x: Array, axis: int | None) -> Array:
    return _accumulate(x.ravel(), 0, False) if axis is None else _accumulate(x, axis, False)


@kernel("native", {FLOAT32})
def _cum_prod(x: Array, axis: int) -> Array:
    return _accumulate(x, axis, True)
