"""Paddle tensors and NumPy arrays over the same memory."""

from typing import Any, TypeAlias

import numpy as np
import paddle

from ndbridge.memory import dlpack
from ndbridge.memory.dtypes import BFLOAT16, Array

Tensor: TypeAlias = Any

_CPU = paddle.CPUPlace()
# The first op adds the CPU to a table that ops read with neither a lock nor the GIL, and a second
# thread that looks just then crashes. This copy is that op, while the import holds the others back.
_BLANK = paddle.Tensor(np.zeros(1), place=_CPU)._copy_to(_CPU, True)


def is_shareable(array: Array) -> bool:
    """Tells whether Paddle, which ignores strides and the read-only flag, reads `array` right."""
    flags = array.flags
    return flags.c_contiguous and flags.aligned and flags.writeable


def to_tensor(array: Array) -> Tensor:
    """Returns a tensor that holds `array`, or a copy if that cannot be shared."""
    array = array if is_shareable(array) else array.copy()
    if array.dtype == BFLOAT16:
        array = array.view(np.uint16)  # Which is how Paddle spells it.
    # Paddle's constructor leaks a list on each call. And of two live DLPack imports of one
    # address, Paddle never releases the first.
    tensor = _BLANK._copy_to(_CPU, True)
    tensor.get_tensor().set(array, _CPU, zero_copy=array.size > 0)
    return tensor


def to_array(tensor: Tensor) -> Array:
    """Returns an array that holds the memory of `tensor`. It is not yet the engine's."""
    if not tensor.place.is_cpu_place():
        tensor = tensor.cpu()
    if 0 in tensor.shape:
        return np.array(tensor.numpy())
    return dlpack.consume(tensor.detach())
