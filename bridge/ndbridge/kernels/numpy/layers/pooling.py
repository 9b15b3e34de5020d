"""Kernels that combine the elements of each window."""

import math

import numpy as np

from ndbridge.kernels.numpy.layers.windows import Windows
from ndbridge.kernels.numpy.summation import total
from ndbridge.memory.dtypes import FLOATS, Array
from ndbridge.memory.layout import Ends, Shape
from ndbridge.ops.registry import kernel

_FEW_TAPS = 32
"""Up to this many places in a window, a pass over the array for each is the fastest way."""


def _windows(shape: Shape, window: Shape, stride: Shape, ends: Ends) -> Windows:
    return Windows(shape, window, stride, ends, (1,) * len(window))


def _fold(combine: np.ufunc, fill: float, x: Array, windows: Windows) -> Array:
    result = np.empty((*x.shape[:2], *windows.counts), x.dtype)
    axes = tuple(range(2, x.ndim))
    for tile in windows.tiles(all_channels=False):
        part, view = result[tile], windows.view(windows.patch(x, tile, fill))
        if math.prod(windows.window) > _FEW_TAPS:
            part[...] = total(view, axes) if combine is np.add else combine.reduce(view, axes)
            continue
        part[...] = fill
        for place in np.ndindex(windows.window):
            combine(part, view[(slice(None), slice(None), *place)], out=part)
    return result


@kernel("numpy", FLOATS)
def _window_max(x: Array, window: Shape, stride: Shape, ends: Ends) -> Array:
    return _fold(np.maximum, -math.inf, x, _windows(x.shape, window, stride, ends))


@kernel("numpy", FLOATS)
def _window_max_gradient(
    g: Array, x: Array, result: Array, window: Shape, stride: Shape, ends: Ends
) -> Array:
    windows, sums = _windows(x.shape, window, stride, ends), np.zeros(x.shape, g.dtype)
    for tile in windows.tiles(all_channels=False):
        part, view = g[tile], windows.view(windows.patch(x, tile, -math.inf))
        best = view.reshape(*part.shape[:2], -1, *part.shape[2:]).argmax(2)
        batch, channel, *starts = np.ogrid[tile]
        # Where all is minus infinity, the first place may be padding, and gives way to the next.
        found = [
            np.maximum(start * step - before + place, 0)
            for start, step, (before, _), place in zip(
                starts, stride, ends, np.unravel_index(best, window), strict=True
            )
        ]
        positions = np.ravel_multi_index((batch, channel, *found), x.shape)
        np.add.at(sums.reshape(-1), positions.ravel(), part.ravel())
    return sums


@kernel("numpy", FLOATS)
def _window_mean(x: Array, window: Shape, stride: Shape, ends: Ends) -> Array:
    sums = _fold(np.add, 0, x, _windows(x.shape, window, stride, ends))
    sums /= math.prod(window)
    return sums


@kernel("numpy", FLOATS)
def _window_mean_gradient(
    g: Array, shape: Shape, window: Shape, stride: Shape, ends: Ends
) -> Array:
    windows, sums = _windows(shape, window, stride, ends), np.zeros(shape, g.dtype)
    for tile in windows.tiles(all_channels=False):
        share = np.expand_dims(g[tile] / math.prod(window), tuple(range(2, g.ndim)))
        unrolled = (*share.shape[:2], *window, *share.shape[g.ndim :])
        windows.add_back(sums, tile, np.broadcast_to(share, unrolled))
    return sums
