"""Memory crossing between Java and Python. `Incoming.java` and `Outgoing.java` choose the way."""

import math
from typing import NamedTuple

import numpy as np

from ndbridge import _native
from ndbridge.jvm.calls.registry import JavaBuffer, JavaDType, JavaHandle, JavaShape, service
from ndbridge.memory import borrow as borrowing
from ndbridge.memory import context, exports
from ndbridge.memory.dtypes import STRING, Array
from ndbridge.memory.layout import address_of
from ndbridge.ops import dispatch
from ndbridge.ops.values import dense


class Lease(NamedTuple):
    """Elements in C order, whose address is valid until Java releases `array`."""

    array: JavaHandle
    address: int


class Export(NamedTuple):
    """Bytes whose address is valid until Java releases the handle `hold`."""

    hold: int
    address: int
    writable: bool


@service(shallow=True)
def borrow(buffer: JavaBuffer, shape: JavaShape, dtype: JavaDType) -> JavaHandle:
    """Returns an array over a direct ByteBuffer, which it holds until its last view dies."""
    return borrowing.from_bytes(memoryview(buffer), shape, dtype)


@service(shallow=True)
def reimport(
    start: int, size: int, offset: int, read_only: bool, shape: JavaShape, dtype: JavaDType
) -> JavaHandle | None:
    """Returns an array over part of one of our exports, and holds it; else None."""
    exported = exports.find(start, size)
    if exported is None:
        return None
    nbytes = math.prod(shape) * dtype.itemsize
    array = exported[offset : offset + nbytes].view(dtype).reshape(shape)
    array.flags.writeable = not read_only
    return array


@service(shallow=True)
def from_bytes(data: bytes, shape: JavaShape, dtype: JavaDType) -> JavaHandle:
    """Returns a copy of bytes that came inside a call."""
    return context.adopt(np.ndarray(shape, dtype, data).copy())


@service(shallow=True)
def to_bytes(value: JavaHandle) -> bytes:
    """Returns a copy of the elements, to go inside a reply."""
    array: Array = dense(value)
    return array.tobytes()


@service(shallow=True)
def from_strings(strings: list[str | None], shape: JavaShape) -> JavaHandle:
    if None in strings or len(strings) != math.prod(shape):
        raise ValueError(f"shape {shape} needs {math.prod(shape)} strings, none of them null")
    array = context.alloc(shape, STRING)
    array.reshape(-1)[:] = strings
    return array


@service(shallow=True)
def to_strings(value: JavaHandle) -> list[str]:
    if value.dtype != STRING:
        raise ValueError(f"the array holds {value.dtype}, not strings")
    return list(dense(value).flat)


@service(shallow=True)
def lease(value: JavaHandle) -> Lease:
    """Lets Java read the elements."""
    array: Array = dense(value)
    if not array.flags.c_contiguous:
        array, strided = context.alloc(array.shape, array.dtype), array
        dispatch.ops["_assign"].write([array, (), strided])
    return Lease(array, address_of(array))


@service(shallow=True)
def lease_new(shape: JavaShape, dtype: JavaDType) -> Lease:
    """Returns a new array, for Java to fill."""
    array = context.alloc(shape, dtype)
    return Lease(array, address_of(array))


@service(shallow=True)
def export(value: JavaHandle, budget: int) -> Export | None:
    """Lets Java share the memory, if it is contiguous and the budget allows."""
    array = dispatch.expose(value)
    address = address_of(array)
    exported = exports.export(array, address, budget) if array.flags.c_contiguous else None
    if exported is None:
        return None
    return Export(_native.hold_export(exported), address, array.flags.writeable)
