"""Kernels for activation functions."""

from typing import Any

import numpy as np

from ndbridge.kernels.numpy.reductions import extreme
from ndbridge.kernels.numpy.summation import total
from ndbridge.memory.dtypes import FLOATS, REALS, Array
from ndbridge.ops.axes import reduced_axes
from ndbridge.ops.registry import kernel

_FEW = 4096


@kernel("numpy", REALS)
def relu(x: Array) -> Any:
    # NumPy's `maximum` is quicker to start, but has no vector code for a scalar operand.
    return x.clip(0, np.inf) if x.size > _FEW and x.dtype in FLOATS else np.maximum(x, 0)


@kernel("numpy", FLOATS)
def sigmoid(x: Array) -> Any:
    result = np.asarray(np.negative(x))
    np.exp(result, result)
    result += 1
    return np.reciprocal(result, result)


@kernel("numpy", FLOATS)
def soft_plus(x: Array) -> Any:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def _below_peak(x: Array, axes: tuple[int, ...]) -> Array:
    return np.asarray(x - extreme(np.maximum, x, axes, x.ndim > 1)) if x.size else x.copy()


@kernel("numpy", FLOATS)
def softmax(x: Array, axis: int) -> Array:
    axes = reduced_axes(axis, x.ndim)
    result = _below_peak(x, axes)
    np.exp(result, result)
    result /= total(result, axes, x.ndim > 1)
    return result


@kernel("numpy", FLOATS)
def log_softmax(x: Array, axis: int) -> Array:
    axes = reduced_axes(axis, x.ndim)
    result = _below_peak(x, axes)
    result -= np.log(total(np.exp(result), axes, x.ndim > 1))
    return result
