"""The convolution kernel: the windows, unrolled into columns, times the filters."""

import math
from collections.abc import Iterator

import numpy as np

from ndbridge.kernels.numpy.layers.dense import are_alike
from ndbridge.kernels.numpy.layers.pooling import windows
from ndbridge.memory.dtypes import FLOATS, Array
from ndbridge.memory.layout import Shape
from ndbridge.ops.registry import kernel

_CACHED = 1 << 18
"""About how many elements are unrolled at a time, so that they stay in the cache."""


def padded(x: Array, padding: Shape) -> Array:
    """Returns `x`, or a copy of it with zeros on both sides of the spatial axes."""
    if not any(padding):
        return x
    sizes = [size + 2 * count for size, count in zip(x.shape[2:], padding, strict=True)]
    result = np.zeros((*x.shape[:2], *sizes), x.dtype)
    unpadded(result, padding)[...] = x
    return result


def unpadded(x: Array, padding: Shape) -> Array:
    """Returns the view of `x` that leaves out the padding."""
    return x[(..., *[slice(count, -count or None) for count in padding])]


def batches(count: int, unrolled_size: int) -> Iterator[slice]:
    """Cuts `count` samples, each of `unrolled_size` elements, into runs that fit the cache."""
    step = max(1, _CACHED // max(1, unrolled_size))
    return (slice(start, start + step) for start in range(0, count, step))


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
    view = windows(padded(x, padding), weight.shape[2:], stride, dilation)
    sizes = view.shape[weight.ndim :]
    filters = weight.reshape(groups, len(weight) // groups, -1)
    result = np.empty((len(x), *filters.shape[:2], math.prod(sizes)), x.dtype)
    is_constant = are_alike(weight)
    for batch in batches(len(view), math.prod(view.shape[1:])):
        part = result[batch]
        columns = np.ascontiguousarray(view[batch]).reshape(len(part), groups, -1, part.shape[3])
        if is_constant:
            part[...] = filters[:, :1] @ columns
        else:
            np.matmul(filters, columns, out=part)
        if bias is not None:
            part += bias.reshape(groups, -1, 1)
    return result.reshape(len(x), len(weight), *sizes)
