"""Plain values both ways: None, booleans, numbers, text, bytes, lists, dicts and arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ndbridge.array import frames
from ndbridge.jvm.driving.interop import java, to_java, values_of
from ndbridge.memory.dtypes import Array
from ndbridge.ops import dispatch

_BOXES = {bool: "Boolean", int: "Long", float: "Double", str: "String"}
_KINDS = {"String": str, "Boolean": bool, "Float": float, "Double": float, "Number": int}


def to_plain_java(value: Any, manager: Any) -> Any:
    """Returns `value` in Java's boxes and collections. Its arrays belong to `manager`."""
    import jpype

    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, jpype.JObject):
        return value
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return java("java.math.BigInteger")(f"{value:x}", 16)
    for kind, box in _BOXES.items():
        if isinstance(value, kind):
            return java(f"java.lang.{box}")(value)
    if isinstance(value, bytes | bytearray):
        return jpype.JArray(jpype.JByte)(value)
    if isinstance(value, list | tuple):
        items = java("java.util.ArrayList")()
        for item in value:
            items.add(to_plain_java(item, manager))
        return items
    if isinstance(value, Mapping) or frames.is_frame(value):
        entries = java("java.util.LinkedHashMap")()
        for key, item in value.items():
            entries.put(to_plain_java(key, manager), to_plain_java(item, manager))
        return entries
    return to_java(np.asarray(value) if hasattr(value, "__array_interface__") else value, manager)


def from_plain_java(value: Any) -> Any:
    """Returns what a Python model gave Java as Python values again, and closes its arrays."""
    import jpype

    if isinstance(value, java("ai.djl.ndarray.NDArray")):
        with value:
            return to_numpy(value)
    if isinstance(value, jpype.JArray(jpype.JByte)):
        return bytes(value)
    if isinstance(value, java("java.util.List")):
        return [from_plain_java(item) for item in value]
    if isinstance(value, java("java.util.Map")):
        return {unbox(key): from_plain_java(item) for key, item in value.items()}
    return unbox(value)


def to_numpy(java_array: Any) -> Array:
    """Returns the elements of any engine's array, which stay valid after it is closed."""
    return dispatch.expose(*values_of([java_array]))


def unbox(value: Any) -> Any:
    """Returns Java's text, boolean or number as Python's, and anything else as it is."""
    if isinstance(value, java("java.math.BigInteger")):
        return int(str(value.toString(16)), 16)
    kinds = (kind for name, kind in _KINDS.items() if isinstance(value, java(f"java.lang.{name}")))
    kind = next(kinds, None)
    return value if kind is None else kind(value)
