"""Plain values and arrays as bytes. Reading them runs no code, and believes no size.

A message is a JSON text, and then the contents of its arrays and bytes in the order of the text.
There, each JSON object has one key, which says what it stands for.
"""

import json
import math
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from ndbridge.memory.dtypes import STRING, UINT8, Array, as_dtype, name_of

_LITERALS = frozenset({type(None), bool, int, float, str})


class Readable(Protocol):
    def readinto(self, buffer: Any, /) -> int | None: ...


def encode(value: Any) -> list[memoryview]:
    """Returns the text, and then the contents, which may share memory with `value`."""
    contents: list[memoryview] = []

    def describe(value: Any) -> Any:
        if type(value) in _LITERALS:
            return value
        if isinstance(value, (list, tuple)):
            return list(map(describe, value))
        if isinstance(value, Mapping):
            return {"dict": [[describe(key), describe(item)] for key, item in value.items()]}
        if isinstance(value, bytes):
            contents.append(memoryview(value))
            return {"bytes": len(value)}
        if value.dtype == STRING:
            return {"strings": [value.shape, list(value.flat)]}
        contents.append(np.ascontiguousarray(value).reshape(-1).view(UINT8).data)
        return {"array": [value.shape, name_of(value.dtype)]}

    text = json.dumps(describe(value), check_circular=False).encode()
    return [memoryview(text), *contents]


def decode(source: Readable, text_size: int, size: int, take: Callable[[Array], Array]) -> Any:
    """Reads a message of `size` bytes. `take` gets each array, which nothing else refers to."""

    def read(count: int) -> Array:
        nonlocal size
        if not 0 <= count <= size:
            raise ValueError(f"it claims {count} bytes, and has {size} left")
        size -= count
        data = np.empty(count, UINT8)
        rest = data.data
        while rest:
            if not (moved := source.readinto(rest)):
                raise ValueError("it is cut short")
            rest = rest[moved:]
        return data

    def build(tagged: dict[str, Any]) -> Any:
        match tagged:
            case {"dict": list(pairs)}:
                return dict(pairs)
            case {"bytes": int(count)}:
                return read(count).tobytes()
            case {"strings": [list(shape), list(items)]} if all(type(i) is str for i in items):
                return take(np.array(items, STRING).reshape(shape))
            case {"array": [list(shape), str(name)]} if all(type(n) is int for n in shape):
                dtype = as_dtype(name)
                return take(read(math.prod(shape) * dtype.itemsize).view(dtype).reshape(shape))
        raise ValueError(f"it has an unknown part {list(tagged)}")

    try:
        return json.loads(read(text_size).tobytes(), object_hook=build)
    except (ValueError, TypeError, OverflowError, RecursionError, SyntaxError) as error:
        raise ValueError(f"a message between processes is damaged: {error}") from None
