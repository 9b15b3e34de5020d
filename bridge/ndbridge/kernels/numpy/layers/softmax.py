"""Kernels for softmax and its logarithm."""

import math
from typing import Any

import numpy as np

from ndbridge.kernels.numpy.reductions import extreme
from ndbridge.kernels.numpy.summation import total
from ndbridge.memory.dtypes import FLOATS, Array
from ndbridge.ops.axes import axes_of, axis_of
from ndbridge.ops.registry import kernel


def _below_peak(x: Array, axis: int) -> tuple[Array, tuple[int, ...]]:
    """Returns a new array of `x` less its maximum along `axis`, and that axis as a tuple."""
    axes = axes_of(axis, x.ndim)
    return np.asarray(x - extreme(np.maximum, x, axes, True)) if x.size else x.copy(), axes


@kernel("numpy", FLOATS)
def softmax(x: Array, axis: int) -> Array:
    if x.ndim and x.size == x.shape[axis_of(axis, x.ndim)]:
        # Subtracting the peak only keeps the sum in range, and one sum is quickly checked.
        result: Array = np.exp(x)
        whole = total(result.ravel(), (0,))
        if 1 <= whole < math.inf:
            result /= whole
            return result
    result, axes = _below_peak(x, axis)
    np.exp(result, result)
    result /= total(result, axes, True)
    return result


@kernel("numpy", FLOATS)
def log_softmax(x: Array, axis: int) -> Array:
    result, axes = _below_peak(x, axis)
    result -= np.log(total(np.asarray(np.exp(result)), axes, True))
    return result


@kernel("numpy", FLOATS)
def _softmax_gradient(g: Array, result: Array, axis: int) -> Any:
    weighted = g * result
    weighted -= result * total(weighted, axes_of(axis, g.ndim), True)
    return weighted


@kernel("numpy", FLOATS)
def _log_softmax_gradient(g: Array, result: Array, axis: int) -> Any:
    return g - np.exp(result) * total(g, axes_of(axis, g.ndim), True)
