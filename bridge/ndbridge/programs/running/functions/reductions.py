"""Ops that sum up or sort along axes."""

from collections.abc import Callable

import numpy as np

from ndbridge.memory.dtypes import FLOAT64
from ndbridge.ops.axes import axes_of
from ndbridge.ops.table import Tensor
from ndbridge.programs.running.functions.declare import (
    FUNCTIONS,
    Numbers,
    elements,
    integer,
    ints,
    is_float,
    only,
    op,
    padded,
    require,
    tensor,
)

_Axes = tuple[int, ...]


def _reduction(
    function: Callable[[Tensor, _Axes], Tensor], *, exact: bool
) -> Callable[..., Tensor]:
    """`function` keeps the axes. Unless it is `exact`, it gets integers as floats."""

    def apply(
        x: Tensor, axes: Numbers = (), *, keepdims: int = 1, noop_with_empty_axes: int = 0
    ) -> Tensor:
        work = x._widened() if exact or is_float(x) else x.to_type(FLOAT64)
        chosen = axes_of(ints(axes) or range(0 if noop_with_empty_axes else x.ndim), x.ndim)
        if chosen:
            y = function(work, tuple(chosen))
        else:
            y = function(work.expand_dims(0), (0,)).reshape(x.shape)
        return (y if keepdims else y.squeeze(chosen)).to_type(x.dtype)

    return apply


def _filled(x: Tensor, axes: _Axes) -> Tensor:
    """Leaves out the extreme of no elements, which the engine refuses and ONNX defines."""
    only(all(x.shape[axis] for axis in axes))
    return x


def _log_sum_exp(x: Tensor, axes: _Axes) -> Tensor:
    peak = elements(x).max(axes, keepdims=True, initial=-np.inf)
    shift = tensor(np.where(np.isfinite(peak), peak, 0), x.dtype)
    return (x - shift).exp().sum(axes, True).log() + shift


FUNCTIONS.update(
    ReduceSum=_reduction(lambda x, axes: x.sum(axes, True), exact=True),
    ReduceProd=_reduction(lambda x, axes: x.prod(axes, True), exact=True),
    ReduceMax=_reduction(lambda x, axes: _filled(x, axes).max(axes, True), exact=True),
    ReduceMin=_reduction(lambda x, axes: _filled(x, axes).min(axes, True), exact=True),
    ReduceL1=_reduction(lambda x, axes: x.abs().sum(axes, True), exact=True),
    ReduceSumSquare=_reduction(lambda x, axes: x.square().sum(axes, True), exact=True),
    ReduceMean=_reduction(lambda x, axes: x.mean(axes, True), exact=False),
    ReduceL2=_reduction(lambda x, axes: x.norm(2, axes, True), exact=False),
    ReduceLogSum=_reduction(lambda x, axes: x.sum(axes, True).log(), exact=False),
    ReduceLogSumExp=_reduction(_log_sum_exp, exact=False),
)


def _position(function: Callable[[Tensor, int], Tensor]) -> Callable[..., Tensor]:
    def apply(x: Tensor, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Tensor:
        if select_last_index:
            y = x.shape[axis] - 1 - function(x.flip(axis), axis)
        else:
            y = function(x, axis)
        return y.expand_dims(axis % x.ndim) if keepdims else y

    return apply


FUNCTIONS.update(ArgMax=_position(Tensor.arg_max), ArgMin=_position(Tensor.arg_min))


@op("TopK")
def top(
    x: Tensor, k: Numbers, *, axis: int = -1, largest: int = 1, sorted: int = 1
) -> tuple[Tensor, Tensor]:
    """Equal elements keep their order."""
    count, size = integer(k), x.shape[axis]
    require(0 <= count <= size, f"an axis of size {size} has no {count} elements")
    order = size - 1 - x.flip(axis).arg_sort(axis, False) if largest else x.arg_sort(axis)
    places = order._along(axis, slice(count))
    return x.gather(places, axis), places


@op("CumSum")
def cum_sum(x: Tensor, axis: Tensor, *, exclusive: int = 0, reverse: int = 0) -> Tensor:
    (along,) = axes_of(integer(axis), x.ndim)
    y = x.flip(along) if reverse else x
    if exclusive and x.shape[along]:
        y = padded(y, [(1, -1), *[(0, 0)] * (x.ndim - along - 1)])
    y = y.cum_sum(along).to_type(x.dtype)
    return y.flip(along) if reverse else y
