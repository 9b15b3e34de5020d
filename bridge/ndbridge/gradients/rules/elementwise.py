"""The rules of the elementwise ops. Where a function has a kink, they choose as PyTorch does."""

import math

from ndbridge.gradients.rules.declare import rule
from ndbridge.memory.dtypes import FLOAT64
from ndbridge.ops.table import Tensor


def _unless(g: Tensor, mask: Tensor) -> Tensor:
    """Returns zero where `mask` holds, and `g` elsewhere."""
    return g._masked(mask.logical_not())


def direction(x: Tensor) -> Tensor:
    """Returns the gradient of the magnitude of `x`, and zero at zero."""
    return (x.conj() / x.abs())._masked(x.neq(0)) if x.dtype.kind == "c" else x.sign()


def _same(g: Tensor) -> Tensor:
    return g


def _flat(g: Tensor) -> Tensor:
    return g._masked(False)


def _pow_base(g: Tensor, x: Tensor, other: Tensor) -> Tensor:
    if not other.ndim and other._get() == 2:
        return g * x * other
    return (g * other * x ** (other - 1))._masked(other.neq(0))


def _pow_exponent(g: Tensor, x: Tensor, other: Tensor, result: Tensor) -> Tensor:
    return (g * result * x.log())._masked(x.neq(0).logical_or(other.to_type(FLOAT64) < 0))


def _if_xlogy_defined(g: Tensor, x: Tensor, other: Tensor) -> Tensor:
    return _unless(g, x.eq(0).logical_and((other <= 0).logical_or(other.is_infinite())))


for _name in ("duplicate", "_cast", "_cast_ordered"):
    rule(_name, _same)
for _name in ("sign", "floor", "ceil", "round", "trunc"):
    rule(_name, _flat)

rule("add", _same, _same)
rule("sub", _same, lambda g: -g)
rule("mul", lambda g, other: g * other, lambda g, x: g * x)
rule("div", lambda g, other: g / other, lambda g, x, other: -g * (x / other / other))
rule("mod", _same, lambda g, x, other: g * ((x % other - x) / other).round())
rule("pow", _pow_base, _pow_exponent)
rule(
    "maximum",
    lambda g, x, other: g._maximum_gradient(x, other),
    lambda g, x, other: g._maximum_gradient(other, x),
)
rule(
    "minimum",
    lambda g, x, other: g._maximum_gradient(other, x),
    lambda g, x, other: g._maximum_gradient(x, other),
)
rule(
    "atan2",
    lambda g, x, other: g * other / (x * x + other * other),
    lambda g, x, other: -g * x / (x * x + other * other),
)
rule(
    "xlogy",
    lambda g, x, other: _if_xlogy_defined(g * other.log(), x, other),
    lambda g, x, other: _if_xlogy_defined(g * x / other, x, other),
)
rule(
    "clip",
    lambda g, x, low, high: g._unless_less(x, low)._unless_less(high, x),
    lambda g, x, low, high: g._masked(x < low)._unless_less(high, low),
    lambda g, x, low, high: g._masked(x.maximum(low) > high),
)
rule(
    "_select",
    lambda g, condition: g._masked(condition),
    lambda g, condition: _unless(g, condition),
)

rule("neg", lambda g: -g)
rule("abs", lambda g, x: g * direction(x))
rule("square", lambda g, x: g * 2 * x)
rule("sqrt", lambda g, result: g / (result * 2))
rule("cbrt", lambda g, result: g / (result * 3 * result))
rule("exp", lambda g, result: g * result)
rule("log", lambda g, x: g / x)
rule("log10", lambda g, x: g / (x * math.log(10)))
rule("log2", lambda g, x: g / (x * math.log(2)))
rule("gammaln", lambda g, x: g * x._digamma())
rule("erfinv", lambda g, result: g * result.square().exp() * (math.sqrt(math.pi) / 2))
rule("sin", lambda g, x: g * x.cos())
rule("cos", lambda g, x: -g * x.sin())
rule("tan", lambda g, result: g * (1 + result * result))
rule("asin", lambda g, x: g / ((1 - x) * (1 + x)).sqrt())
rule("acos", lambda g, x: -g / ((1 - x) * (1 + x)).sqrt())
rule("atan", lambda g, x: g / (1 + x * x))
rule("sinh", lambda g, x: g * x.cosh())
rule("cosh", lambda g, x: g * x.sinh())
rule("asinh", lambda g, x: g / (1 + x * x).sqrt())
rule("acosh", lambda g, x: g / ((x - 1).sqrt() * (x + 1).sqrt()))
rule("atanh", lambda g, x: g / ((1 - x) * (1 + x)))
