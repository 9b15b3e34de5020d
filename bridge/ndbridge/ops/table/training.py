"""Optimizer updates and the collectives of tensor parallelism."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ndbridge.memory.dtypes import Array
from ndbridge.memory.layout import Shape
from ndbridge.ops.in_place import approach, changing
from ndbridge.ops.operands import as_array
from ndbridge.ops.rules import KEEP, OWN
from ndbridge.ops.table.declare import Operand, Wrapper, composite, primitive
from ndbridge.ops.table.images import ImageOps
from ndbridge.ops.values import Tracked, Value

if TYPE_CHECKING:
    from typing_extensions import Self


class TrainingOps(ImageOps):
    """Training. An update changes this weight and its states in place, and zeroes its gradient.

    Each update first multiplies the gradient by `rescale_grad`, then limits it to `clip_grad`
    either side of zero if that is positive, and then adds `weight_decay` times the weight.
    """

    __slots__ = ()

    @primitive(KEEP)
    def c_identity(
        self, ring_id: int = 0, use_calc_stream: bool = True, use_model_parallel: bool = True
    ) -> Self:
        """Copies the array. Its gradient is summed over the ranks of group `ring_id`."""

    @primitive(KEEP, deep=True)
    def mp_allreduce_sum(
        self, ring_id: int = 0, use_calc_stream: bool = True, use_model_parallel: bool = True
    ) -> Self:
        """Sums the array over the ranks of group `ring_id`. Its gradient passes unchanged."""

    @composite(OWN)
    def sgd_update(
        self,
        grad: Operand,
        state: Operand | None = None,
        learning_rate: float = 0.01,
        weight_decay: float = 0.0,
        rescale_grad: float = 1.0,
        clip_grad: float = -1.0,
        momentum: float = 0.0,
    ) -> Self:
        """Takes a step of gradient descent. With `momentum`, `state` is the last step."""
        with self._updating(*[state] * bool(momentum)) as (weight, *last):
            step = _slope(grad, weight, weight_decay, rescale_grad, clip_grad) * learning_rate
            weight -= _accumulate(last[0], step, momentum) if momentum else step
        return self

    @composite(OWN)
    def nag_update(
        self,
        grad: Operand,
        state: Operand | None = None,
        learning_rate: float = 0.01,
        weight_decay: float = 0.0,
        rescale_grad: float = 1.0,
        clip_grad: float = -1.0,
        momentum: float = 0.0,
    ) -> Self:
        """Takes a step with Nesterov's momentum."""
        with self._updating(*[state] * bool(momentum)) as (weight, *last):
            slope = _slope(grad, weight, weight_decay, rescale_grad, clip_grad)
            if momentum:
                slope = slope + _accumulate(last[0], slope, momentum) * momentum
            weight -= slope * learning_rate
        return self

    @composite(OWN)
    def adam_update(
        self,
        grad: Operand,
        mean: Operand,
        variance: Operand,
        learning_rate: float,
        corrected_rate: float,
        weight_decay: float = 0.0,
        rescale_grad: float = 1.0,
        clip_grad: float = -1.0,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        adamw: bool = False,
    ) -> Self:
        """Takes an Adam step at the bias-corrected rate. `adamw` decays the weight directly."""
        with self._updating(mean, variance) as (weight, first, second):
            slope = _slope(grad, weight, 0 if adamw else weight_decay, rescale_grad, clip_grad)
            # One array serves for every intermediate result, which keeps them in the cache.
            step = np.multiply(slope, 1 - beta1, out=np.empty_like(first))
            _accumulate(first, step, beta1)
            np.square(slope, out=step)
            step *= 1 - beta2
            np.sqrt(_accumulate(second, step, beta2), out=step)
            step += epsilon
            np.divide(first, step, out=step)
            step *= corrected_rate
            if adamw:
                weight *= 1 - learning_rate * weight_decay
            weight -= step
        return self

    @composite(OWN)
    def adagrad_update(
        self,
        grad: Operand,
        history: Operand,
        learning_rate: float = 0.01,
        weight_decay: float = 0.0,
        rescale_grad: float = 1.0,
        clip_grad: float = -1.0,
        epsilon: float = 1e-8,
    ) -> Self:
        """Takes a step scaled by the root of the sum of all squared gradients."""
        with self._updating(history) as (weight, total):
            slope = _slope(grad, weight, weight_decay, rescale_grad, clip_grad)
            total += slope * slope
            weight -= slope * learning_rate / (np.sqrt(total) + epsilon)
        return self

    @composite(OWN)
    def adadelta_update(
        self,
        grad: Operand,
        squared_grads: Operand,
        squared_steps: Operand,
        weight_decay: float = 0.0,
        rescale_grad: float = 1.0,
        clip_grad: float = -1.0,
        rho: float = 0.9,
        epsilon: float = 1e-8,
    ) -> Self:
        """Takes a step scaled by the ratio of recent steps to recent gradients."""
        with self._updating(squared_grads, squared_steps) as (weight, slopes, steps):
            slope = _slope(grad, weight, weight_decay, rescale_grad, clip_grad)
            approach(slopes, slope * slope, rho)
            step = np.sqrt(steps + epsilon) / np.sqrt(slopes + epsilon) * slope
            approach(steps, step * step, rho)
            weight -= step
        return self

    @composite(OWN)
    def rmsprop_update(
        self,
        grad: Operand,
        squared_grads: Operand,
        mean_grad: Operand | None = None,
        last_step: Operand | None = None,
        learning_rate: float = 0.001,
        weight_decay: float = 0.0,
        rescale_grad: float = 1.0,
        clip_grad: float = -1.0,
        rho: float = 0.9,
        momentum: float = 0.9,
        epsilon: float = 1e-8,
        centered: bool = False,
    ) -> Self:
        """Takes an RMSProp step. `centered` is Graves' form, with `mean_grad` and `momentum`."""
        states = [squared_grads, mean_grad, last_step] if centered else [squared_grads]
        with self._updating(*states) as (weight, spread, *rest):
            slope = _slope(grad, weight, weight_decay, rescale_grad, clip_grad)
            approach(spread, slope * slope, rho)
            if centered:
                mean, last = rest
                approach(mean, slope, rho)
                step = slope * learning_rate / np.sqrt(spread - mean * mean + epsilon)
                weight -= _accumulate(last, step, momentum)
            else:
                weight -= slope * learning_rate / (np.sqrt(spread) + epsilon)
        return self

    def _updating(self, *states: Operand | None) -> changing:
        """Returns the elements of this weight and its states, to be changed in a `with` block."""
        weight = self._get()
        gradient = weight.gradient if isinstance(weight, Tracked) else None
        values = [_fitting(state, weight.shape) for state in states]
        return changing(weight, *values, then_zero=gradient.array if gradient else None)


def _fitting(operand: Operand | None, shape: Shape) -> Value:
    if not isinstance(operand, Wrapper) or operand.shape != shape:
        raise ValueError(f"this update needs a gradient and states of shape {shape}")
    return operand._get()


def _slope(grad: Operand, weight: Array, decay: float, rescale: float, clip: float) -> Array:
    slope = as_array(_fitting(grad, weight.shape), weight.dtype)
    slope = slope if rescale == 1 else slope * rescale
    slope = slope.clip(-clip, clip) if clip > 0 else slope
    return slope + weight * decay if decay else slope


def _accumulate(total: Array, term: Array, keep: float) -> Array:
    total *= keep
    total += term
    return total
