"""Kernels that combine the elements of each window."""

import math

import numpy as np

from ndbridge.kernels.numpy.summation import total
from ndbridge.memory.dtypes import FLOATS, Array
from ndbridge.memory.layout import Shape
from ndbridge.ops.registry import kernel

FEW_TAPS = 32
"""Up to this many places in a window, a pass over the array for each is the fastest way."""


def windows(x: Array, window: Shape, stride: Shape, dilation: Shape | None = None) -> Array:
    """Returns a view of (batch, channel, ...) as (batch, channel, *place in window, *window's).

    It is as writable as `x`. Its elements overlap where the windows do, but not those at one place.
    """
    gaps, strides = dilation or (1,) * len(window), x.strides[2:]
    counts = [
        (size - (reach - 1) * gap - 1) // step + 1
        for size, reach, step, gap in zip(x.shape[2:], window, stride, gaps, strict=True)
    ]
    steps = [n * size for n, size in zip((*gaps, *stride), strides * 2, strict=True)]
    shape = (*x.shape[:2], *window, *counts)
    return np.lib.stride_tricks.as_strided(x, shape, (*x.strides[:2], *steps))


def _along(axis: int, size: int, rank: int) -> Shape:
    """Returns a window or stride that has `size` along one spatial axis, and 1 along the rest."""
    return tuple(size if other == axis else 1 for other in range(rank))


def _fold(combine: np.ufunc, x: Array, window: Shape, stride: Shape) -> Array:
    """Combines the elements of each window, along one axis after another."""
    rank = len(window)
    for axis, (size, step) in enumerate(zip(window, stride, strict=True)):
        view = windows(x, _along(axis, size, rank), _along(axis, step, rank))
        taps = view.reshape(*x.shape[:2], size, *view.shape[2 + rank :])
        if size > FEW_TAPS or size == 1:
            x = total(taps, (2,)) if combine is np.add else combine.reduce(taps, 2)
            continue
        x = combine(taps[:, :, 0], taps[:, :, 1])
        for at in range(2, size):
            combine(x, taps[:, :, at], out=x)
    return x


@kernel("numpy", FLOATS)
def _window_max(x: Array, window: Shape, stride: Shape) -> Array:
    return _fold(np.maximum, x, window, stride)


@kernel("numpy", FLOATS)
def _window_mean(x: Array, window: Shape, stride: Shape) -> Array:
    sums = _fold(np.add, x, window, stride)
    sums /= math.prod(window)
    return sums
