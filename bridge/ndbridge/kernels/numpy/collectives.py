"""The forward passes of the tensor-parallel ops."""

from ndbridge.kernels import ranks
from ndbridge.memory.dtypes import ALL, REALS, Array
from ndbridge.ops.registry import kernel


@kernel("numpy", ALL)
def c_identity(x: Array, ring_id: int, use_calc_stream: bool, use_model_parallel: bool) -> Array:
    ranks.check(ring_id, use_calc_stream, use_model_parallel)
    return x.copy()


@kernel("numpy", REALS)
def mp_allreduce_sum(
    x: Array, ring_id: int, use_calc_stream: bool, use_model_parallel: bool
) -> Array:
    ranks.check(ring_id, use_calc_stream, use_model_parallel)
    return ranks.sum_in_place(x.copy(), ring_id)
