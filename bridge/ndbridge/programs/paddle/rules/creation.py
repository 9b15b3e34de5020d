"""Ops that make a tensor from numbers and sizes."""

import math
from typing import Any

import numpy as np

from ndbridge.memory.dtypes import FLOAT32, FLOAT64, INT64, DType, as_dtype
from ndbridge.programs.building import Tensor, constant, emit, refuse_if
from ndbridge.programs.paddle.rules.declare import only, rule
from ndbridge.programs.paddle.rules.steps import (
    Sizes,
    count_to,
    known,
    scalar,
    shape_of,
    unsqueeze,
    vector,
    where,
)

_LARGEST_LITERAL = 4096


@rule()
def full_with_tensor(value: Tensor | float, shape: Sizes, *, dtype: DType) -> Tensor:
    only(dtype.kind in "biuf", f"the dtype {dtype}")
    sizes = vector(shape)
    if isinstance(value, Tensor) and value.value is None:
        return _expand(value.astype(dtype), sizes)
    number = scalar(value, dtype)
    if sizes.value is not None and 0 <= math.prod(known(sizes)) <= _LARGEST_LITERAL:
        return constant(np.full(known(sizes), number.value))
    return _expand(number, sizes)


def _expand(number: Tensor, sizes: Tensor) -> Tensor:
    return emit(
        "Expand", scalar(number, number.dtype), refuse_if(sizes < 0, "a size is negative", sizes)
    )


@rule()
def full(*, shape: list[int], value: float, dtype: DType) -> Tensor:
    return full_with_tensor(value, shape, dtype=dtype)


@rule()
def full_int_array(*, value: list[int], dtype: DType) -> Tensor:
    return constant(value, dtype)


@rule()
def full_like(x: Tensor, value: Tensor, *, dtype: DType | None = None) -> Tensor:
    dtype = x.dtype if dtype is None else dtype
    return emit("Expand", scalar(value, dtype), shape_of(x))


@rule()
def full_batch_size_like(
    x: Tensor,
    value: Tensor,
    *,
    shape: list[int],
    dtype: DType = FLOAT32,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
) -> Tensor:
    rows = shape_of(x, input_dim_idx, input_dim_idx + 1)
    sizes = vector(shape[:output_dim_idx], rows, shape[output_dim_idx + 1 :])
    return full_with_tensor(value, sizes, dtype=dtype)


@rule()
def assign_value(
    target: Tensor | None = None, *, shape: list[int], dtype: DType, values: list[Any]
) -> Tensor:
    only(dtype.kind in "biuf", f"the dtype {dtype}")
    return constant(np.array(values).astype(dtype).reshape(shape))


@rule()
def arange(start: Tensor, end: Tensor, step: Tensor, *, dtype: DType | None = None) -> Tensor:
    dtype = start.dtype if dtype is None else dtype
    if dtype.kind != "f":
        return emit("Range", *(scalar(x, INT64) for x in (start, end, step))).astype(dtype)
    # ONNX adds the step again and again, and so gathers errors.
    start, end, step = (scalar(x, FLOAT64) for x in (start, end, step))
    count = emit("Ceil", (end - start) / step)
    count = refuse_if(~(emit("Abs", count) < 2.0**62), "its range has no end", count)
    return (start + count_to(count.astype(INT64)).astype(FLOAT64) * step).astype(dtype)


@rule()
def linspace(start: Tensor, stop: Tensor, number: Tensor, *, dtype: DType) -> Tensor:
    only(dtype.kind == "f", "integers")
    start, stop, count = scalar(start, FLOAT64), scalar(stop, FLOAT64), scalar(number, INT64)
    step = (stop - start) / emit("Max", count - 1, 1).astype(FLOAT64)
    count = refuse_if(count < 0, "a size is negative", count)
    return (start + count_to(count).astype(FLOAT64) * step).astype(dtype)


@rule()
def eye(rows: Tensor, columns: Tensor, *, dtype: DType) -> Tensor:
    rows, columns = scalar(rows, INT64), scalar(columns, INT64)
    columns = where(columns.equals(-1), rows, columns)
    return unsqueeze(count_to(rows), 1).equals(count_to(columns)).astype(dtype)


@rule()
def shape(x: Tensor) -> Tensor:
    only(not x.is_sequence, "a list")
    return emit("Shape", x).astype(as_dtype("int32"))


@rule()
def shape64(x: Tensor) -> Tensor:
    only(not x.is_sequence, "a list")
    return emit("Shape", x)


@rule()
def numel(x: Tensor) -> Tensor:
    return emit("Size", x)
