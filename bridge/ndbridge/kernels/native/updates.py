"""The optimizers, and the running statistics of batch norm."""

from typing import Any

from ndbridge.kernels.native.library import compiled
from ndbridge.memory.dtypes import FLOAT32, Array
from ndbridge.ops.registry import kernel

_SGD, _NAG, _ADAM, _ADAGRAD, _ADADELTA, _RMSPROP, _CENTERED_RMSPROP = range(7)


def _can_write(*arrays: Array | None) -> bool:
    return all(x is not None and x.dtype is FLOAT32 and x.flags.carray for x in arrays)


def _update(
    method: int, weight: Array, grad: Any, states: tuple[Array | None, ...], *numbers: float
) -> Any:
    is_fit = getattr(grad, "dtype", None) is FLOAT32 and grad.shape == weight.shape
    if not is_fit or not _can_write(weight, *states):
        return NotImplemented
    return compiled.update(method, weight, grad, *numbers, *(*states, None, None, None)[:3])


@kernel("native", {FLOAT32})
def _follow_moments(
    mean: Array, moments: Array, variance: Array, momentum: float, correction: float
) -> Any:
    if not _can_write(mean, variance):
        return NotImplemented
    return compiled.follow_moments(mean, moments, variance, momentum, correction)


@kernel("native", {FLOAT32})
def sgd_update(weight: Array, grad: Array, state: Array | None, *numbers: float) -> Any:
    *common, momentum = numbers
    return _update(_SGD, weight, grad, (state,) if momentum else (), *common, momentum, 0, 0, 1)


@kernel("native", {FLOAT32})
def nag_update(weight: Array, grad: Array, state: Array | None, *numbers: float) -> Any:
    if not numbers[-1]:
        return sgd_update(weight, grad, state, *numbers)
    return _update(_NAG, weight, grad, (state,), *numbers, 0, 0, 1)


@kernel("native", {FLOAT32})
def adam_update(weight: Array, grad: Array, mean: Array, variance: Array, *numbers: float) -> Any:
    rate, corrected_rate, decay, *rest, adamw = numbers
    decay, shrink = (0, 1 - rate * decay) if adamw else (decay, 1)
    return _update(_ADAM, weight, grad, (mean, variance), corrected_rate, decay, *rest, shrink)


@kernel("native", {FLOAT32})
def adagrad_update(weight: Array, grad: Array, history: Array, *numbers: float) -> Any:
    *common, epsilon = numbers
    return _update(_ADAGRAD, weight, grad, (history,), *common, 1, 0, epsilon, 1)


@kernel("native", {FLOAT32})
def adadelta_update(
    weight: Array, grad: Array, slopes: Array, steps: Array, *numbers: float
) -> Any:
    *common, rho, epsilon = numbers
    return _update(_ADADELTA, weight, grad, (slopes, steps), 1, *common, rho, 0, epsilon, 1)


@kernel("native", {FLOAT32})
def rmsprop_update(
    weight: Array,
    grad: Array,
    spread: Array,
    mean: Array | None,
    last: Array | None,
    *numbers: float,
) -> Any:
    *rest, centered = numbers
    if centered:
        return _update(_CENTERED_RMSPROP, weight, grad, (spread, mean, last), *rest, 1)
    return _update(_RMSPROP, weight, grad, (spread,), *rest, 1)
