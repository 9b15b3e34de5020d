"""The gradients of the tensor-parallel ops, for which Paddle has no CPU kernels."""

from typing import Any

from paddle.autograd import PyLayer

from ndbridge.kernels import ranks
from ndbridge.kernels.paddle.tensors import Tensor, to_array, to_tensor
from ndbridge.memory import context
from ndbridge.memory.dtypes import FLOATS
from ndbridge.ops.registry import kernel


def _passed(x: Tensor, ring: int | None) -> Tensor:
    """Returns a copy from the allocation context, summed over `ring` unless that is None."""
    copy = context.copy_of(to_array(x))
    return to_tensor(copy if ring is None else ranks.sum_in_place(copy, ring))


class _Crossing(PyLayer):  # type: ignore[misc]
    @staticmethod
    def forward(state: Any, x: Tensor, forward_ring: int | None, back_ring: int | None) -> Tensor:
        state.ring = back_ring
        return _passed(x, forward_ring)

    @staticmethod
    def backward(state: Any, gradient: Tensor) -> Tensor:
        return _passed(gradient, state.ring)


@kernel("paddle", FLOATS)
def c_identity(x: Tensor, ring_id: int, use_calc_stream: bool, use_model_parallel: bool) -> Tensor:
    ranks.check(ring_id, use_calc_stream, use_model_parallel)
    return _Crossing.apply(x, None, ring_id)


@kernel("paddle", FLOATS)
def mp_allreduce_sum(
    x: Tensor, ring_id: int, use_calc_stream: bool, use_model_parallel: bool
) -> Tensor:
    ranks.check(ring_id, use_calc_stream, use_model_parallel)
    return _Crossing.apply(x, ring_id, None)
