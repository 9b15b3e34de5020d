"""The convolution kernels: the windows, unrolled into columns, times the filters."""

import math

import numpy as np

from ndbridge.kernels.numpy.blocks import Block
from ndbridge.kernels.numpy.layers.dense import are_alike
from ndbridge.kernels.numpy.layers.windows import Windows
from ndbridge.memory.dtypes import FLOATS, Array
from ndbridge.memory.layout import Shape, checked_shape
from ndbridge.ops.registry import kernel


def _windows(x: Shape, weight: Shape, stride: Shape, padding: Shape, dilation: Shape) -> Windows:
    return Windows(x, weight[2:], stride, tuple((n, n) for n in padding), dilation)


def _by_group(part: Array, groups: int, rank: int) -> Array:
    """Returns (batch, groups, rows, columns), with the last `rank` axes as the columns."""
    columns = math.prod(part.shape[-rank:])
    return np.ascontiguousarray(part).reshape(len(part), groups, -1, columns)


def _unrolled(x: Array, windows: Windows, tile: Block, groups: int) -> Array:
    return _by_group(windows.view(windows.patch(x, tile, 0)), groups, x.ndim - 2)


@kernel("numpy", FLOATS)
def _convolve(
    x: Array,
    weight: Array,
    bias: Array | None,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    groups: int,
) -> Array:
    windows = _windows(x.shape, weight.shape, stride, padding, dilation)
    filters = weight.reshape(groups, len(weight) // groups, -1)
    result = np.empty(checked_shape((len(x), len(weight), *windows.counts), x.dtype), x.dtype)
    distinct = filters[:, :1] if are_alike(weight) else filters
    for tile in windows.tiles(all_channels=True):
        part, sums = result[tile], distinct @ _unrolled(x, windows, tile, groups)
        sums = sums if distinct is filters else sums.repeat(filters.shape[1], 2)
        if bias is not None:
            sums += bias.reshape(groups, -1, 1)
        part[...] = sums.reshape(part.shape)
    return result


@kernel("numpy", FLOATS)
def _convolve_input_gradient(
    g: Array,
    weight: Array,
    shape: Shape,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    groups: int,
) -> Array:
    windows = _windows(shape, weight.shape, stride, padding, dilation)
    filters = weight.reshape(groups, len(weight) // groups, -1)
    total = np.zeros(shape, g.dtype)
    for tile in windows.tiles(all_channels=True):
        part = g[tile]
        terms = filters.mT @ _by_group(part, groups, g.ndim - 2)
        unrolled = (len(part), shape[1], *weight.shape[2:], *part.shape[2:])
        windows.add_back(total, tile, terms.reshape(unrolled))
    return total


@kernel("numpy", FLOATS)
def _convolve_weight_gradient(
    g: Array, x: Array, shape: Shape, stride: Shape, padding: Shape, dilation: Shape, groups: int
) -> Array:
    windows = _windows(x.shape, shape, stride, padding, dilation)
    total = np.zeros((groups, shape[0] // groups, math.prod(shape[1:])))
    for tile in windows.tiles(all_channels=True):
        # With the batch among the columns, there is one product for each group.
        slopes, columns = (
            part.transpose(1, 2, 0, 3).reshape(groups, part.shape[2], -1)
            for part in (
                _by_group(g[tile], groups, g.ndim - 2),
                _unrolled(x, windows, tile, groups),
            )
        )
        total += slopes @ columns.mT
    return total.astype(g.dtype).reshape(shape)
