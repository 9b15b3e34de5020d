"""Activations. An op named `_NAME_gradient` takes the gradient of the result of NAME as `self`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ndbridge.memory.dtypes import FLOATS
from ndbridge.ops.rules import FLOAT, KEEP
from ndbridge.ops.table.declare import Operand, composite, primitive
from ndbridge.ops.table.linalg import LinalgOps

if TYPE_CHECKING:
    from typing_extensions import Self

_SELU_ALPHA = 1.6732632423543772
_SELU_SCALE = 1.0507009873554805


class ActivationOps(LinalgOps):
    """Activations."""

    __slots__ = ()

    @primitive(KEEP)
    def relu(self) -> Self:
        """Returns `max(x, 0)`."""

    @primitive(FLOAT)
    def sigmoid(self) -> Self:
        """Returns `1 / (1 + exp(-x))`."""

    @primitive(KEEP)
    def soft_plus(self) -> Self:
        """Returns `log(1 + exp(x))`, without overflow."""

    @primitive(FLOAT)
    def soft_sign(self) -> Self:
        """Returns `x / (1 + abs(x))`."""

    @primitive(KEEP)
    def leaky_relu(self, alpha: float = 0.01) -> Self:
        """Scales what is not positive by `alpha`."""

    @composite(KEEP, FLOATS)
    def prelu(self, alpha: Operand) -> Self:
        """Like `leaky_relu`, with one learned `alpha`, or one for each channel of axis 1."""
        (slope,) = self._peers([alpha])
        if slope.ndim == 1:
            slope = slope.reshape(slope.shape + (1,) * (self.ndim - 2))
        return self._select(self > 0, self * slope)

    @primitive(KEEP)
    def elu(self, alpha: float = 1.0) -> Self:
        """Returns `alpha * (exp(x) - 1)` for what is not positive."""

    @composite(KEEP, FLOATS)
    def selu(self) -> Self:
        """Returns the self-normalising form of `elu`."""
        return self.elu(_SELU_ALPHA) * _SELU_SCALE

    @primitive(KEEP)
    def gelu(self) -> Self:
        """Weights `x` by the normal distribution function at `x`."""

    @primitive(FLOAT)
    def swish(self, beta: float = 1.0) -> Self:
        """Returns `x * sigmoid(beta * x)`."""

    @primitive(FLOAT)
    def mish(self) -> Self:
        """Returns `x * tanh(log2(1 + exp(x)))`. The base 2 is DJL's."""

    @primitive(KEEP, differentiable=False)
    def _relu_gradient(self, result: Operand) -> Self:
        """Returns the gradient of the input of `relu`."""

    @primitive(KEEP, differentiable=False)
    def _sigmoid_gradient(self, result: Operand) -> Self:
        """Returns the gradient of the input of `sigmoid`."""

    @primitive(KEEP, differentiable=False)
    def _tanh_gradient(self, result: Operand) -> Self:
        """Returns the gradient of the input of `tanh`."""

    @primitive(KEEP, differentiable=False)
    def _erf_gradient(self, x: Operand) -> Self:
        """Returns the gradient of the input of `erf`."""

    @primitive(KEEP, differentiable=False)
    def _soft_plus_gradient(self, x: Operand) -> Self:
        """Returns the gradient of the input of `soft_plus`."""

    @primitive(KEEP, differentiable=False)
    def _soft_sign_gradient(self, x: Operand) -> Self:
        """Returns the gradient of the input of `soft_sign`."""

    @primitive(KEEP, differentiable=False)
    def _leaky_relu_gradient(self, x: Operand, alpha: float) -> Self:
        """Returns the gradient of the input of `leaky_relu`."""

    @primitive(KEEP, differentiable=False)
    def _elu_gradient(self, x: Operand, alpha: float) -> Self:
        """Returns the gradient of the input of `elu`."""

    @primitive(KEEP, differentiable=False)
    def _gelu_gradient(self, x: Operand) -> Self:
        """Returns the gradient of the input of `gelu`."""

    @primitive(KEEP, differentiable=False)
    def _swish_gradient(self, x: Operand, beta: float) -> Self:
        """Returns the gradient of the input of `swish`."""

    @primitive(KEEP, differentiable=False)
    def _mish_gradient(self, x: Operand) -> Self:
        """Returns the gradient of the input of `mish`."""
