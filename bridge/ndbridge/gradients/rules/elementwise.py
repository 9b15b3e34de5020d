"""The rules of the elementwise ops. Where a function has a kink, they choose as PyTorch does."""

import math
from typing import Any

import numpy as np

from ndbridge.gradients.rules.declare import masked, rule
from ndbridge.memory.dtypes import FLOAT64, Array

_ROOT_PI = math.sqrt(math.pi)
# The Bernoulli numbers B(2k) / 2k of the digamma function's series, from k = 7 down to 1.
_DIGAMMA_SERIES = (1 / 12, -691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12)


def _same(g: Array) -> Array:
    return g


def _flat(g: Array) -> Array:
    return np.zeros_like(g)


def _if_wins(g: Array, loses: Any, ties: Any) -> Array:
    return masked(np.where(ties, g / 2, g), ~loses)


def _pow_base(g: Array, x: Array, other: Array) -> Any:
    if not other.ndim and other == 2:
        return g * x * other
    return masked(g * other * x ** (other - 1), other != 0)


def _pow_exponent(g: Array, x: Array, other: Array, result: Array) -> Array:
    return masked(g * result * np.log(x), (x != 0) | (other.real < 0))


def _is_xlogy_defined(x: Array, other: Array) -> Any:
    return (x != 0) | ~((other <= 0) | np.isinf(other))


def _abs(g: Array, x: Array) -> Any:
    return g * np.sign(x).conj()


def _digamma(x: Array) -> Any:
    wide = x.astype(FLOAT64)
    # Reflect to the positive side, and step up to where the series is exact.
    z = np.where(wide < 0, 1 - wide, wide)
    steps = sum(1 / (z + step) for step in range(10))
    z = z + 10
    series = np.polyval(_DIGAMMA_SERIES, 1 / (z * z)) / (z * z)
    positive = np.log(z) - 0.5 / z - series - steps
    fraction = wide - np.round(wide)
    reflection = np.where(fraction == 0, np.nan, np.pi / np.tan(np.pi * fraction))
    return np.where(wide < 0, positive - reflection, positive).astype(x.dtype)


for _name in ("duplicate", "_cast", "_cast_ordered"):
    rule(_name, _same)
for _name in ("sign", "floor", "ceil", "round", "trunc"):
    rule(_name, _flat)

rule("add", _same, _same)
rule("sub", _same, lambda g: -g)
rule("mul", lambda g, other: g * other, lambda g, x: g * x)
rule("div", lambda g, other: g / other, lambda g, x, other: -g * (x / other / other))
rule("mod", _same, lambda g, x, other: -g * (x // other))
rule("pow", _pow_base, _pow_exponent)
rule(
    "maximum",
    lambda g, x, other: _if_wins(g, x < other, x == other),
    lambda g, x, other: _if_wins(g, other < x, x == other),
)
rule(
    "minimum",
    lambda g, x, other: _if_wins(g, x > other, x == other),
    lambda g, x, other: _if_wins(g, other > x, x == other),
)
rule(
    "atan2",
    lambda g, x, other: g * other / (x * x + other * other),
    lambda g, x, other: -g * x / (x * x + other * other),
)
rule(
    "xlogy",
    lambda g, x, other: masked(g * np.log(other), _is_xlogy_defined(x, other)),
    lambda g, x, other: masked(g * x / other, _is_xlogy_defined(x, other)),
)
rule(
    "clip",
    lambda g, x, low, high: masked(g, ~((x < low) | (x > high))),
    lambda g, x, low, high: masked(g, (x < low) & ~(low > high)),
    lambda g, x, low, high: masked(g, np.maximum(x, low) > high),
)
rule(
    "_select",
    lambda g, condition: masked(g, condition),
    lambda g, condition: masked(g, ~condition),
)

rule("neg", lambda g: -g)
rule("abs", _abs)
rule("square", lambda g, x: 2 * g * x)
rule("sqrt", lambda g, result: g / (2 * result))
rule("cbrt", lambda g, result: g / (3 * result * result))
rule("exp", lambda g, result: g * result)
rule("log", lambda g, x: g / x)
rule("log10", lambda g, x: g / (x * math.log(10)))
rule("log2", lambda g, x: g / (x * math.log(2)))
rule("gammaln", lambda g, x: g * _digamma(x))
rule("erf", lambda g, x: g * np.exp(-x * x) * (2 / _ROOT_PI))
rule("erfinv", lambda g, result: g * np.exp(result * result) * (_ROOT_PI / 2))
rule("sin", lambda g, x: g * np.cos(x))
rule("cos", lambda g, x: -g * np.sin(x))
rule("tan", lambda g, result: g * (1 + result * result))
rule("asin", lambda g, x: g / np.sqrt((1 - x) * (1 + x)))
rule("acos", lambda g, x: -g / np.sqrt((1 - x) * (1 + x)))
rule("atan", lambda g, x: g / (1 + x * x))
rule("sinh", lambda g, x: g * np.cosh(x))
rule("cosh", lambda g, x: g * np.sinh(x))
rule("tanh", lambda g, result: g * (1 - result * result))
rule("asinh", lambda g, x: g / np.sqrt(1 + x * x))
rule("acosh", lambda g, x: g / (np.sqrt(x - 1) * np.sqrt(x + 1)))
rule("atanh", lambda g, x: g / ((1 - x) * (1 + x)))
