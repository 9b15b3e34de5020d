"""Convolution and pooling, and their gradients."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ndbridge.kernels.native.library import compiled
from ndbridge.memory.dtypes import FLOAT32, Array
from ndbridge.memory.layout import Ends, Shape, checked_shape
from ndbridge.ops.registry import kernel


def _filled(shape: Shape, function: Callable[..., Any], *args: Any) -> Any:
    """Returns a new array that `function` has filled, or NotImplemented if that declines."""
    result = np.empty(checked_shape(shape, FLOAT32), FLOAT32)
    return result if function(*args, result) is None else NotImplemented


@kernel("native", {FLOAT32})
def _convolve(
    x: Array,
    weight: Array,
    bias: Array | None,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    groups: int,
) -> Any:
    axes = zip(x.shape[2:], weight.shape[2:], stride, padding, dilation, strict=True)
    counts = [
        (size + 2 * n - (taps - 1) * gap - 1) // step + 1 for size, taps, step, n, gap in axes
    ]
    shape = (len(x), len(weight), *counts)
    return _filled(shape, compiled.convolve, x, weight, bias, stride, padding, dilation)


@kernel("native", {FLOAT32})
def _convolve_input_gradient(
    g: Array,
    weight: Array,
    shape: Shape,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    groups: int,
) -> Any:
    return _filled(shape, compiled.convolve_input_gradient, g, weight, stride, padding, dilation)


@kernel("native", {FLOAT32})
def _convolve_weight_gradient(
    g: Array, x: Array, shape: Shape, stride: Shape, padding: Shape, dilation: Shape, groups: int
) -> Any:
    return _filled(shape, compiled.convolve_weight_gradient, g, x, stride, padding, dilation)


def _pool(x: Array, window: Shape, stride: Shape, ends: Ends, is_maximum: bool) -> Any:
    axes = zip(x.shape[2:], window, stride, ends, strict=True)
    counts = [(size + sum(margins) - taps) // step + 1 for size, taps, step, margins in axes]
    shape, before = (*x.shape[:2], *counts), [margins[0] for margins in ends]
    return _filled(shape, compiled.pool, x, window, stride, before, is_maximum)


def _pool_gradient(
    g: Array, x: Array | None, shape: Shape, window: Shape, stride: Shape, ends: Ends
) -> Any:
    before = [margins[0] for margins in ends]
    return _filled(shape, compiled.pool_gradient, g, x, window, stride, before)


@kernel("native", {FLOAT32})
def _window_max(x: Array, window: Shape, stride: Shape, ends: Ends) -> Any:
    return _pool(x, window, stride, ends, True)


@kernel("native", {FLOAT32})
def _window_mean(x: Array, window: Shape, stride: Shape, ends: Ends) -> Any:
    return _pool(x, window, stride, ends, False)


@kernel("native", {FLOAT32})
def _window_max_gradient(
    g: Array, x: Array, result: Array, window: Shape, stride: Shape, ends: Ends
) -> Any:
    return _pool_gradient(g, x, x.shape, window, stride, ends)


@kernel("native", {FLOAT32})
def _window_mean_gradient(g: Array, shape: Shape, window: Shape, stride: Shape, ends: Ends) -> Any:
    return _pool_gradient(g, None, shape, window, stride, ends)
