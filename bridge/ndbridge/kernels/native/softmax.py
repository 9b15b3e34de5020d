"""Softmax and its logarithm."""

from typing import Any

import numpy as np

from ndbridge.kernels.native.library import compiled
from ndbridge.kernels.numpy.layers.norms import by_channel
from ndbridge.memory.dtypes import FLOAT32, Array
from ndbridge.ops.axes import axis_of
from ndbridge.ops.registry import kernel


def _along(g: Array | None, x: Array, axis: int, is_log: bool) -> Any:
    if not x.size or not x.ndim:
        return NotImplemented
    result = np.empty(x.shape, FLOAT32)
    is_last = axis in (-1, x.ndim - 1)
    lines = x.reshape(-1, x.shape[-1], 1) if is_last else by_channel(x, axis_of(axis, x.ndim))
    compiled.softmax(g, lines, is_log, result)
    return result


@kernel("native", {FLOAT32})
def softmax(x: Array, axis: int) -> Any:
    return _along(None, x, axis, False)


@kernel("native", {FLOAT32})
def log_softmax(x: Array, axis: int) -> Any:
    return _along(None, x, axis, True)


@kernel("native", {FLOAT32})
def _softmax_gradient(g: Array, result: Array, axis: int) -> Any:
    return _along(g, result, axis, False)


@kernel("native", {FLOAT32})
def _log_softmax_gradient(g: Array, result: Array, axis: int) -> Any:
    return _along(g, result, axis, True)
