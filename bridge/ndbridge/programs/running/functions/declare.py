"""The table of functions, and the small steps that they share.

A function takes an op's operands by position and its attributes by name, and returns a result or a
tuple of them. What older versions of ONNX have as an attribute arrives in the same parameter. One
that has the parameter `opset` gets the version, and one that has `outputs` the number of results.

A node goes to another runtime if no function takes its attributes, and so do the results that a
function leaves out.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from onnx import helper

from ndbridge.memory import context
from ndbridge.memory.dtypes import ALL, STRING, Array, DType
from ndbridge.ops.table import Tensor
from ndbridge.ops.values import dense

Item: TypeAlias = Any
"""A `Tensor`, or a list of them."""
Numbers: TypeAlias = Tensor | Sequence[int] | int
"""Whole numbers, in an operand or an attribute."""
_Function = TypeVar("_Function", bound=Callable[..., Any])

FUNCTIONS: dict[str, Callable[..., Any]] = {}


class UncoveredError(Exception):
    """A function does not cover this form of its op."""


def op(names: str) -> Callable[[_Function], _Function]:
    """Lists a function for these ops, which spaces separate."""

    def register(function: _Function) -> _Function:
        FUNCTIONS.update(dict.fromkeys(names.split(), function))
        return function

    return register


def only(is_covered: object) -> None:
    """Leaves the node to another runtime unless the function covers it."""
    if not is_covered:
        raise UncoveredError


def require(holds: object, reason: str) -> None:
    """Refuses the operands unless this holds."""
    if not holds:
        raise ValueError(reason)


def elements(x: Tensor) -> Array:
    """Returns the memory of `x`, to read it outside the tape."""
    array: Array = dense(x._get())
    return array


def tensor(values: Any, dtype: DType | None = None) -> Tensor:
    """Returns a copy of `values`, through which no gradient flows."""
    return Tensor(context.adopt(np.array(values, dtype)))


def ints(numbers: Numbers) -> list[int]:
    """Returns whole numbers as a list."""
    found = elements(numbers) if isinstance(numbers, Tensor) else numbers
    return [int(number) for number in np.ravel(found).tolist()]


def integer(number: Numbers) -> int:
    """Returns the only number."""
    found = ints(number)
    require(len(found) == 1, f"it takes one number, not {len(found)}")
    return found[0]


def is_float(x: Tensor) -> bool:
    """Tells whether `x` has a floating-point dtype."""
    return x.dtype.kind in "fV"


def dtype_of(number: int) -> DType:
    """Returns the dtype that ONNX gives this number, if it is a numeric one of the engine's."""
    dtype: DType = helper.tensor_dtype_to_np_dtype(number)
    only(dtype in ALL and dtype != STRING)
    return dtype


def where(condition: Tensor | Array, x: Tensor, other: Tensor | float) -> Tensor:
    """Returns `x` where the condition holds, and `other` elsewhere."""
    return x._select(condition if isinstance(condition, Tensor) else tensor(condition), other)


def pick(x: Tensor, places: Array, axis: int) -> Tensor:
    """Replaces an axis by the slices at `places`, none of which may be negative."""
    return x._take_along(tensor(places), axis)


def per_channel(values: Tensor, x: Tensor) -> Tensor:
    """Returns a number for each channel of `x`, in the shape that lines them up."""
    require(values.shape == x.shape[1:2], f"{values.shape} values do not fit shape {x.shape}")
    return values.reshape((*values.shape, *[1] * (x.ndim - 2)))


def padded(x: Tensor, ends: Sequence[tuple[int, int]], value: Tensor | float = 0) -> Tensor:
    """Pads the last axes by a count before and after each. A negative one cuts."""
    counts = [count for pair in reversed(ends) for count in pair]
    return x.pad(counts, value) if any(counts) else x
