"""Shapes and strides: what is valid, and how many bytes it takes."""

import math
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

from ndbridge.memory.dtypes import Array, DType

Shape: TypeAlias = tuple[int, ...]
Ints: TypeAlias = int | Sequence[int]
Ends: TypeAlias = tuple[tuple[int, int], ...]
"""The padding before and after each of some axes."""

_MAX_BYTES = 2**63 - 1
MAX_RANK = 64


def as_ints(values: Ints) -> tuple[int, ...]:
    """Returns one integer, or a sequence of them, as a tuple."""
    if type(values) is int:
        return (values,)
    if type(values) is tuple or type(values) is list:
        return tuple(map(operator.index, values))
    try:
        return (operator.index(values),)  # type: ignore[arg-type]
    except TypeError:
        return tuple(map(operator.index, values))  # type: ignore[arg-type]


def checked_shape(shape: Ints, dtype: DType) -> Shape:
    """Returns `shape` as a tuple, if an array of that shape can exist."""
    sizes = as_ints(shape)
    if len(sizes) > MAX_RANK:
        raise ValueError(f"an array has at most {MAX_RANK} dimensions, not {len(sizes)}")
    if sizes and min(sizes) < 0:
        raise ValueError(f"shape {sizes} has a negative size")
    if math.prod(filter(None, sizes)) * dtype.itemsize > _MAX_BYTES:
        raise ValueError(f"shape {sizes} overflows a 64-bit byte count")
    return sizes


def strided_nbytes(shape: Shape, strides: Shape, dtype: DType) -> int:
    """Returns the bytes that `shape` reaches with `strides`, which count elements."""
    if len(strides) != len(shape):
        raise ValueError(f"shape {shape} and strides {strides} differ in rank")
    if strides and min(strides) < 0:
        raise ValueError(f"strides {strides} include a negative stride")
    last = sum(stride * (size - 1) for size, stride in zip(shape, strides, strict=True))
    elements = 0 if 0 in shape else 1 + last
    if max((elements, *strides)) * dtype.itemsize > _MAX_BYTES:
        raise ValueError(f"shape {shape} with strides {strides} overflows a 64-bit byte count")
    return elements * dtype.itemsize


def address_of(array: Array) -> int:
    """Returns the address of the first element. It is valid only while `array` is held."""
    return int(array.__array_interface__["data"][0])


def byte_interface(address: int, nbytes: int) -> dict[str, Any]:
    """Returns the `__array_interface__` of writable bytes. It holds nothing."""
    return {"version": 3, "data": (address, False), "shape": (nbytes,), "typestr": "|u1"}
