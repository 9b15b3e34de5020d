"""Plans: the kernel and the conversions that a call needs, worked out once for its operands' kinds.

An operand's kind is all that the dtype rules look at: an array's dtype and whether it has an axis,
or a number's type. Calls with operands of the same kinds share a plan.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy import ndarray

from ndbridge.memory.dtypes import DType
from ndbridge.ops.operands import as_array, is_numeric_array

Step: TypeAlias = Callable[..., Any]
Plan: TypeAlias = tuple[Step, Step]
"""A function of a call's arguments, and one that makes its result the engine's own."""


def kind_of(operand: Any) -> Any:
    """Returns the kind of a plain array, a number, or a list of those."""
    if type(operand) is ndarray:
        return operand.dtype if operand.ndim else (operand.dtype,)
    return frozenset(map(kind_of, operand)) if isinstance(operand, list) else type(operand)


def is_plain_real(operand: Any) -> bool:
    """Tells whether an operand is a real number, or a plain array of one of NumPy's real dtypes."""
    if type(operand) is ndarray:
        return operand.dtype.kind in "biuf"
    return isinstance(operand, int | float | np.floating | np.integer)


def unchanged(result: Any) -> Any:
    """The second step of a plan whose result is the engine's already."""
    return result


def with_defaults(function: Step, defaults: tuple[Any, ...]) -> Step:
    """Returns `function` with its last arguments filled in."""
    return (lambda *args: function(*args + defaults)) if defaults else function


def with_conversions(function: Step, conversions: Mapping[int, Step]) -> Step:
    """Returns `function` with the arguments at some positions converted first."""
    steps = tuple(conversions.items())
    if list(conversions) == [1]:  # The commonest case, as in `x.add(1)`, needs no list.
        second = conversions[1]
        return lambda x, y, *rest: function(x, second(y), *rest)

    def convert_and_call(*given: Any) -> Any:
        args = list(given)
        for at, convert in steps:
            args[at] = convert(args[at])
        return function(*args)

    return convert_and_call if steps else function


def in_dtype(function: Step, dtype: DType, operands: Mapping[int, Any]) -> Step:
    """Returns a kernel that takes operands like `operands`, at their positions, as `dtype`."""
    foreign = {at: x for at, x in operands.items() if not _is_array_of(x, dtype)}
    if isinstance(function, np.ufunc) and dtype.kind != "O":
        # A ufunc converts in blocks, where a cast would copy the whole operand first.
        arrays = [at for at, x in foreign.items() if is_numeric_array(x)]
        foreign = {
            at: x for at, x in foreign.items() if at not in arrays and type(x) is not dtype.type
        }
        if arrays:
            signature = (dtype,) * function.nin + (None,)
            function = functools.partial(function, signature=signature, casting="unsafe")
    return with_conversions(function, {at: _converter(x, dtype) for at, x in foreign.items()})


def _is_array_of(operand: Any, dtype: DType) -> bool:
    if isinstance(operand, list):
        return all(_is_array_of(item, dtype) for item in operand)
    return type(operand) is ndarray and operand.dtype == dtype


def _converter(operand: Any, dtype: DType) -> Step:
    if isinstance(operand, list):
        return lambda items: [as_array(item, dtype) for item in items]
    if dtype.kind == "f" and isinstance(operand, float | np.floating | np.integer):
        return lambda number: np.asarray(number, dtype)
    return lambda value: as_array(value, dtype)
