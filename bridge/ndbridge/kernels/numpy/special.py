"""The special functions that NumPy lacks."""

import functools
import math
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np

from ndbridge.kernels.numpy.blocks import map_blocks
from ndbridge.memory.dtypes import FLOAT32, FLOATS, Array, widen
from ndbridge.ops.registry import kernel

# A least-squares fit of p, highest power first, in erf(x) = tanh(x * p(x * x)) up to the point
# where erf is 1 in float32.
_ERF_FIT = (
    -2.6800333e-9,
    2.1811181e-7,
    -6.409147e-6,
    9.078782e-5,
    -6.2588445e-4,
    -1.8686059e-4,
    0.10276773,
    1.1283793,
)
_ERF_FIT_END = 4.2
# Stirling's series has the coefficients B(2n) / (2n * (2n - 1)), with the Bernoulli numbers B.
_STIRLING = (1 / 156, -691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_STIRLING_START = 8


def _polynomial(coefficients: tuple[float, ...], x: Array) -> Array:
    result = x * coefficients[0]
    for coefficient in coefficients[1:-1]:
        result += coefficient
        result *= x
    result += coefficients[-1]
    return result


class _Interpolant:
    """A smooth function on 0 to 6.25, as a table of polynomials that match it to float64."""

    _PIECES_PER_UNIT, _PIECES, _NODES = 64, 400, 7

    def __init__(self, function: Callable[[float], float]) -> None:
        self._function = function

    @functools.cached_property
    def _coefficients(self) -> Array:
        """Interpolates each piece at its Chebyshev nodes, by Lagrange's formula."""
        nodes = np.cos((np.arange(self._NODES) + 0.5) * np.pi / self._NODES) / 2
        others = [np.delete(nodes, at) for at in range(self._NODES)]
        basis = [np.poly(rest) / np.prod(x - rest) for x, rest in zip(nodes, others, strict=True)]
        points = (np.arange(self._PIECES) + 0.5 + nodes[:, None]) / self._PIECES_PER_UNIT
        values = np.vectorize(self._function)(points)
        # The formula cancels large terms, and so is given only the small differences.
        coefficients: Array = np.einsum("np,ni->pi", basis, values - values[0])
        coefficients[-1] += values[0]
        return coefficients

    def __call__(self, x: Array) -> Array:
        position = x * self._PIECES_PER_UNIT
        piece = position.astype(np.intp)
        rows = tuple(row.take(piece, mode="clip") for row in self._coefficients)
        return _polynomial(rows, position - piece - 0.5)


_erf_over_x = _Interpolant(lambda x: math.erf(x) / x)


def _erf_double(x: Array) -> Array:
    x = x.clip(-6, 6)
    return np.where(np.abs(x) == 6, np.sign(x), np.clip(x * _erf_over_x(np.abs(x)), -1, 1))


def _erf_single(x: Array) -> Array:
    x = x.clip(-_ERF_FIT_END, _ERF_FIT_END)
    result = _polynomial(_ERF_FIT, x * x)
    result *= x
    np.tanh(result, result)
    return result


@kernel("numpy", FLOATS)
def erf(x: Array) -> Array:
    return map_blocks(_erf_single if x.dtype == FLOAT32 else _erf_double, x)


@_Interpolant
def _erfinv_over_y(depth: float) -> float:
    """Takes sqrt(-log(1 - y * y)), in which the function is nearly straight."""
    y = math.sqrt(-math.expm1(-depth * depth))
    tail = math.exp(-depth * depth) / (1 + y)
    x = -statistics.NormalDist().inv_cdf(tail / 2) / math.sqrt(2)
    if y < 0.5:  # The tail, 1 - y, has lost digits of y. One Newton step restores them.
        x -= (math.erf(x) - y) * math.sqrt(math.pi) / 2 * math.exp(x * x)
    return x / y


def _erfinv(y: Array) -> Array:
    y = widen(y)
    depth = np.sqrt(-np.log((1 - y) * (1 + y)))
    result: Array = y * np.where(depth == np.inf, depth, _erfinv_over_y(depth))
    return result


@kernel("numpy", FLOATS)
def erfinv(x: Array) -> Array:
    return map_blocks(_erfinv, x)


def _gammaln(x: Array) -> Array:
    size = np.abs(widen(x))
    # Stirling's series needs a large argument, which gamma(x + 1) = x * gamma(x) provides.
    is_small = size < _STIRLING_START
    rising = functools.reduce(np.multiply, (size + step for step in range(1, _STIRLING_START)))
    z = size + is_small * _STIRLING_START
    result: Array = (z - 0.5) * (np.log(z) - 1) + (math.log(2 * math.pi) - 1) / 2
    result += _polynomial(_STIRLING, 1 / (z * z)) / z
    result -= np.where(is_small, np.log(size) + np.log(rising), 0)
    result[(size == 1) | (size == 2)] = 0
    negative = x < 0
    if negative.any():  # Euler's reflection formula.
        size = size[negative]
        sine = np.abs(np.sin(np.pi * (size - np.rint(size))))
        result[negative] = math.log(math.pi) - np.log(size) - np.log(sine) - result[negative]
    result[np.isinf(x) | (negative & (x == np.rint(x)))] = np.inf
    return result


@kernel("numpy", FLOATS)
def gammaln(x: Array) -> Array:
    return map_blocks(_gammaln, x)


@kernel("numpy", FLOATS)
def _digamma(x: Array) -> Any:
    # The Bernoulli numbers B(2k) / 2k, from k = 7 down to 1.
    terms = (1 / 12, -691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12)
    wide = x.astype(np.float64)
    # Reflect to the positive side, and step up to where the series is exact.
    z = np.where(wide < 0, 1 - wide, wide)
    steps = sum(1 / (z + step) for step in range(10))
    z = z + 10
    series = np.polyval(terms, 1 / (z * z)) / (z * z)
    positive = np.log(z) - 0.5 / z - series - steps
    fraction = wide - np.round(wide)
    reflection = np.where(fraction == 0, np.nan, np.pi / np.tan(np.pi * fraction))
    return np.where(wide < 0, positive - reflection, positive).astype(x.dtype)
