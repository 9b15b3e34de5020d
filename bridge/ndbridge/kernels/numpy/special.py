"""The special functions that NumPy lacks."""

import functools
import math
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np

from ndbridge.memory.dtypes import FLOAT32, FLOATS, Array
from ndbridge.ops.registry import kernel

_ERF_SATURATES = 4.2
_NORMAL = statistics.NormalDist()


def _map(function: Callable[[float], float], x: Array) -> Array:
    return np.fromiter(map(function, x.ravel().tolist()), x.dtype, x.size).reshape(x.shape)


@functools.cache
def _erf_polynomial() -> Array:
    """Fits p so that erf(x) = tanh(x * p(x * x)), to within float32's rounding."""
    x = np.linspace(1e-3, _ERF_SATURATES, 400)
    exact = _map(math.erf, x)
    sensitivity = np.maximum(x * (1 - exact**2) / exact, 1e-5)
    return np.polyfit(x * x, np.arctanh(exact) / x, 7, w=sensitivity).astype(FLOAT32)


@kernel("numpy", FLOATS)
def erf(x: Array) -> Any:
    if x.dtype != FLOAT32:
        return _map(math.erf, x)
    x = np.clip(x, -_ERF_SATURATES, _ERF_SATURATES)
    squares = x * x
    highest, *middle, lowest = _erf_polynomial()
    total = squares * highest
    for coefficient in middle:
        total += coefficient
        total *= squares
    total += lowest
    total *= x
    return np.tanh(total)


def _erfinv(y: float) -> float:
    if not abs(y) < 1:
        return y * math.inf if abs(y) == 1 else math.nan
    x = math.copysign(_NORMAL.inv_cdf((1 - abs(y)) / 2) / math.sqrt(2), y)
    # Near zero `1 - y` has lost digits, which one Newton step restores.
    return x - (math.erf(x) - y) * math.sqrt(math.pi) / 2 * math.exp(x * x) if abs(y) < 0.5 else x


@kernel("numpy", FLOATS)
def erfinv(x: Array) -> Array:
    return _map(_erfinv, x)


def _gammaln(x: float) -> float:
    try:
        return math.lgamma(x)
    except (ValueError, OverflowError):
        return math.inf


@kernel("numpy", FLOATS)
def gammaln(x: Array) -> Array:
    return _map(_gammaln, x)
