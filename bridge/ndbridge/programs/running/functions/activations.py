"""Activations."""

import math
from collections.abc import Callable

import numpy as np

from ndbridge.ops.axes import axis_of
from ndbridge.ops.table import Tensor
from ndbridge.programs.running.functions.declare import (
    FUNCTIONS,
    elements,
    integer,
    op,
    require,
    where,
)

FUNCTIONS.update(
    Relu=lambda x: x.relu(),
    Sigmoid=lambda x: x.sigmoid(),
    Softplus=lambda x: x.soft_plus(),
    Softsign=lambda x: x.soft_sign(),
    LeakyRelu=lambda x, *, alpha=0.01: x.leaky_relu(alpha),
    Elu=lambda x, *, alpha=1.0: x.elu(alpha),
    Celu=lambda x, *, alpha=1.0: (x / alpha).elu() * alpha,
    Selu=lambda x, *, alpha=1.6732631922, gamma=1.0507010221: x.elu(alpha) * gamma,
    ThresholdedRelu=lambda x, *, alpha=1.0: where(x > alpha, x, 0),
    Swish=lambda x, *, alpha=1.0: x.swish(alpha),
    Mish=lambda x: x * x.soft_plus().tanh(),
)


@op("HardSigmoid")
def hard_sigmoid(x: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    return (x * alpha + beta).clip(0, 1)


@op("HardSwish")
def hard_swish(x: Tensor) -> Tensor:
    return x * hard_sigmoid(x, alpha=1 / 6)


@op("Gelu com.microsoft::Gelu com.microsoft::BiasGelu")
def gelu(x: Tensor, bias: Tensor | None = None, *, approximate: str = "none") -> Tensor:
    x = x if bias is None else x + bias
    if approximate == "none":
        return x.gelu()
    return x * (x * (x.square() * 0.044715 + 1) * math.sqrt(8 / math.pi)).sigmoid()


@op("com.microsoft::FastGelu")
def fast_gelu(x: Tensor, bias: Tensor | None = None) -> Tensor:
    return gelu(x, bias, approximate="tanh")


@op("PRelu")
def prelu(x: Tensor, slope: Tensor) -> Tensor:
    y = where(x > 0, x, x * slope)
    require(y.shape == x.shape, f"slopes of shape {slope.shape} do not fit shape {x.shape}")
    return y


@op("Shrink")
def shrink(x: Tensor, *, bias: float = 0, lambd: float = 0.5) -> Tensor:
    return where(x < -lambd, x + bias, where(x > lambd, x - bias, 0)).to_type(x.dtype)


def _softmax(x: Tensor, axis: int) -> Tensor:
    """A row that is masked whole is NaN, which attention then replaces. It passes no gradient."""
    y = x.softmax(axis)
    if not x.ndim or not np.isnan(elements(y._along(axis, slice(1)))).any():
        return y
    is_open = x.max(axis, True).neq(-math.inf)
    return where(is_open, where(is_open, x, 0).softmax(axis), math.nan)


def _along_an_axis(function: Callable[[Tensor, int], Tensor]) -> Callable[..., Tensor]:
    def apply(x: Tensor, *, axis: int | None = None, opset: int) -> Tensor:
        """Before version 13, all the axes from `axis` on counted as one."""
        if opset >= 13:
            return function(x, -1 if axis is None else axis)
        first = axis_of(1 if axis is None else axis, x.ndim)
        return function(x.flatten(first), -1).reshape(x.shape)

    return apply


FUNCTIONS.update(Softmax=_along_an_axis(_softmax), LogSoftmax=_along_an_axis(Tensor.log_softmax))


@op("Dropout")
def dropout(
    x: Tensor, ratio: Tensor | float | None = None, training: Tensor | None = None, *, seed: int = 0
) -> Tensor:
    if training is None or not integer(training):
        return x
    return x.dropout(float(elements(ratio).item()) if isinstance(ratio, Tensor) else 0.5)
