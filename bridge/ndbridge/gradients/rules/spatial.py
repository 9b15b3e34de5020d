"""The rules of convolution and pooling."""

import itertools
import math

import numpy as np

from ndbridge.gradients.rules.declare import masked, rule, rule_of
from ndbridge.gradients.rules.movement import send_back
from ndbridge.kernels.numpy.layers.convolution import batches, padded, unpadded
from ndbridge.kernels.numpy.layers.norms import channel_sums
from ndbridge.kernels.numpy.layers.pooling import FEW_TAPS, windows
from ndbridge.memory.dtypes import Array
from ndbridge.memory.layout import Shape


def _places(window: Shape) -> list[tuple[slice | int, ...]]:
    """Returns, for each place in a window, its index into an array of windows."""
    return [(slice(None), slice(None), *at) for at in itertools.product(*map(range, window))]


def _by_group(g: Array, groups: int) -> Array:
    shape = (len(g), groups, g.shape[1] // groups, math.prod(g.shape[2:]))
    return np.ascontiguousarray(g).reshape(shape)


def _convolved(
    g: Array,
    weight: Array,
    shapes: list[Shape],
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    groups: int,
) -> Array:
    sizes = [size + 2 * count for size, count in zip(shapes[0][2:], padding, strict=True)]
    is_dense = groups == 1 and set(stride) == {1} and math.prod(sizes) <= 3 * math.prod(g.shape[2:])
    if is_dense and np.isfinite(weight.sum()):  # The zeros that it adds would spread a NaN.
        return unpadded(_shifted_sums(g, weight, sizes, dilation), padding)
    total = np.zeros((*shapes[0][:2], *sizes), g.dtype)
    view, slopes = windows(total, weight.shape[2:], stride, dilation), _by_group(g, groups)
    filters, places = weight.reshape(groups, len(weight) // groups, -1), _places(weight.shape[2:])
    for batch in batches(len(view), math.prod(view.shape[1:])):
        part = view[batch]
        columns = (filters.mT @ slopes[batch]).reshape(part.shape)
        for place in places:
            tap = part[place]
            tap += columns[place]
    return unpadded(total, padding)


def _shifted_sums(g: Array, weight: Array, sizes: list[int], dilation: Shape) -> Array:
    """Returns the gradient of the padded input, for a stride of 1.

    With `g` padded to the input's size, each place in the window is one shift of the flattened
    array. NumPy adds such long runs several times faster than the short rows of an image.
    """
    channels, window = weight.shape[1], weight.shape[2:]
    places = np.indices(window).reshape(len(window), -1) * np.array(dilation)[:, None]
    shifts = np.ravel_multi_index(tuple(places), sizes)[1:].tolist()
    filters = weight.reshape(len(weight), channels, -1).T.reshape(-1, len(weight))
    total = np.empty((len(g), channels, *sizes), g.dtype)
    for batch in batches(len(g), len(filters) * math.prod(sizes)):
        part = g[batch].swapaxes(0, 1)
        spread = np.zeros((*part.shape[:2], *sizes), g.dtype)
        spread[tuple(map(slice, part.shape))] = part
        sums, *rest = (filters @ spread.reshape(len(weight), -1)).reshape(len(shifts) + 1, -1)
        for shift, terms in zip(shifts, rest, strict=True):
            sums[shift:] += terms[:-shift]
        total[batch] = sums.reshape(channels, -1, *sizes).swapaxes(0, 1)
    return total


def _filters(
    g: Array,
    x: Array,
    shapes: list[Shape],
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    groups: int,
) -> Array:
    view = windows(padded(x, padding), shapes[1][2:], stride, dilation)
    slopes = _by_group(g, groups)
    total = np.zeros((*slopes.shape[1:3], math.prod(shapes[1][1:])), g.dtype)
    for batch in batches(len(view), math.prod(view.shape[1:])):
        part = slopes[batch]
        columns = np.ascontiguousarray(view[batch]).reshape(len(part), groups, -1, part.shape[3])
        total += (part @ columns.mT).sum(0)
    return total.reshape(shapes[1])


rule("_convolve", _convolved, _filters, lambda g: channel_sums(_by_group(g, 1)[:, 0]))


@rule_of("_window_max")
def _window_max(g: Array, x: Array, kernel: Shape, stride: Shape, result: Array) -> Array:
    """The first of the elements that tie gets the whole gradient."""
    view = windows(x, kernel, stride)
    if math.prod(kernel) > FEW_TAPS:
        shape = (*g.shape[:2], math.prod(kernel), *g.shape[2:])
        best = view.reshape(shape).argmax(2, keepdims=True)

        def choose(positions: Array) -> Array:
            return np.take_along_axis(windows(positions, kernel, stride).reshape(shape), best, 2)

        return send_back(g, [x.shape], choose)[0]
    total = np.zeros(x.shape, g.dtype)
    totals, is_open = windows(total, kernel, stride), np.ones(g.shape, bool)
    overlaps = any(size > step for size, step in zip(kernel, stride, strict=True))
    has_nan = np.isnan(result.max(initial=0))
    for place in _places(kernel):
        tap = view[place].copy()
        wins = (tap == result) | np.isnan(tap) if has_nan else tap == result
        wins &= is_open
        is_open ^= wins
        share = masked(g, wins)
        totals[place] = totals[place] + share if overlaps else share
    return total


@rule_of("_window_mean")
def _window_mean(g: Array, shapes: list[Shape], kernel: Shape, stride: Shape) -> Array:
    """Spreads the gradient along one axis after another."""
    g = g / math.prod(kernel)
    for axis, (size, step) in enumerate(zip(kernel, stride, strict=True)):
        shape = list(g.shape)
        shape[2 + axis] = shapes[0][2 + axis]
        total = np.zeros(shape, g.dtype)
        lines, parts = total.swapaxes(0, 2 + axis), g.swapaxes(0, 2 + axis)
        if size <= len(parts):
            for at in range(size):
                lines[at : at + len(parts) * step : step] += parts
        else:
            for at, part in enumerate(parts):
                lines[at * step : at * step + size] += part
        g = total
    return g
