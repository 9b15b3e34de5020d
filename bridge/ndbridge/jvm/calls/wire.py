"""Values on a channel, as 64-bit words. `Encoder.java` and `Decoder.java` are the other side."""

import struct
from typing import Any

import numpy as np

from ndbridge.array import handles
from ndbridge.errors import ClosedError
from ndbridge.memory.dtypes import BFLOAT16, STRING, DType
from ndbridge.ops.values import Sparse, Tracked

# A positive word is a handle. Any other is a tag, which this follows:
_NULL, _TRUE, _FALSE = -1, -2, -3  # nothing
_LONG, _DOUBLE = -4, -5  # the number
_LONGS, _LIST = -6, -7  # a count, and that many words or values
_STRING, _BYTES = -8, -9  # a byte count, and UTF-16 or bytes, padded to a word
_OBJECT = -10  # nothing: the value is in the channel's slot
_DTYPE = -11  # an ordinal
_SCALAR = -12  # an ordinal, and a long or a double
_SLICE = -13  # three values
_ELLIPSIS = -14  # nothing
_MAP = -15  # a list of keys, and a list of values
_ARRAY = -16  # a handle, an ordinal, a sparse format, a rank, and the sizes

# By the ordinal of DJL's DataType. UNKNOWN is None.
DTYPES: tuple[Any, ...] = (
    *map(np.dtype, ("f4", "f8", "f2", "u1", "i4", "i1", "i8", "?", "c8")),
    None,
    STRING,
    BFLOAT16,
    *map(np.dtype, ("u8", "u4", "u2", "i2")),
)
ORDINALS: dict[DType, int] = {d: n for n, d in enumerate(DTYPES) if d is not None}

_CONSTANTS = {_NULL: None, _TRUE: True, _FALSE: False, _ELLIPSIS: ...}
_FORMATS = {"row_sparse": 1, "csr": 2, "coo": 3}
_ARRAYS = frozenset({np.ndarray, Tracked, Sparse})
_two_words = struct.Struct("qq").pack
_SMALL_BYTES = 4096
_ENCODING = ("utf-16-le", "surrogatepass")


class JavaObject:
    """A Java object in a reply."""

    def __init__(self, target: object) -> None:
        self.target = target


def register(value: Any) -> int:
    """Returns a new handle for Java."""
    handle = handles.next_handle()
    if type(value) is np.ndarray and value.base is None and value.nbytes <= _SMALL_BYTES:
        handle |= handles.SMALL
    handles.table[handle] = value
    return handle


class Reader:
    """Reads values from one buffer."""

    def __init__(self, buffer: memoryview, slot: Any) -> None:
        self._bytes = buffer
        self._words = buffer.cast("q")
        self._doubles = buffer.cast("d")
        self._slot = slot

    def first_word(self, at: int) -> int:
        """Returns the handle or tag at word `at`."""
        return self._words[at]

    def read(self, at: int, count: int) -> tuple[list[Any], int]:
        """Returns `count` values from word `at` on, and the word after them."""
        words = self._words
        values: list[Any] = []
        value: Any
        for _ in range(count):
            tag = words[at]
            at += 1
            if tag > 0:
                value = handles.table.get(tag)
                if value is None:
                    raise ClosedError("this NDArray was closed by another thread")
            elif tag == _LONGS:
                end = at + 1 + words[at]
                value, at = tuple(words[at + 1 : end]), end
            elif tag == _DTYPE:
                value, at = DTYPES[words[at]], at + 1
            elif tag == _BYTES:
                size, start = words[at], 8 * at + 8
                value, at = self._bytes[start : start + size], at + (size + 15) // 8
            elif tag == _LONG:
                value, at = words[at], at + 1
            elif tag in _CONSTANTS:
                value = _CONSTANTS[tag]
            elif tag == _SCALAR:
                dtype = DTYPES[words[at]]
                value = dtype.type((self._doubles if dtype.kind == "f" else words)[at + 1])
                at += 2
            elif tag == _LIST:
                value, at = self.read(at + 1, words[at])
            else:
                value, at = self._read_other(tag, at)
            values.append(value)
        return values, at

    def _read_other(self, tag: int, at: int) -> tuple[Any, int]:
        if tag == _STRING:
            size, start = self._words[at], 8 * (at + 1)
            return str(self._bytes[start : start + size], *_ENCODING), at + (size + 15) // 8
        if tag == _DOUBLE:
            return self._doubles[at], at + 1
        if tag == _SLICE:
            parts, at = self.read(at, 3)
            return slice(*parts), at
        if tag == _MAP:
            parts, at = self.read(at, 2)
            return dict(zip(*parts, strict=True)), at
        if tag == _OBJECT:
            return self._slot[0], at
        raise ValueError(f"Java sent the unknown tag {tag}")


def write(value: Any, out: bytearray, slot: Any) -> None:
    """Appends `value` to `out`. Each array in it gets a handle, which Java owns."""
    words: tuple[int, ...]
    if type(value) in _ARRAYS:
        form = _FORMATS[value.format] if type(value) is Sparse else 0
        shape = value.shape
        ordinal = ORDINALS[value.dtype]
        words = (_ARRAY, register(value), ordinal, form, len(shape), *shape)
    elif isinstance(value, str):
        data = value.encode(*_ENCODING)
        out += _two_words(_STRING, len(data))
        out += data + bytes(-len(data) % 8)
        return
    elif isinstance(value, (list, tuple)):
        out += _two_words(_LIST, len(value))
        for item in value:
            write(item, out, slot)
        return
    elif value is None or isinstance(value, bool):
        words = (_NULL if value is None else _TRUE if value else _FALSE,)
    elif isinstance(value, JavaObject):
        slot[0] = value.target
        words = (_OBJECT,)
    else:
        words = (_LONG, value)
    out += struct.pack(f"{len(words)}q", *words)
