"""Moving arrays between a Python script and the Java objects that it holds through JPype."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndbridge.array import frames, handles
from ndbridge.array.manager import NDManager
from ndbridge.array.ndarray import NDArray
from ndbridge.jvm.calls import wire
from ndbridge.jvm.driving.exceptions import python_errors
from ndbridge.jvm.hosting import connection
from ndbridge.jvm.hosting.startup import start_jvm
from ndbridge.memory import borrow
from ndbridge.memory.dtypes import STRING, Array
from ndbridge.memory.layout import address_of
from ndbridge.ops.table.declare import Operand, as_value
from ndbridge.ops.values import Value, dense

_MAX_BUFFER_BYTES = 2**31 - 1


def java(name: str) -> Any:
    """Returns a Java class, and starts the JVM if none is running."""
    start_jvm()
    import jpype

    return jpype.JClass(name)


def values_of(java_arrays: Sequence[Any]) -> list[Value]:
    """Returns our own Java arrays' memory, which it holds, and copies of other engines' arrays."""
    listed = java("java.util.ArrayList")(list(java_arrays))
    with python_errors():
        lent = java("org.ndbridge.internal.Interop").toPython(listed)
    return [handles.table.pop(int(handle)) for handle in lent]


def from_java(ndarray: Any, manager: NDManager | None = None) -> NDArray:
    """Returns a DJL NDArray as a Python one, which stays valid after that is closed.

    An array of this engine is shared. One of another engine is copied.
    """
    if not isinstance(ndarray, java("ai.djl.ndarray.NDArray")):
        raise TypeError(f"from_java takes a DJL NDArray, not {type(ndarray).__name__}")
    return NDArray(manager or NDManager(), *values_of([ndarray]))


def to_java(array: Operand, manager: Any) -> Any:
    """Returns an NDArray, a NumPy array or a DLPack producer as a DJL NDArray of `manager`.

    This engine shares the memory and holds it. Another engine gets a copy of its own.
    """
    if not isinstance(manager, java("ai.djl.ndarray.NDManager")):
        raise TypeError(f"to_java takes a DJL NDManager, not {type(manager).__name__}")
    value = as_value(frames.to_array(array) if frames.is_pandas(array) else array)
    if not hasattr(value, "shape"):
        value = NDManager().create(value)._get()
    with python_errors():
        if isinstance(manager.getEngine(), java("org.ndbridge.internal.BridgeEngine")):
            return _share(value, manager)
        return _copy_to_engine(dense(value), manager)


def _share(value: Value, manager: Any) -> Any:
    handle = handles.register(value, handles.PYTHON)
    try:
        return java("org.ndbridge.internal.Interop").fromPython(handle, manager)
    finally:
        handles.release(handle)


def _copy_to_engine(array: Array, manager: Any) -> Any:
    import jpype

    shape = java("ai.djl.ndarray.types.Shape")(jpype.JArray(jpype.JLong)(list(array.shape)))
    if array.dtype == STRING:
        return manager.create(jpype.JArray(jpype.JString)(list(array.flat)), shape)
    if array.nbytes > _MAX_BUFFER_BYTES:
        raise ValueError(f"another engine takes at most 2 GiB at once, not {array.nbytes} bytes")
    dtype = java("ai.djl.ndarray.types.DataType").values()[wire.ORDINALS[array.dtype]]
    source = np.require(borrow.view_of(array), requirements=["C", "A"])
    order = java("java.nio.ByteOrder").nativeOrder()
    window = connection.host().window(address_of(source), source.nbytes).order(order)
    if manager.getEngine().getEngineName() != "PyTorch":
        buffer = manager.allocateDirect(source.nbytes).put(window).rewind()
        return manager.create(buffer, shape, dtype)
    # There only the first wrapper holds a buffer, and a view or a module's state would outlive it.
    # A duplicate is PyTorch's own memory. `source` is held until it has been made.
    with manager.create(window, shape, dtype) as alias:
        return alias.duplicate()
