"""Paddle kernels for the ops that only move elements.

Most are one gather. The op's NumPy kernel, run on the elements' positions instead of their values,
tells where each element of the result comes from. So both backends agree on every index form.
"""

import functools
import math
from typing import Any

import numpy as np
import paddle

from ndbridge.kernels.paddle.tensors import Tensor, to_array, to_tensor
from ndbridge.memory.dtypes import FLOATS, INEXACT, Array
from ndbridge.memory.layout import Ints, as_ints
from ndbridge.ops import dispatch
from ndbridge.ops.axes import axes_of, axis_of
from ndbridge.ops.registry import kernel, kernels, register

_GATHERED = (
    "broadcast diagonal _index flip roll tile repeat pad take put gather scatter pick gather_nd "
    "_assign _assign_picked"
)


def _gather(sources: list[Tensor], positions: Array) -> Tensor:
    parts = [source.reshape([math.prod(source.shape)]) for source in sources]
    flat = parts[0] if len(parts) == 1 else paddle.concat(parts)
    chosen = (
        paddle.index_select(flat, to_tensor(positions.flatten())) if positions.size else flat[:0]
    )
    return chosen.reshape(positions.shape)


def _rearrange(name: str, *args: Any) -> Tensor:
    op = dispatch.find(name)
    sources: list[Tensor] = []

    def positions_of(tensor: Tensor) -> Array:
        start = sum(math.prod(source.shape) for source in sources)
        sources.append(tensor)
        return np.arange(start, start + math.prod(tensor.shape)).reshape(tensor.shape)

    numbered = op.map_operands(args, positions_of)
    result = kernels[name, "numpy"].function(*numbered)
    return _gather(sources, numbered[0] if op.writes else np.asarray(result))


for _name in _GATHERED.split():
    register(_name, "paddle", INEXACT, functools.partial(_rearrange, _name))


@kernel("paddle", INEXACT)
def reshape(x: Tensor, shape: Ints) -> Tensor:
    # To Paddle a size of 0 means "unchanged".
    sizes = np.empty(x.shape, np.void).reshape(as_ints(shape)).shape
    return _rearrange("reshape", x, sizes) if 0 in sizes else x.reshape(sizes)


@kernel("paddle", INEXACT)
def transpose(x: Tensor, axes: Ints | None) -> Tensor:
    order = range(x.ndim)[::-1] if axes is None else axes_of(axes, x.ndim)
    return x.transpose(list(order)) if x.ndim else paddle.assign(x)


@kernel("paddle", INEXACT)
def concat(x: Tensor, others: list[Tensor], axis: int) -> Tensor:
    parts = [x, *others]
    if any(0 in part.shape for part in parts) or not x.ndim:
        return _rearrange("concat", x, others, axis)
    return paddle.concat(parts, axis_of(axis, x.ndim))


@kernel("paddle", INEXACT)
def _take_along(x: Tensor, index: Array, axis: int) -> Tensor:
    axis = axis_of(axis, x.ndim)
    if not index.size or not 0 <= index.min() <= index.max() < x.shape[axis]:
        return _rearrange("_take_along", x, index, axis)
    rows = paddle.index_select(x, to_tensor(index.flatten()), axis)
    return rows.reshape([*x.shape[:axis], *index.shape, *x.shape[axis + 1 :]])


@kernel("paddle", FLOATS)
def sort(x: Tensor, axis: int) -> Tensor:
    order = kernels["arg_sort", "numpy"].function(to_array(x), axis, True)
    return _rearrange("gather", x, order, axis)
