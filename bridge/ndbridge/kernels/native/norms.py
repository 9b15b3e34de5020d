"""Batch norm and layer norm."""

import math
from typing import Any

import numpy as np

from ndbridge.kernels.native.library import compiled
from ndbridge.kernels.numpy.layers.norms import by_channel
from ndbridge.memory.dtypes import FLOAT32, Array
from ndbridge.ops.registry import kernel


def _by_row(x: Array, axis: int) -> Array:
    return x.reshape(-1, math.prod(x.shape[axis:]))


@kernel("native", {FLOAT32})
def _normalize_channels(
    x: Array, gamma: Array | None, beta: Array | None, axis: int, eps: float
) -> Any:
    if not x.size:
        return NotImplemented
    results = [np.empty(x.shape, FLOAT32), np.empty((2, x.shape[axis]))]
    compiled.normalize_channels(by_channel(x, axis), gamma, beta, eps, *results)
    return results


@kernel("native", {FLOAT32})
def _normalize_channels_gradient(
    g: Array, x: Array, gamma: Array | None, moments: Array, axis: int, eps: float
) -> Any:
    if not x.size:
        return NotImplemented
    results = [np.empty(shape, FLOAT32) for shape in (x.shape, moments.shape[1], moments.shape[1])]
    compiled.normalize_channels_back(g, by_channel(x, axis), gamma, moments, eps, *results)
    return results


@kernel("native", {FLOAT32})
def _normalize_rows(
    x: Array, gamma: Array | None, beta: Array | None, axis: int, eps: float
) -> Any:
    if not x.size:
        return NotImplemented
    rows = _by_row(x, axis)
    results = [np.empty(x.shape, FLOAT32), np.empty((2, len(rows)))]
    compiled.normalize_rows(rows, gamma, beta, eps, *results)
    return results


@kernel("native", {FLOAT32})
def _normalize_rows_gradient(
    g: Array, x: Array, gamma: Array | None, moments: Array, axis: int, eps: float
) -> Any:
    if x.size <= moments.shape[1]:  # In rows of one element, all must cancel to the last bit.
        return NotImplemented
    results = [np.empty(shape, FLOAT32) for shape in (x.shape, x.shape[axis:], x.shape[axis:])]
    compiled.normalize_rows_back(g, _by_row(x, axis), gamma, moments, eps, *results)
    return results


@kernel("native", {FLOAT32})
def _scale_channels(
    x: Array, centre: Array | None, scale: Array, shift: Array | None, axis: int
) -> Any:
    if not x.size:
        return NotImplemented
    result = np.empty(x.shape, FLOAT32)
    compiled.scale_channels(by_channel(x, axis), centre, scale, shift, result)
    return result


@kernel("native", {FLOAT32})
def _channel_dots(g: Array, x: Array, centre: Array | None, axis: int) -> Any:
    if not x.size:
        return NotImplemented
    result = np.empty(x.shape[axis], FLOAT32)
    compiled.channel_dots(g, by_channel(x, axis), centre, result)
    return result
