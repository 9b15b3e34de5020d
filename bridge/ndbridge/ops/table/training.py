"""Optimizer updates and the collectives of tensor parallelism."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ndbridge.ops.rules import KEEP, OWN
from ndbridge.ops.table.declare import Operand, composite, primitive
from ndbridge.ops.table.images import ImageOps
from ndbridge.ops.values import Tracked

if TYPE_CHECKING:
    from typing_extensions import Self


class TrainingOps(ImageOps):
    """Training. An update changes this weight and its states in place, and zeroes its gradient.

    Each update first multiplies the gradient by `rescale_grad`, then limits it to `clip_grad`
    either side of zero unless that is negative, and then adds `weight_decay` times the weight.
    """

    __slots__ = ()

    @primitive(KEEP)
    def c_identity(
        self, ring_id: int = 0, use_calc_stream: bool = True, use_model_parallel: bool = True
    ) -> Self:
        """Copies the array. Its gradient is summed over the ranks of group `ring_id`."""

    @primitive(KEEP)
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
        step = self._effective(grad, weight_decay, rescale_grad, clip_grad) * learning_rate
        if momentum:
            step = self._state(state).muli(momentum).addi(step)
        return self._descend(step)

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
        slope = self._effective(grad, weight_decay, rescale_grad, clip_grad)
        if momentum:
            slope = slope + self._state(state).muli(momentum).addi(slope) * momentum
        return self._descend(slope * learning_rate)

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
        slope = self._effective(grad, 0 if adamw else weight_decay, rescale_grad, clip_grad)
        first, second = self._state(mean), self._state(variance)
        first._approach(slope, beta1)
        second._approach(slope.square(), beta2)
        if adamw:
            self._detached().muli(1 - learning_rate * weight_decay)
        return self._descend((first * corrected_rate).divi(second.sqrt().addi(epsilon)))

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
        slope = self._effective(grad, weight_decay, rescale_grad, clip_grad)
        total = self._state(history).addi(slope.square())
        return self._descend(slope * learning_rate / (total + epsilon).sqrt())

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
        slope = self._effective(grad, weight_decay, rescale_grad, clip_grad)
        slopes, steps = self._state(squared_grads), self._state(squared_steps)
        slopes._approach(slope.square(), rho)
        step = (steps + epsilon).sqrt() / (slopes + epsilon).sqrt() * slope
        steps._approach(step.square(), rho)
        return self._descend(step)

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
        slope = self._effective(grad, weight_decay, rescale_grad, clip_grad)
        spread = self._state(squared_grads)
        spread._approach(slope.square(), rho)
        if not centered:
            return self._descend(slope * learning_rate / (spread + epsilon).sqrt())
        mean = self._state(mean_grad)
        mean._approach(slope, rho)
        step = slope * learning_rate / (spread - mean.square() + epsilon).sqrt()
        return self._descend(self._state(last_step).muli(momentum).addi(step))

    def _state(self, operand: Operand | None) -> Self:
        (state,) = self._peers([operand])
        if operand is None or state.shape != self.shape:
            raise ValueError(f"this update needs a gradient and states of shape {self.shape}")
        return state._detached()

    def _effective(self, grad: Operand, decay: float, rescale: float, clip: float) -> Self:
        slope = self._state(grad)
        slope = slope if rescale == 1 else slope * rescale
        slope = slope.clip(-clip, clip) if clip >= 0 else slope
        return slope + self._detached() * decay if decay else slope

    def _descend(self, step: Self) -> Self:
        self._detached().subi(step)
        weight = self._get()
        if isinstance(weight, Tracked) and weight.gradient is not None:
            weight.gradient.fill(0)
        return self
