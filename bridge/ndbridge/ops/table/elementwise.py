"""Ops on each element, and the operators that stand for them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ndbridge.memory.dtypes import FLOATS, DType, DTypeLike, as_dtype
from ndbridge.ops.rules import (
    BOUNDED,
    COMPARE,
    DOUBLE,
    FLOAT,
    KEEP,
    LOGIC,
    OWN,
    PROMOTE,
    TEST,
    UNWRAPPED,
)
from ndbridge.ops.table.declare import Mask, Operand, Wrapper, composite, derive, primitive

if TYPE_CHECKING:
    from typing_extensions import Self


class ElementwiseOps(Wrapper):
    """Elementwise ops. Operands broadcast, and any but the first may be a scalar."""

    __slots__ = ()

    @primitive(KEEP)
    def duplicate(self) -> Self:
        """Returns a copy. That of a sparse array is sparse."""

    @composite(KEEP)
    def to_dense(self) -> Self:
        """Returns a dense copy."""
        return self

    @composite(OWN, view=True)
    def to_type(self, dtype: DTypeLike, copy: bool = False) -> Self:
        """Converts to `dtype`. Without `copy`, an array that has it already is not copied."""
        dtype = as_dtype(dtype)
        return self._cast(dtype) if copy or dtype != self.dtype else self

    @primitive(OWN)
    def _cast(self, dtype: DType) -> Self:
        """Returns a copy of another dtype."""

    @primitive(PROMOTE)
    def add(self, other: Operand) -> Self:
        """Adds."""

    @primitive(PROMOTE)
    def sub(self, other: Operand) -> Self:
        """Subtracts `other`."""

    @primitive(PROMOTE)
    def mul(self, other: Operand) -> Self:
        """Multiplies."""

    @primitive(FLOAT)
    def div(self, other: Operand) -> Self:
        """Divides by `other`."""

    @primitive(UNWRAPPED)
    def mod(self, other: Operand) -> Self:
        """Returns the remainder, which has the sign of `other`."""

    @primitive(UNWRAPPED)
    def pow(self, other: Operand) -> Self:
        """Raises to the power `other`."""

    @primitive(BOUNDED)
    def maximum(self, other: Operand) -> Self:
        """Returns the larger of each pair. NaN wins."""

    @primitive(BOUNDED)
    def minimum(self, other: Operand) -> Self:
        """Returns the smaller of each pair. NaN wins."""

    @primitive(FLOAT)
    def atan2(self, other: Operand) -> Self:
        """Returns the angle of the point (`other`, `self`)."""

    @primitive(FLOAT)
    def xlogy(self, other: Operand) -> Self:
        """Returns `self * log(other)`, and 0 where `self` is 0."""

    @primitive(COMPARE)
    def eq(self, other: Operand) -> Self:
        """Tests for equality."""

    @primitive(COMPARE)
    def neq(self, other: Operand) -> Self:
        """Tests for inequality."""

    @primitive(COMPARE)
    def gt(self, other: Operand) -> Self:
        """Tests `self > other`."""

    @primitive(COMPARE)
    def gte(self, other: Operand) -> Self:
        """Tests `self >= other`."""

    @primitive(COMPARE)
    def lt(self, other: Operand) -> Self:
        """Tests `self < other`."""

    @primitive(COMPARE)
    def lte(self, other: Operand) -> Self:
        """Tests `self <= other`."""

    @primitive(LOGIC)
    def logical_and(self, other: Operand) -> Self:
        """Tests that both are non-zero."""

    @primitive(LOGIC)
    def logical_or(self, other: Operand) -> Self:
        """Tests that either is non-zero."""

    @primitive(LOGIC)
    def logical_xor(self, other: Operand) -> Self:
        """Tests that exactly one is non-zero."""

    @primitive(LOGIC)
    def logical_not(self) -> Self:
        """Tests for zero."""

    @primitive(TEST)
    def is_nan(self) -> Self:
        """Tests for NaN."""

    @primitive(TEST)
    def is_infinite(self) -> Self:
        """Tests for either infinity."""

    @primitive(KEEP)
    def neg(self) -> Self:
        """Negates."""

    @primitive(KEEP)
    def abs(self) -> Self:
        """Returns the magnitude, which for complex64 is float32."""

    @primitive(KEEP)
    def sign(self) -> Self:
        """Returns -1, 0 or 1, and 0 for NaN."""

    @primitive(KEEP)
    def square(self) -> Self:
        """Squares."""

    @primitive(KEEP)
    def floor(self) -> Self:
        """Rounds down."""

    @primitive(KEEP)
    def ceil(self) -> Self:
        """Rounds up."""

    @primitive(KEEP)
    def round(self) -> Self:
        """Rounds to the nearest integer, and a half to the even one."""

    @primitive(KEEP)
    def trunc(self) -> Self:
        """Rounds toward zero."""

    @primitive(FLOAT)
    def sqrt(self) -> Self:
        """Returns the square root."""

    @primitive(DOUBLE)
    def cbrt(self) -> Self:
        """Returns the real cube root."""

    @primitive(FLOAT)
    def exp(self) -> Self:
        """Returns the exponential."""

    @primitive(FLOAT)
    def log(self) -> Self:
        """Returns the natural logarithm."""

    @primitive(FLOAT)
    def log10(self) -> Self:
        """Returns the logarithm to base 10."""

    @primitive(FLOAT)
    def log2(self) -> Self:
        """Returns the logarithm to base 2."""

    @primitive(FLOAT)
    def gammaln(self) -> Self:
        """Returns the logarithm of the magnitude of the gamma function."""

    @primitive(FLOAT)
    def erf(self) -> Self:
        """Returns the error function."""

    @primitive(FLOAT)
    def erfinv(self) -> Self:
        """Returns the inverse of the error function."""

    @primitive(FLOAT)
    def sin(self) -> Self:
        """Returns the sine."""

    @primitive(FLOAT)
    def cos(self) -> Self:
        """Returns the cosine."""

    @primitive(FLOAT)
    def tan(self) -> Self:
        """Returns the tangent."""

    @primitive(FLOAT)
    def asin(self) -> Self:
        """Returns the inverse sine."""

    @primitive(FLOAT)
    def acos(self) -> Self:
        """Returns the inverse cosine."""

    @primitive(FLOAT)
    def atan(self) -> Self:
        """Returns the inverse tangent."""

    @primitive(FLOAT)
    def sinh(self) -> Self:
        """Returns the hyperbolic sine."""

    @primitive(FLOAT)
    def cosh(self) -> Self:
        """Returns the hyperbolic cosine."""

    @primitive(FLOAT)
    def tanh(self) -> Self:
        """Returns the hyperbolic tangent."""

    @primitive(FLOAT)
    def asinh(self) -> Self:
        """Returns the inverse hyperbolic sine."""

    @primitive(FLOAT)
    def acosh(self) -> Self:
        """Returns the inverse hyperbolic cosine."""

    @primitive(FLOAT)
    def atanh(self) -> Self:
        """Returns the inverse hyperbolic tangent."""

    @primitive(BOUNDED)
    def clip(self, low: Operand, high: Operand) -> Self:
        """Limits each element to the range from `low` to `high`."""

    @primitive(PROMOTE)
    def _select(self, condition: Mask, other: Operand) -> Self:
        """Takes `self` where `condition` is true, and `other` elsewhere."""

    @primitive(KEEP, differentiable=False)
    def _masked(self, mask: Mask) -> Self:
        """Takes `self` where `mask` is true, and zero elsewhere, even for infinity and NaN."""

    @primitive(KEEP, differentiable=False)
    def _unless_less(self, x: Operand, other: Operand) -> Self:
        """Takes zero where `x < other`, and `self` elsewhere."""

    @primitive(KEEP, differentiable=False)
    def _maximum_gradient(self, x: Operand, other: Operand) -> Self:
        """Like `_unless_less`, and takes half of `self` where the two are equal."""

    @primitive(KEEP, differentiable=False)
    def _digamma(self) -> Self:
        """Returns the derivative of `gammaln`."""

    @composite(DOUBLE, FLOATS)
    def to_degrees(self) -> Self:
        """Converts radians to degrees."""
        return self * (180 / math.pi)

    @composite(DOUBLE, FLOATS)
    def to_radians(self) -> Self:
        """Converts degrees to radians."""
        return self * (math.pi / 180)

    addi = derive(add, in_place=True)
    subi = derive(sub, in_place=True)
    muli = derive(mul, in_place=True)
    divi = derive(div, in_place=True)
    modi = derive(mod, in_place=True)
    powi = derive(pow, in_place=True)
    negi = derive(neg, in_place=True)
    signi = derive(sign, in_place=True)
    radd = derive(add, reverse=True)
    rsub = derive(sub, reverse=True)
    rmul = derive(mul, reverse=True)
    rdiv = derive(div, reverse=True)
    rmod = derive(mod, reverse=True)
    rpow = derive(pow, reverse=True)
    rsubi = derive(sub, in_place=True, reverse=True)
    rdivi = derive(div, in_place=True, reverse=True)
    rmodi = derive(mod, in_place=True, reverse=True)
    rpowi = derive(pow, in_place=True, reverse=True)

    __add__ = add
    __radd__ = radd
    __iadd__ = addi
    __sub__ = sub
    __rsub__ = rsub
    __isub__ = subi
    __mul__ = mul
    __rmul__ = rmul
    __imul__ = muli
    __truediv__ = div
    __rtruediv__ = rdiv
    __itruediv__ = divi
    __mod__ = mod
    __rmod__ = rmod
    __imod__ = modi
    __pow__ = pow
    __rpow__ = rpow
    __ipow__ = powi
    __neg__ = neg
    __abs__ = abs
    __gt__ = gt
    __ge__ = gte
    __lt__ = lt
    __le__ = lte
