"""Sums over the ranks of a process group, by `paddle.distributed`. One rank needs no Paddle."""

import os
import sys

import numpy as np

from ndbridge.kernels.paddle.loader import import_paddle
from ndbridge.memory.dtypes import Array


def check(ring_id: int, use_calc_stream: bool, use_model_parallel: bool) -> None:
    """Checks a collective's attributes. Every call is synchronous, so the flags change nothing."""
    if isinstance(ring_id, bool) or not isinstance(ring_id, int | np.integer) or ring_id < 0:
        raise ValueError(f"ring_id must be an integer that is not negative, not {ring_id!r}")
    if not all(isinstance(flag, bool) for flag in (use_calc_stream, use_model_parallel)):
        raise TypeError("use_calc_stream and use_model_parallel must be booleans")


def sum_in_place(array: Array, ring_id: int) -> Array:
    """Replaces `array` by its sum over the group, and returns it. Joins the job on first use."""
    started = sys.modules.get("paddle.distributed")
    joined = started is not None and started.is_initialized()
    if not joined and int(os.environ.get("PADDLE_TRAINERS_NUM", "1")) == 1:
        return array
    distributed = import_paddle("A sum over ranks needs").distributed
    from ndbridge.kernels.paddle.tensors import to_array, to_tensor

    if not joined:
        distributed.init_parallel_env()
    group = distributed.get_group(ring_id)
    if group is None:
        raise ValueError(f"there is no process group with ring_id {ring_id}")
    tensor = to_tensor(array)
    distributed.all_reduce(tensor, group=group)
    array[...] = to_array(tensor)
    return array
