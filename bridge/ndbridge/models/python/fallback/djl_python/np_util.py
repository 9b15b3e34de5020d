"""The bytes of DJL's `NDList.encode`, to and from NumPy arrays."""

import io
import itertools
import math
import struct
from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np

_MAGIC, _VERSION = "NDAR", 3
_UNKNOWN_LAYOUT = "?".encode("utf-16-be")
_NUMBERS = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
_DTYPES: dict[str, np.dtype[Any]] = {
    "BOOLEAN": np.dtype(bool),
    "BFLOAT16": np.dtype(ml_dtypes.bfloat16),
    **{name.upper(): np.dtype(name) for name in _NUMBERS.split()},
}


def has_arrays(data: bytes | bytearray) -> bool:
    """Tells whether `data` starts as what `from_nd_list` reads."""
    return data.startswith((b"\x93NUMPY", b"PK\3\4")) or data.startswith(_text(_MAGIC), 4)


def from_nd_list(encoded: bytes | bytearray) -> list[Any]:
    """Returns copies of the arrays in an encoded NDList, or in an `.npy` or `.npz` file."""
    if encoded.startswith(b"\x93NUMPY"):
        return [np.load(io.BytesIO(encoded))]
    if encoded.startswith(b"PK"):
        with np.load(io.BytesIO(encoded)) as archive:
            return list(archive.values())
    reader = _Reader(encoded)
    return [reader.array() for _ in range(reader.number(">I"))]


def to_nd_list(np_list: Any, labels: Sequence[str | None] = ()) -> bytearray:
    """Encodes an array, or a list of them. `labels` are their names in the NDList."""
    arrays = list(map(np.asarray, np_list if isinstance(np_list, list | tuple) else [np_list]))
    out = bytearray(struct.pack(">I", len(arrays)))
    for array, label in itertools.zip_longest(arrays, labels):
        names = [name for name, dtype in _DTYPES.items() if dtype.name == array.dtype.name]
        if not names and not all(isinstance(item, str) for item in array.flat):
            raise TypeError(f"an NDList cannot hold {array.dtype}")
        out += _text(_MAGIC) + struct.pack(">IB", _VERSION, bool(label))
        out += _text(label) if label else b""
        out += _text("default") + _text(names[0] if names else "STRING")
        out += struct.pack(f">I{array.ndim}qI", array.ndim, *array.shape, array.ndim)
        out += _UNKNOWN_LAYOUT * array.ndim
        if names:
            out += b"<" + struct.pack(">I", array.nbytes)
            out += array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
        else:
            out += struct.pack(">I", array.size) + b"".join(map(_text, array.flat))
    return out


def _text(text: str) -> bytes:
    """Encodes as Java's `writeUTF` does: each UTF-16 unit by itself, and NUL in two bytes."""
    units = np.frombuffer(text.encode("utf-16-le", "surrogatepass"), "<u2")
    data = "".join(map(chr, units)).encode("utf-8", "surrogatepass").replace(b"\0", b"\xc0\x80")
    return struct.pack(">H", len(data)) + data


class _Reader:
    def __init__(self, data: bytes | bytearray) -> None:
        self._rest = memoryview(data)

    def take(self, count: int) -> memoryview:
        if count > len(self._rest):
            raise ValueError("this is not a whole encoded NDList")
        taken, self._rest = self._rest[:count], self._rest[count:]
        return taken

    def number(self, layout: str) -> int:
        return int(struct.unpack(layout, self.take(struct.calcsize(layout)))[0])

    def text(self) -> str:
        data = bytes(self.take(self.number(">H"))).replace(b"\xc0\x80", b"\0")
        units = data.decode("utf-8", "surrogatepass").encode("utf-16-le", "surrogatepass")
        return units.decode("utf-16-le", "surrogatepass")

    def array(self) -> Any:
        if self.text() != _MAGIC or not 1 <= (version := self.number(">I")) <= _VERSION:
            raise ValueError("this is not an encoded NDList")
        if version > 1 and self.number("B"):
            self.text()  # Its name.
        self.text()  # Its sparse format.
        kind = self.text()
        shape = [self.number(">Q") for _ in range(self.number(">I"))]
        self.take(len(_UNKNOWN_LAYOUT) * self.number(">I"))
        if kind == "STRING":
            return np.array([self.text() for _ in range(self.number(">I"))], object).reshape(shape)
        if kind not in _DTYPES:
            raise ValueError(f"NumPy has no dtype for an NDList's {kind}")
        is_big_endian = version > 2 and self.number("B") == ord(">")
        dtype = _DTYPES[kind]
        data = self.take(self.number(">I"))
        if len(data) != math.prod(shape) * dtype.itemsize:
            raise ValueError(f"{len(data)} bytes are not an array of {dtype} with shape {shape}")
        stored = dtype.newbyteorder(">" if is_big_endian else "<")
        return np.frombuffer(data, stored).reshape(shape).astype(dtype)
