"""A Paddle program of either format, as ops that have Paddle 3's names and operands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from ndbridge.memory.dtypes import BFLOAT16, Array, DType
from ndbridge.memory.layout import Shape

# Each dtype's number in a .pdmodel, and its name in a .json's types.
_DTYPES: list[tuple[int, str, DType]] = [
    (0, "bool", np.dtype("bool")),
    (1, "i16", np.dtype("int16")),
    (2, "i32", np.dtype("int32")),
    (3, "i64", np.dtype("int64")),
    (4, "f16", np.dtype("float16")),
    (5, "f32", np.dtype("float32")),
    (6, "f64", np.dtype("float64")),
    (20, "ui8", np.dtype("uint8")),
    (21, "i8", np.dtype("int8")),
    (22, "bf16", BFLOAT16),
    (23, "c64", np.dtype("complex64")),
    (24, "c128", np.dtype("complex128")),
]
DTYPES_BY_NUMBER = {number: dtype for number, _, dtype in _DTYPES}
DTYPES_BY_NAME = {name: dtype for _, name, dtype in _DTYPES}


@dataclass(frozen=True)
class Value:
    """A tensor as the program declares it."""

    variable: str | int
    """Where it is kept. An op that works in place gives a result in its operand's variable."""
    shape: Shape = ()
    """A size of -1 is decided at run time. The others are only hints."""
    dtype: DType | None = None
    has_lod: bool = False
    is_sequence: bool = False
    """Whether it is a list of tensors, which Paddle calls an array."""
    stops_gradient: bool = False
    """Whether the author froze this parameter, or has no gradient pass through this result."""


Operand: TypeAlias = Value | list[Value] | Array | None
"""An array is what a .pdmodel has as an attribute, where a .json has an operand."""


@dataclass
class Op:
    """One step of a program."""

    name: str
    saved_as: str
    operands: list[Operand]
    results: list[Value | list[Value] | None]
    attributes: dict[str, Any] = field(default_factory=dict)
    blocks: list["Block"] = field(default_factory=list)
    """The branches of an `if`, or the body of a loop."""
    oddity: str = ""
    """What the op was saved with that its operands and attributes here do not say."""
    has_spare_attributes: bool = False
    """Whether it also carries settings for kernels, passes and training, as in a .pdmodel."""


@dataclass
class Block:
    """Ops that run in order. They may read and write the variables of the blocks around them."""

    ops: list[Op] = field(default_factory=list)
    arguments: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)

    def walk(self) -> Iterator[Op]:
        """Yields the ops, with those of their blocks."""
        for op in self.ops:
            yield op
            for block in op.blocks:
                yield from block.walk()

    def written(self) -> dict[str | int, Value]:
        """Returns what the ops write, by its variable."""
        return {value.variable: value for op in self.walk() for value in flat(op.results)}


@dataclass
class PaddleProgram:
    """A program that was saved for inference."""

    block: Block = field(default_factory=Block)
    inputs: dict[str, Value] = field(default_factory=dict)
    outputs: list[tuple[str, Value]] = field(default_factory=list)
    parameters: dict[str, Value] = field(default_factory=dict)
    """Those that the parameter file holds."""

    @property
    def has_state(self) -> bool:
        """Whether a run changes a parameter."""
        written = self.block.written()
        return any(value.variable in written for value in self.parameters.values())


def flat(items: Sequence[Operand]) -> list[Value]:
    """Returns the values among an op's operands or results."""
    nested = (item if isinstance(item, list) else [item] for item in items)
    return [value for values in nested for value in values if isinstance(value, Value)]


def declared_shape(sizes: Sequence[Any]) -> Shape:
    """Returns the shape of these sizes. Paddle 2.6 did arithmetic on -1, and so has such as -2."""
    if not all(type(size) is int and size < 2**63 for size in sizes):
        raise ValueError(f"{sizes} is not a shape")
    return tuple(max(size, -1) for size in sizes)
