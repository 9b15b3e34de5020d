"""The kernel of batch norm and layer norm, on arrays of (before, channel, after)."""

import numpy as np

from ndbridge.kernels.numpy.summation import total
from ndbridge.memory.dtypes import FLOAT64, FLOATS, Array
from ndbridge.ops.registry import kernel

_DOT_LENGTHS = range(16, 4097)
"""The lengths at which a dot product of BLAS is both fast and accurate."""


def channel_sums(x: Array, factor: Array | None = None) -> Array:
    """Returns the float64 sum, for each channel, of `x` or of its product with `factor`."""
    if x.shape[2] in _DOT_LENGTHS and x.strides[2] == x.itemsize:
        dots = np.vecdot(x, np.ones(x.shape[2], x.dtype) if factor is None else factor)
        return np.asarray(dots.sum(0, FLOAT64))
    return np.asarray(total(x if factor is None else x * factor, (0, 2)), FLOAT64)


def column(values: Array, like: Array) -> Array:
    """Returns one value for each channel, in a form that broadcasts over `like`."""
    return values.astype(like.dtype, copy=False)[:, None]


@kernel("numpy", FLOATS)
def _normalize(x: Array, gamma: Array | None, beta: Array | None, eps: float) -> list[Array]:
    count = x.shape[0] * x.shape[2]
    mean = column(channel_sums(x) / count, x)[:, 0].astype(FLOAT64)
    result = np.subtract(x, column(mean, x), order="C")
    variance = channel_sums(result, result) / count
    if x.dtype != FLOAT64 and np.isinf(variance + mean).any():  # The sums overflowed.
        wide, mean, variance = _normalize(x.astype(FLOAT64), gamma, beta, eps)
        return [wide.astype(x.dtype), mean, variance]
    if (mean * mean > 100 * (variance + eps)).any():
        # So far from zero, the rounding of the mean is not small beside the spread.
        error = channel_sums(result) / count
        result -= column(error, x)
        mean, variance = mean + error, channel_sums(result, result) / count
    result *= column((1 if gamma is None else gamma) / np.sqrt(variance + eps), x)
    if beta is not None:
        result += column(beta, x)
    return [result, mean, variance]
