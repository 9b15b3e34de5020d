"""The kernels of batch norm and layer norm, which work on arrays of (before, channel, after)."""

import math

import numpy as np

from ndbridge.kernels.numpy.summation import total
from ndbridge.memory.dtypes import FLOAT64, FLOATS, INEXACT, Array
from ndbridge.ops.registry import kernel

_DOT_LENGTHS = range(16, 4097)
"""The lengths at which a dot product of BLAS is both fast and accurate."""


def by_channel(x: Array, axis: int) -> Array:
    """Returns `x` as (before, channel, after): a view, or else a copy that the caller owns."""
    return x.reshape(math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :]))


def _by_row(x: Array, axis: int) -> Array:
    return x.reshape(1, math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


def _sums(x: Array, factor: Array | None = None) -> Array:
    """Returns the float64 sum, for each channel, of `x` or of its product with `factor`."""
    if x.shape[2] in _DOT_LENGTHS and x.strides[2] == x.itemsize:
        dots = np.vecdot(x, np.ones(x.shape[2], x.dtype) if factor is None else factor)
        return np.asarray(dots.sum(0, FLOAT64))
    return np.asarray(total(x if factor is None else x * factor, (0, 2)), FLOAT64)


def _column(values: Array, like: Array) -> Array:
    """Returns one value for each channel, in a form that broadcasts over `like`."""
    return values.astype(like.dtype, copy=False)[:, None]


def _standardize(x: Array, gamma: Array | None, eps: float) -> tuple[Array, Array]:
    count = x.shape[0] * x.shape[2]
    mean = _column(_sums(x) / count, x)[:, 0].astype(FLOAT64)
    result = np.subtract(x, _column(mean, x), order="C")
    variance = _sums(result, result) / count
    if x.dtype != FLOAT64 and not np.isfinite(variance + mean).all():  # The sums may overflow.
        wide, moments = _standardize(x.astype(FLOAT64), gamma, eps)
        return wide.astype(x.dtype), moments
    if (mean * mean > 100 * (variance + eps)).any():
        # So far from zero, the rounding of the mean is not small beside the spread.
        error = _sums(result) / count
        result -= _column(error, x)
        mean, variance = mean + error, _sums(result, result) / count
    result *= _column((1 if gamma is None else gamma) / np.sqrt(variance + eps), x)
    return result, np.stack([mean, variance])


def _standardize_gradient(
    g: Array, x: Array, gamma: Array | None, moments: Array, eps: float
) -> list[Array]:
    mean, variance = moments
    count, precision = x.shape[0] * x.shape[2], 1 / np.sqrt(variance + eps)
    rounded = _column(mean, x)
    centred, error = np.subtract(x, rounded, order="C"), mean - rounded[:, 0]
    of_beta = _sums(g)
    of_gamma = (_sums(g, centred) - error * of_beta) * precision
    # Take from the gradient its mean, and its part along the standardised values.
    along = of_gamma * precision / count
    centred *= _column(-along, x)
    centred += g
    centred += _column(along * error - of_beta / count, x)
    centred *= _column(precision if gamma is None else precision * gamma, x)
    return [centred, of_gamma.astype(x.dtype), of_beta.astype(x.dtype)]


@kernel("numpy", FLOATS)
def _normalize_channels(
    x: Array, gamma: Array | None, beta: Array | None, axis: int, eps: float
) -> list[Array]:
    result, moments = _standardize(by_channel(x, axis), gamma, eps)
    if beta is not None:
        result += _column(beta, x)
    return [result.reshape(x.shape), moments]


@kernel("numpy", FLOATS)
def _normalize_channels_gradient(
    g: Array, x: Array, gamma: Array | None, moments: Array, axis: int, eps: float
) -> list[Array]:
    of_x, *rest = _standardize_gradient(
        by_channel(g, axis), by_channel(x, axis), gamma, moments, eps
    )
    return [of_x.reshape(x.shape), *rest]


@kernel("numpy", FLOATS)
def _normalize_rows(
    x: Array, gamma: Array | None, beta: Array | None, axis: int, eps: float
) -> list[Array]:
    rows, moments = _standardize(_by_row(x, axis), None, eps)
    result = rows.reshape(x.shape)
    if gamma is not None:
        result *= gamma
    if beta is not None:
        result += beta
    return [result, moments]


@kernel("numpy", FLOATS)
def _normalize_rows_gradient(
    g: Array, x: Array, gamma: Array | None, moments: Array, axis: int, eps: float
) -> list[Array]:
    rows, slopes = _by_row(x, axis), _by_row(g, axis)
    rounded = _column(moments[0], x)
    terms = rows - rounded
    terms -= _column(moments[0] - rounded[:, 0], x)
    terms *= _column(1 / np.sqrt(moments[1] + eps), x)
    terms *= slopes
    sums = [total(part, (0, 1)).reshape(x.shape[axis:]) for part in (terms, slopes)]
    slopes = slopes if gamma is None else np.multiply(slopes, gamma.reshape(-1), out=terms)
    return [_standardize_gradient(slopes, rows, None, moments, eps)[0].reshape(x.shape), *sums]


@kernel("numpy", INEXACT)
def _scale_channels(
    x: Array, centre: Array | None, scale: Array, shift: Array | None, axis: int
) -> Array:
    result = np.subtract(by_channel(x, axis), 0 if centre is None else centre[:, None], order="C")
    result *= scale[:, None]
    if shift is not None:
        result += shift[:, None]
    return np.asarray(result.reshape(x.shape))


@kernel("numpy", INEXACT)
def _channel_dots(g: Array, x: Array, centre: Array | None, axis: int) -> Array:
    terms = _scale_channels(x, centre, np.ones(x.shape[axis], x.dtype), None, axis)
    terms *= g
    return np.asarray(total(by_channel(terms, axis), (0, 2)))
