"""Activations, dense layers and norms."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ndbridge.memory.dtypes import FLOAT32, FLOATS, HALVES
from ndbridge.memory.layout import Ints, as_ints
from ndbridge.ops import dispatch
from ndbridge.ops.axes import axis_of
from ndbridge.ops.in_place import approach, changing
from ndbridge.ops.rules import FLOAT, KEEP, OWN, SAME
from ndbridge.ops.table.declare import Operand, composite, primitive
from ndbridge.ops.table.linalg import LinalgOps
from ndbridge.ops.values import dense

if TYPE_CHECKING:
    from typing_extensions import Self

_SELU_ALPHA = 1.6732632423543772
_SELU_SCALE = 1.0507009873554805


class LayerOps(LinalgOps):
    """The forward passes of DJL's activations, dense layers and norms."""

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

    @primitive(KEEP)
    def softmax(self, axis: int = -1) -> Self:
        """Returns `exp(x)`, scaled to sum to 1 along `axis`."""

    @primitive(KEEP)
    def log_softmax(self, axis: int = -1) -> Self:
        """Returns the logarithm of `softmax`, without underflow."""

    @primitive(KEEP)
    def _normal_cdf(self) -> Self:
        """Returns the distribution function of the standard normal distribution."""

    @primitive(KEEP)
    def _normalize(
        self, gamma: Operand | None = None, beta: Operand | None = None, eps: float = 0
    ) -> list[Self]:
        """Standardises, scales and shifts each channel of (before, channel, after).

        Also returns the channels' means and variances, in float64, which carry no gradient.
        """

    @composite(FLOAT, FLOATS)
    def soft_sign(self) -> Self:
        """Returns `x / (1 + abs(x))`."""
        return self / (self.abs() + 1)

    @composite(KEEP, FLOATS)
    def leaky_relu(self, alpha: float = 0.01) -> Self:
        """Scales what is not positive by `alpha`."""
        return self._select(self > 0, self * float(alpha))

    @composite(KEEP, FLOATS)
    def prelu(self, alpha: Operand) -> Self:
        """Like `leaky_relu`, with one learned `alpha`, or one for each channel of axis 1."""
        (slope,) = self._peers([alpha])
        if slope.ndim == 1:
            slope = slope.reshape(slope.shape + (1,) * (self.ndim - 2))
        return self._select(self > 0, self * slope)

    @composite(KEEP, FLOATS)
    def elu(self, alpha: float = 1.0) -> Self:
        """Returns `alpha * (exp(x) - 1)` for what is not positive."""
        positive = self > 0
        negative_part = self._select(positive.logical_not(), 0)
        return self._select(positive, (negative_part.exp() - 1) * float(alpha))

    @composite(KEEP, FLOATS)
    def selu(self) -> Self:
        """Returns the self-normalising form of `elu`."""
        return self.elu(_SELU_ALPHA) * _SELU_SCALE

    @composite(KEEP, FLOATS)
    def gelu(self) -> Self:
        """Weights `x` by the normal distribution function at `x`."""
        return self * self._normal_cdf()

    @composite(FLOAT, FLOATS)
    def swish(self, beta: float = 1.0) -> Self:
        """Returns `x * sigmoid(beta * x)`."""
        return self * (self * float(beta)).sigmoid()

    @composite(FLOAT, FLOATS)
    def mish(self) -> Self:
        """Returns `x * tanh(log2(1 + exp(x)))`. The base 2 is DJL's."""
        return self * (self.soft_plus() / math.log(2)).tanh()

    @primitive(SAME)
    def linear(self, weight: Operand, bias: Operand | None = None) -> Self:
        """Returns `self @ weight.T + bias`."""

    @composite(OWN)
    def embedding(self, weight: Operand) -> Self:
        """Looks up each element among the rows of `weight`, whose dtype the result has."""
        (table,) = self._peers([weight])
        return table._take_along(self, 0)

    @composite(KEEP, FLOATS)
    def dropout(self, rate: float = 0.5, training: bool = True) -> Self:
        """While training, zeroes each element with probability `rate` and scales up the rest."""
        if not 0 <= rate <= 1:
            raise ValueError(f"a dropout rate lies between 0 and 1, not at {rate}")
        if not training or rate == 0:
            return self
        kept = self._uniform(0, 1, self.shape) >= float(rate)
        return self * (kept.to_type(self.dtype) * (1 / (1 - float(rate)) if rate < 1 else 0))

    @composite(KEEP, FLOATS)
    def layer_norm(
        self,
        normalized_shape: Ints,
        gamma: Operand | None = None,
        beta: Operand | None = None,
        eps: float = 1e-5,
    ) -> Self:
        """Standardises over the last axes, which have `normalized_shape`; scales and shifts."""
        inner = as_ints(normalized_shape)
        outer = self.shape[: self.ndim - len(inner)]
        if not inner or outer + inner != self.shape:
            raise ValueError(f"shape {self.shape} does not end in {inner}")
        rows = self.reshape((1, math.prod(outer), math.prod(inner)))
        result = rows._normalize(None, None, float(eps))[0].reshape(self.shape)
        given = self._peers(x for x in (gamma, beta) if x is not None)
        if dispatch.recorder is None and all(x.shape == inner for x in given):
            result = result if gamma is None else result.muli(gamma)
            return result if beta is None else result.addi(beta)
        result = result if gamma is None else result * gamma
        return result if beta is None else result + beta

    @composite(OWN)
    def batch_norm(
        self,
        running_mean: Operand,
        running_var: Operand,
        gamma: Operand | None = None,
        beta: Operand | None = None,
        axis: int = 1,
        momentum: float = 0.9,
        eps: float = 1e-5,
        training: bool = False,
    ) -> Self:
        """Standardises each channel of `axis`, then scales and shifts it, in the array's dtype.

        Training uses the batch's statistics, and moves the running ones toward them in place.
        """
        mean, variance = self._peers([running_mean, running_var])
        channel = axis_of(axis, self.ndim)
        given = [mean, variance, *self._peers(x for x in (gamma, beta) if x is not None)]
        if self.ndim < 2 or any(x.shape != (self.shape[channel],) for x in given):
            shapes = [x.shape for x in given]
            raise ValueError(f"shapes {shapes} do not fit axis {axis} of shape {self.shape}")
        work = self._widened()
        if not training:
            column = (-1,) + (1,) * (self.ndim - channel - 1)
            scale = 1 / (variance._widened() + float(eps)).sqrt()
            scale = scale if gamma is None else scale * gamma
            result = (work - mean.reshape(column)) * scale.reshape(column)
            result = result if beta is None else result + given[-1].reshape(column)
            return result.to_type(self.dtype)
        before, after = math.prod(self.shape[:channel]), math.prod(self.shape[channel + 1 :])
        count = before * after
        if count < 2:
            raise ValueError("batch norm needs more than one value a channel to train on")
        channels = work.reshape((before, self.shape[channel], after))
        result, batch_mean, batch_variance = channels._normalize(gamma, beta, float(eps))
        with changing(mean._get(), variance._get()) as (means, variances):
            approach(means, dense(batch_mean._get()), momentum)
            approach(variances, dense(batch_variance._get()) * (count / (count - 1)), momentum)
        return result.reshape(self.shape).to_type(self.dtype)

    def _uniform(self, low: float, high: float, shape: Ints) -> Self:
        return self._wrap(dispatch.find("random_uniform").run(low, high, shape))

    def _widened(self) -> Self:
        return self.to_type(FLOAT32) if self.dtype in HALVES else self
