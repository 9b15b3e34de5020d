"""Lists of tensors that grow as a loop runs, which Paddle calls arrays."""

import dataclasses

from onnx import helper

from ndbridge.memory.dtypes import FLOAT32, INT64, DType
from ndbridge.programs import control
from ndbridge.programs.building import Tensor, add_node, emit, placeholder
from ndbridge.programs.paddle.program import Value
from ndbridge.programs.paddle.rules.declare import only, rule
from ndbridge.programs.paddle.rules.steps import Sizes, below, scalar, vector


def empty_sequence(dtype: DType) -> Tensor:
    """Returns a list with nothing in it."""
    made = placeholder(dtype, is_sequence=True)
    add_node("SequenceEmpty", [], [made], dtype=helper.np_dtype_to_tensor_dtype(dtype))
    return made


@rule()
def create_array(*, dtype: DType | None, results: list[Value]) -> Tensor:
    return empty_sequence(results[0].dtype or dtype or FLOAT32)


@rule()
def array_length(items: Tensor) -> Tensor:
    return emit("Reshape", emit("SequenceLength", items), [1])


@rule()
def array_read(items: Tensor, index: Tensor) -> Tensor:
    return emit("SequenceAt", items, below(scalar(index, INT64), emit("SequenceLength", items)))


@rule()
def slice_array_dense(items: Tensor, starts: Sizes) -> Tensor:
    return emit("SequenceAt", items, scalar(vector(starts), INT64))


@rule()
def array_write(items: Tensor, x: Tensor, index: Tensor) -> Tensor:
    only(x.dtype == items.dtype, "tensors of several dtypes")
    length = emit("SequenceLength", items)
    place = below(scalar(index, INT64), length + 1)
    (others,) = control.branch(
        place < length, lambda: [_listed(emit("SequenceErase", items, place))], lambda: [items]
    )
    return _listed(emit("SequenceInsert", others, x, place))


@rule()
def array_to_tensor(items: Tensor, *, axis: int = 0, use_stack: bool = False) -> Tensor:
    return emit("ConcatFromSequence", items, axis=axis, new_axis=int(use_stack))


@rule()
def select_input(mask: Tensor, choices: list[Tensor], *, results: list[Value]) -> Tensor:
    """After the two sides of a .pdmodel's `if`, this takes the result of the one that ran."""
    dtype = results[0].dtype or FLOAT32
    first, second = (x if x.is_sequence else x.astype(dtype) for x in choices)
    return control.branch(scalar(mask, INT64).equals(0), lambda: [first], lambda: [second])[0]


def _listed(x: Tensor) -> Tensor:
    return dataclasses.replace(x, is_sequence=True)
