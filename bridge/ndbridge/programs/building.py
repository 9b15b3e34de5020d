"""Adds nodes to a graph by writing expressions, such as `emit("Relu", x * 2 + 1)`."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from onnx import ValueInfoProto, helper

from ndbridge.memory.dtypes import BOOL, INT64, Array, DType
from ndbridge.memory.layout import Shape
from ndbridge.programs.graph import Graph, Node

Operand: TypeAlias = "Tensor | Array | Sequence[int] | float | None"
"""A number takes the dtype of the tensors beside it, and a list is of int64."""

_RESULT_DTYPES = {
    **dict.fromkeys("Equal Less LessOrEqual Greater GreaterOrEqual IsNaN IsInf".split(), BOOL),
    **dict.fromkeys("Shape Size ArgMax ArgMin NonZero SequenceLength".split(), INT64),
}


def _operator(op: str, *, swapped: bool = False) -> Callable[["Tensor", Operand], "Tensor"]:
    return lambda x, y: emit(op, y, x) if swapped else emit(op, x, y)


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value of the graph that is being built."""

    name: str
    dtype: DType
    value: Array | None = None
    """Its elements, if it is a constant."""
    declared: Shape | None = None
    """The shape that a program declares. Only its length is sure, and -1 is an open size."""
    is_sequence: bool = False
    """Whether it is a list of tensors that may grow as the graph runs."""

    __array_priority__ = 1

    __add__, __radd__ = _operator("Add"), _operator("Add", swapped=True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", swapped=True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", swapped=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", swapped=True)
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")
    __and__, __or__ = _operator("And"), _operator("Or")
    equals = _operator("Equal")

    def __neg__(self) -> "Tensor":
        return emit("Neg", self)

    def __invert__(self) -> "Tensor":
        return emit("Not", self)

    @property
    def shape(self) -> Shape:
        """The declared shape, which only a program's own values and constants have."""
        shape = self.declared if self.value is None else self.value.shape
        if shape is None:
            raise LookupError(f"the shape of {self.name} is not declared")
        return shape

    @property
    def rank(self) -> int:
        """The number of axes."""
        return len(self.shape)

    def astype(self, dtype: DType) -> "Tensor":
        """Returns this in another dtype."""
        if dtype == self.dtype:
            return self
        if self.value is not None and self.value.dtype.kind in "biu":
            return constant(self.value.astype(dtype))
        result = emit("Cast", self, to=helper.np_dtype_to_tensor_dtype(dtype))
        return Tensor(result.name, dtype, declared=self.declared)

    def describe(self, shape: Sequence[int | None] | None = None) -> ValueInfoProto:
        """Returns this as the input or output of a graph."""
        kind = helper.np_dtype_to_tensor_dtype(self.dtype)
        if self.is_sequence:
            return helper.make_tensor_sequence_value_info(self.name, kind, None)
        return helper.make_tensor_value_info(self.name, kind, shape)


@dataclass(frozen=True)
class _Scope:
    nodes: list[Node]
    constants: dict[str, Array]
    names: Iterator[str]
    origin: str = ""


_scope: ContextVar[_Scope] = ContextVar("scope")


@contextlib.contextmanager
def _entered(scope: _Scope) -> Iterator[None]:
    token = _scope.set(scope)
    try:
        yield
    finally:
        _scope.reset(token)


def building(graph: Graph, prefix: str) -> contextlib.AbstractContextManager[None]:
    """Meanwhile, new nodes and constants go to `graph`, with names that begin with `prefix`."""
    names = (f"{prefix}#{number}" for number in itertools.count())
    return _entered(_Scope(graph.nodes, graph.constants, names))


def within(graph: Graph) -> contextlib.AbstractContextManager[None]:
    """Meanwhile, new nodes go to `graph`, which is a part of the one that is being built."""
    return _entered(dataclasses.replace(_scope.get(), nodes=graph.nodes))


def on_behalf_of(origin: str) -> contextlib.AbstractContextManager[None]:
    """Meanwhile, errors of new nodes will name the op `origin`."""
    return _entered(dataclasses.replace(_scope.get(), origin=origin))


def placeholder(dtype: DType, *, is_sequence: bool = False) -> Tensor:
    """Returns a tensor with a new name, for an input or a result."""
    return Tensor(next(_scope.get().names), dtype, is_sequence=is_sequence)


def constant(value: Any, dtype: DType | None = None) -> Tensor:
    """Returns a constant, which holds `value` if that is an array of this dtype."""
    scope = _scope.get()
    with np.errstate(over="ignore"):
        array = np.asarray(value, dtype)
    name = next(scope.names)
    scope.constants[name] = array
    return Tensor(name, array.dtype, array)


def add_node(
    op: str, inputs: Sequence[Tensor | None], outputs: Sequence[Tensor], **attributes: Any
) -> Node:
    """Appends a node whose results are these placeholders."""
    scope = _scope.get()
    names = ["" if x is None else x.name for x in inputs]
    node = Node(op, names, [x.name for x in outputs], attributes, scope.origin)
    scope.nodes.append(node)
    return node


def emit(op: str, /, *operands: Operand, **attributes: Any) -> Tensor:
    """Appends the ONNX op `op`, and returns its result."""
    return emit_several(op, 1, *operands, **attributes)[0]


def emit_several(op: str, count: int, /, *operands: Operand, **attributes: Any) -> list[Tensor]:
    """Appends an op that has `count` results."""
    typed = operands[1:] if op == "Where" else operands
    dtype = next((x.dtype for x in typed if isinstance(x, Tensor | np.ndarray)), INT64)
    inputs = [x if x is None or isinstance(x, Tensor) else _literal(x, dtype) for x in operands]
    outputs = [placeholder(_RESULT_DTYPES.get(op, dtype)) for _ in range(count)]
    add_node(op, inputs, outputs, **attributes)
    return outputs


def _literal(value: Array | Sequence[int] | float, dtype: DType) -> Tensor:
    if isinstance(value, np.ndarray):
        return constant(value)
    return constant(value, INT64 if isinstance(value, Sequence) else dtype)


def stop_gradient(x: Tensor) -> Tensor:
    """Returns `x` as a value through which no gradient flows back, if the graph is trained."""
    if x.value is not None or x.is_sequence or x.dtype.kind != "f":
        return x
    result = dataclasses.replace(x, name=placeholder(x.dtype).name)
    add_node("Identity", [x], [result]).stops_gradient = True
    return result


def refuse_if(is_bad: Tensor, reason: str, x: Tensor) -> Tensor:
    """Returns `x` once a guard has seen that no element of `is_bad` is true.

    Otherwise the run fails with `reason`. ONNX has no op for that, so the guard reads past the end
    of a constant. Its ops are the same in every version of ONNX.
    """
    count = emit("ReduceSum", is_bad.astype(INT64), keepdims=0)
    zero = placeholder(INT64)
    add_node("Gather", [constant([0], INT64), count], [zero]).refusal = reason
    # A sum keeps what is known of the shape, and a reshape copies nothing.
    checked = x + zero if x.dtype == INT64 else emit("Reshape", x, emit("Shape", x) + zero)
    return Tensor(checked.name, x.dtype, declared=x.declared if x.value is None else x.shape)
