"""Kernels for norms, convolution and pooling."""

import itertools
import math

import numpy as np

from ndbridge.kernels.paddle import loader
from ndbridge.memory.dtypes import FLOATS, Array
from ndbridge.memory.layout import Shape
from ndbridge.ops.registry import kernel

# Of the heavy ops, only the layer norm measures clearly faster on Paddle. From this size on the
# gain makes up for crossing over: see docs/performance.md.
_WORTH_PADDLE = 1 << 17


@kernel("numpy", FLOATS)
def _standardize(x: Array, eps: float) -> Array:
    if x.size >= _WORTH_PADDLE and loader.is_installed():
        loader.import_paddle("A large norm needs")
        from ndbridge.kernels.paddle import layers, tensors

        return tensors.to_array(layers.standardize(tensors.to_tensor(x), eps))
    width = x.dtype.type(x.shape[1])
    centred: Array = x - x.sum(1, keepdims=True) / width
    centred /= np.sqrt(np.vecdot(centred, centred)[:, None] / width + eps)
    return centred


def _taps(x: Array, window: Shape, stride: Shape, dilation: Shape) -> list[Array]:
    """Returns, for each position in the window, the view of what it meets as the window slides."""
    reach = [(size - 1) * gap for size, gap in zip(window, dilation, strict=True)]
    axes = [
        [slice(at, size - span + at, step) for at in range(0, span + 1, gap)]
        for size, span, step, gap in zip(x.shape[2:], reach, stride, dilation, strict=True)
    ]
    return [x[(slice(None), slice(None), *slices)] for slices in itertools.product(*axes)]


@kernel("numpy", FLOATS)
def _convolve(
    x: Array, weight: Array, stride: Shape, padding: Shape, dilation: Shape, groups: int
) -> Array:
    if any(padding):
        x = np.pad(x, [(0, 0), (0, 0), *((count, count) for count in padding)])
    taps = _taps(x, weight.shape[2:], stride, dilation)
    sizes = taps[0].shape[2:]
    rows = weight.reshape(groups, len(weight) // groups, -1)
    result = np.empty((len(x), *rows.shape[:2], math.prod(sizes)), x.dtype)
    # The unrolled windows of a few samples at a time stay in the cache.
    step = max(1, (1 << 18) // (len(taps) * x.shape[1] * math.prod(sizes)))
    for start in range(0, len(x), step):
        columns = np.stack([tap[start : start + step] for tap in taps], 2)
        columns = columns.reshape(len(columns), groups, rows.shape[2], -1)
        np.matmul(rows, columns, out=result[start : start + step])
    return result.reshape(len(x), len(weight), *sizes)


def _fold(combine: np.ufunc, x: Array, window: Shape, stride: Shape) -> Array:
    """Combines the elements of each window, along one axis after another."""
    for axis, (size, step) in enumerate(zip(window, stride, strict=True), 2):
        views = np.lib.stride_tricks.sliding_window_view(x, size, axis)
        views = views[(slice(None),) * axis + (slice(None, None, step),)]
        x = combine(views[..., 0], views[..., 1]) if size > 1 else views[..., 0].copy()
        for at in range(2, size):
            combine(x, views[..., at], out=x)
    return x


@kernel("numpy", FLOATS)
def _window_max(x: Array, window: Shape, stride: Shape) -> Array:
    return _fold(np.maximum, x, window, stride)


@kernel("numpy", FLOATS)
def _window_mean(x: Array, window: Shape, stride: Shape) -> Array:
    sums = _fold(np.add, x, window, stride)
    sums /= math.prod(window)
    return sums
