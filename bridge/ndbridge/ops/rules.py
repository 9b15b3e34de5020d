"""Dtype rules: which dtype an op computes in, given its operands. They follow PyTorch."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ndbridge.memory.dtypes import (
    BFLOAT16,
    BOOL,
    COMPLEX64,
    FLOAT32,
    HALVES,
    INT64,
    STRING,
    DType,
    name_of,
)

_CATEGORIES = {"b": 0, "u": 1, "i": 1, "f": 2, "V": 2, "c": 3, "O": 4}
_PYTHON_SCALARS = {bool: BOOL, int: INT64, float: FLOAT32, complex: COMPLEX64, str: STRING}
_FLOATING = 2


def category(dtype: DType) -> int:
    """Ranks booleans below integers, floats, complex numbers and strings, in that order."""
    return _CATEGORIES[dtype.kind]


def is_scalar(value: object) -> bool:
    """Tells whether `value` is a Python scalar that an op takes as an operand."""
    return type(value) in _PYTHON_SCALARS


def promote(first: DType, second: DType) -> DType:
    """Returns the dtype of a result whose operands have equal say."""
    if first == second:
        return first
    if category(first) != category(second):
        return max(first, second, key=category)
    if {first, second} == HALVES:
        return FLOAT32
    if BFLOAT16 in (first, second):
        return second if first == BFLOAT16 else first
    wider = np.promote_types(first, second)
    if category(wider) != category(first):
        raise TypeError(f"no integer dtype holds both {first} and {second}")
    return wider


def tier(operand: Any) -> int:
    """Returns 0 for an array with axes, 1 for one without, and 2 for a Python scalar."""
    return 2 if is_scalar(operand) else 0 if operand.shape else 1


def common(operands: Sequence[Any]) -> DType:
    """Promotes operands in three tiers: arrays, then 0-d arrays, then Python scalars.

    A lower tier has a say only if it is of a higher category.
    """
    dtypes: set[DType | None] = {getattr(operand, "dtype", None) for operand in operands}
    if len(dtypes) == 1 and (only := dtypes.pop()) is not None:
        return only
    tiers: tuple[list[DType], ...] = ([], [], [])
    for operand in operands:
        dtype = _PYTHON_SCALARS[type(operand)] if is_scalar(operand) else operand.dtype
        tiers[tier(operand)].append(dtype)
    return max((functools.reduce(promote, found) for found in tiers if found), key=category)


def _floating(operands: Sequence[Any]) -> DType:
    dtype = common(operands)
    return dtype if category(dtype) >= _FLOATING else FLOAT32


def _with_double(operands: Sequence[Any]) -> DType:
    return common([*operands, np.zeros(())])


def _first(operands: Sequence[Any]) -> DType:
    dtype: DType = operands[0].dtype
    return dtype


def _same(operands: Sequence[Any]) -> DType:
    dtypes = [common([operand]) for operand in operands]
    if len(set(dtypes)) > 1:
        raise TypeError(f"the arrays must have one dtype, not {', '.join(map(name_of, dtypes))}")
    return dtypes[0]


@dataclass(frozen=True)
class Rule:
    """How operands are converted for a kernel, and the words for it in the op reference."""

    name: str
    meaning: str
    compute_dtype: Callable[[Sequence[Any]], DType] | None


PROMOTE = Rule("promote", "the operands' common dtype", common)
BOUNDED = Rule("bounded", "as `promote`; a bound beyond its range counts as the limit", common)
UNWRAPPED = Rule("unwrapped", "as `promote`; a number beyond its range keeps its value", common)
FLOAT = Rule("float", "the common dtype, or float32 if that is an integer or boolean", _floating)
DOUBLE = Rule("double", "as `promote` gives for the array and a 0-d float64", _with_double)
COMPARE = Rule("compare", "boolean; the operands are compared by value", common)
LOGIC = Rule("logic", "boolean; any value but zero counts as true", lambda operands: BOOL)
TEST = Rule("test", "boolean", _first)
KEEP = Rule("keep", "that of the first array; other operands are converted to it", _first)
SAME = Rule("same", "that of the operands, which must all have the same one", _same)
SUM = Rule("sum", "int64 for integers and booleans, else that of the array", _first)
INDEX = Rule("index", "int64", _first)
OWN = Rule("own", "as the op's description says", None)
