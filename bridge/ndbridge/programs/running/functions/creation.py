"""Ops that make a tensor from numbers and sizes."""

import math

import numpy as np

from ndbridge.memory.dtypes import FLOAT32, INT64, Array
from ndbridge.memory.layout import checked_shape
from ndbridge.ops.table import Tensor
from ndbridge.programs.running.functions.declare import (
    FUNCTIONS,
    elements,
    ints,
    is_float,
    op,
    require,
    tensor,
)

FUNCTIONS.update(
    Shape=lambda x, *, start=0, end=None: tensor(x.shape[start:end], INT64),
    Size=lambda x: tensor(math.prod(x.shape), INT64),
    NonZero=lambda x: x.nonzero().transpose(),
)


@op("ConstantOfShape")
def constant_of_shape(shape: Tensor, *, value: Array | None = None) -> Tensor:
    sizes = ints(shape)
    require(min(sizes, default=0) >= 0, "a size is negative")
    return (tensor(0, FLOAT32) if value is None else tensor(value.reshape(()))).broadcast(sizes)


@op("Range")
def range_(start: Tensor, limit: Tensor, delta: Tensor) -> Tensor:
    first, end, step = (elements(x).item() for x in (start, limit, delta))
    require(step, "its step is zero")
    count = math.ceil((end - first) / step) if is_float(start) else -((first - end) // step)
    (count,) = checked_shape(max(count, 0), INT64)
    return tensor(first + np.arange(count) * step, start.dtype)
