"""DJL's own encoding of arrays, which `NDList.encode` writes and .params files hold.

DJL's reader allocates whatever a header claims. This one takes memory only for bytes that came.
"""

import math
import struct
from collections.abc import Generator, Sequence
from typing import TypeAlias, TypeVar

import numpy as np

from ndbridge.memory.dtypes import ALL, STRING, Array, DType, name_of
from ndbridge.memory.layout import MAX_RANK, Shape, checked_shape

Result = TypeVar("Result")
Reading: TypeAlias = Generator[int, bytes, Result]
"""Yields how many bytes it needs next, and is sent just those. So any stream can feed it."""
Named: TypeAlias = tuple[str | None, Array]

_MAGIC, _VERSION = b"\0\4NDAR", 3
_UNKNOWN_LAYOUT = "?".encode("utf-16-be")
_BLOCK_BYTES = 1 << 16
_NAMES = {dtype: name_of(dtype).upper() for dtype in ALL}
_DTYPES = {name: dtype for dtype, name in _NAMES.items()}


def is_encoded(data: bytes | bytearray) -> bool:
    """Tells whether `data` starts as a list of one array or more."""
    return data.startswith(_MAGIC, 4)


def encode(arrays: Sequence[Named]) -> bytearray:
    """Returns the bytes of a list of arrays, each of a dtype that DJL has."""
    out = bytearray(struct.pack(">I", len(arrays)))
    for name, array in arrays:
        out += _MAGIC + struct.pack(">I?", _VERSION, bool(name))
        out += _encode_text(name) if name else b""
        out += _encode_text("default") + _encode_text(_NAMES[array.dtype])
        out += struct.pack(f">I{array.ndim}qI", array.ndim, *array.shape, array.ndim)
        out += _UNKNOWN_LAYOUT * array.ndim
        if array.dtype == STRING:
            out += struct.pack(">I", array.size) + b"".join(map(_encode_text, array.flat))
        else:
            out += b"<" + struct.pack(">I", array.nbytes) + array.tobytes()
    return out


def decode(data: bytes | bytearray) -> list[Named]:
    """Returns copies of the arrays in the bytes of a list."""
    reading, at = _read_list(), 0
    try:
        wanted = next(reading)
        while at + wanted <= len(data):
            start, at = at, at + wanted
            wanted = reading.send(bytes(data[start:at]))
    except StopIteration as end:
        arrays: list[Named] = end.value
        return arrays
    raise ValueError(f"the encoded NDList is truncated after {len(data)} bytes")


def read_array() -> Reading[Named]:
    """Reads one array, which the caller owns, and no byte beyond it."""
    if (yield len(_MAGIC)) != _MAGIC:
        raise ValueError("this is not an array in DJL's encoding")
    version = int.from_bytes((yield 4), "big")
    if not 1 <= version <= _VERSION:
        raise ValueError(f"an encoded array has the unknown version {version}")
    name = (yield from _read_text()) if version > 1 and (yield 1) != b"\0" else None
    yield from _read_text()  # The sparse format. The elements are dense in any case.
    kind = yield from _read_text()
    if kind not in _DTYPES:
        raise ValueError(f"an encoded array has the unknown dtype {kind!r}")
    dtype, rank = _DTYPES[kind], (yield from _read_rank())
    shape = checked_shape(struct.unpack(f">{rank}q", (yield 8 * rank)), dtype)
    yield len(_UNKNOWN_LAYOUT) * (yield from _read_rank())
    if dtype == STRING:
        return name, (yield from _read_strings(shape))
    is_big_endian = version > 2 and (yield 1) == b">"
    array = yield from _read_numbers(shape, dtype)
    if is_big_endian:  # By unsigned parts, which also suits complex numbers and bfloat16.
        array.reshape(-1).view(f"u{array.real.itemsize}").byteswap(inplace=True)
    return name, array


def _read_list() -> Reading[list[Named]]:
    arrays = []
    for _ in range(int.from_bytes((yield 4), "big")):
        arrays.append((yield from read_array()))
    return arrays


def _read_rank() -> Reading[int]:
    rank = int.from_bytes((yield 4), "big")
    if rank > MAX_RANK:
        raise ValueError(f"an encoded shape claims {rank} axes")
    return rank


def _read_strings(shape: Shape) -> Reading[Array]:
    count = int.from_bytes((yield 4), "big")
    if count != math.prod(shape):
        raise ValueError(f"an encoded array of shape {shape} claims {count} strings")
    strings = []
    for _ in range(count):
        strings.append((yield from _read_text()))
    return np.array(strings, STRING).reshape(shape)


def _read_numbers(shape: Shape, dtype: DType) -> Reading[Array]:
    length = int.from_bytes((yield 4), "big")
    if length != math.prod(shape) * dtype.itemsize:
        raise ValueError(
            f"an encoded array of {name_of(dtype)} and shape {shape} claims {length} bytes"
        )
    data = bytearray()
    while len(data) < length:
        data += yield min(length - len(data), _BLOCK_BYTES)
    return np.frombuffer(data, dtype).reshape(shape)


def _read_text() -> Reading[str]:
    data = (yield int.from_bytes((yield 2), "big")).replace(b"\xc0\x80", b"\0")
    units = data.decode("utf-8", "surrogatepass").encode("utf-16-le", "surrogatepass")
    return units.decode("utf-16-le", "surrogatepass")


def _encode_text(text: str) -> bytes:
    """Encodes as Java's `writeUTF` does: each UTF-16 unit by itself, and NUL in two bytes."""
    units = np.frombuffer(text.encode("utf-16-le", "surrogatepass"), "<u2")
    data = "".join(map(chr, units)).encode("utf-8", "surrogatepass").replace(b"\0", b"\xc0\x80")
    if len(data) >= 1 << 16:
        raise ValueError(f"an NDList holds strings of up to 65535 bytes, not {len(data)}")
    return struct.pack(">H", len(data)) + data
