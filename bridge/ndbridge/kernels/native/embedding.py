"""The gradients of look-ups: of an embedding's rows, and of the scores that a loss picks."""

from typing import Any

from ndbridge.kernels.native.library import compiled
from ndbridge.memory.dtypes import FLOAT32, Array
from ndbridge.ops.axes import axis_of
from ndbridge.ops.registry import kernel


@kernel("native", {FLOAT32})
def _add_along(x: Array, index: Array, axis: int, slices: Array) -> Any:
    if axis_of(axis, x.ndim) or not x.size or not x.flags.carray:
        return NotImplemented
    return compiled.add_rows(x.reshape(len(x), -1), index, index.argsort(None, "stable"), slices)


@kernel("native", {FLOAT32})
def _add_gathered(x: Array, index: Array, axis: int, values: Array) -> Any:
    is_last = x.ndim and axis in (-1, x.ndim - 1)
    if not is_last or values.shape != (*x.shape[:-1], 1) or not x.flags.carray:
        return NotImplemented
    return compiled.add_picked(x, index, values)
