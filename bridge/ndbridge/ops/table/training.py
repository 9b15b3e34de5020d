"""Optimizer updates and the collectives of tensor parallelism."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ndbridge.ops.rules import KEEP
from ndbridge.ops.table.declare import Operand, primitive, update
from ndbridge.ops.table.images import ImageOps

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

    @update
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

    @update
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

    @update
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

    @update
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

    @update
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

    @update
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
