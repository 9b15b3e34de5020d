"""Memory crossing between Java and Python. `Incoming.java` and `Outgoing.java` choose the way."""

import math
from typing import Any

import jpype.nio
import numpy as np

from ndbridge.jvm.calls.wire import JavaObject
from ndbridge.memory import borrow as borrowing
from ndbridge.memory import context, exports
from ndbridge.memory.dtypes import Array, DType
from ndbridge.memory.layout import Shape, address_of
from ndbridge.ops import dispatch
from ndbridge.ops.values import Value, dense


def borrow(buffer: Any, shape: Shape, dtype: DType) -> Array:
    """Returns an array over a direct ByteBuffer, which it holds until its last view dies."""
    return borrowing.from_bytes(memoryview(buffer), shape, dtype)


def reimport(
    start: int, size: int, offset: int, read_only: bool, shape: Shape, dtype: DType
) -> Array | None:
    """Returns an array over part of one of our exports, and holds it; else None."""
    exported = exports.find(start, size)
    if exported is None:
        return None
    nbytes = math.prod(shape) * dtype.itemsize
    array = exported[offset : offset + nbytes].view(dtype).reshape(shape)
    array.flags.writeable = not read_only
    return array


def from_bytes(data: memoryview, shape: Shape, dtype: DType) -> Array:
    """Returns a copy of bytes that came inside a call."""
    return context.adopt(np.ndarray(shape, dtype, data).copy())


def to_bytes(value: Value) -> bytes:
    """Returns a copy of the elements, to go inside a reply."""
    array: Array = dense(value)
    return array.tobytes()


def lease(value: Value) -> tuple[Array, int]:
    """Returns the elements in C order and their address, valid until Java releases the former."""
    array: Array = dense(value)
    array = array if array.flags.c_contiguous else context.copy_of(array)
    return array, address_of(array)


def lease_new(shape: Shape, dtype: DType) -> tuple[Array, int, Array]:
    """Returns a lease for Java to fill, and the array that it fills."""
    array = context.alloc(shape, dtype)
    return array, address_of(array), array


def export(value: Value, budget: int) -> tuple[JavaObject, bool] | None:
    """Returns a ByteBuffer that holds the memory and whether it may be written, or None."""
    array = dispatch.expose(value)
    exported = exports.export(array, budget) if array.flags.c_contiguous else None
    if exported is None:
        return None
    return JavaObject(jpype.nio.convertToDirectBuffer(exported)), bool(array.flags.writeable)
