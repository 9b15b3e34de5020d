"""Reads and writes Paddle's parameter files, and checks them, which Paddle does not."""

import math
import os
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

import numpy as np
from google.protobuf.message import DecodeError

from ndbridge.errors import MalformedModelError
from ndbridge.memory.dtypes import Array
from ndbridge.programs.paddle.messages import TensorMessage
from ndbridge.programs.paddle.program import DTYPES_BY_NUMBER, Value

_MOST_LOD_LEVELS = 16
_LONGEST_HEADER = 4096


def read(path: Path, expected: Mapping[str, Value]) -> dict[str, Array]:
    """Returns arrays that the caller owns. The file has them in the order of their names."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if expected and not size:
            raise MalformedModelError(f"{path} is empty")
        try:
            arrays = list(_tensors(file, size))
        except (struct.error, DecodeError, ValueError, KeyError):
            raise MalformedModelError(f"{path} is truncated, or holds no parameters") from None
    if len(arrays) < len(expected):
        raise MalformedModelError(
            f"{path} is truncated: the program needs more than its {size} bytes"
        )
    if len(arrays) > len(expected):
        raise MalformedModelError(
            f"{path} belongs to another program: it has {len(arrays)} parameters, "
            f"not {len(expected)}"
        )
    found = dict(zip(sorted(expected), arrays, strict=True))
    for name, array in found.items():
        shape = expected[name].shape
        if -1 not in shape and math.prod(shape) != array.size:
            raise MalformedModelError(
                f"{path} belongs to another program: {name} has shape {array.shape}, not {shape}"
            )
    return found


def write(file: IO[bytes], arrays: Mapping[str, Array]) -> None:
    """Writes what `read` reads."""
    numbers = {dtype: number for number, dtype in DTYPES_BY_NUMBER.items()}
    for _, array in sorted(arrays.items()):
        header = TensorMessage(data_type=numbers[array.dtype], dims=array.shape).SerializeToString()
        file.write(struct.pack("<IQII", 0, 0, 0, len(header)) + header)
        file.write(array.tobytes())


def _tensors(file: IO[bytes], size: int) -> Iterator[Array]:
    while file.tell() < size:
        version, levels = struct.unpack("<IQ", file.read(12))
        if version or levels > _MOST_LOD_LEVELS:
            raise ValueError
        for _ in range(levels):
            file.seek(min(size, *struct.unpack("<Q", file.read(8))), os.SEEK_CUR)
        _, length = struct.unpack("<II", file.read(8))
        header = TensorMessage.FromString(file.read(min(length, _LONGEST_HEADER)))
        if not header.HasField("data_type") or min(header.dims, default=0) < 0:
            raise ValueError
        dtype, count = DTYPES_BY_NUMBER[header.data_type], math.prod(header.dims)
        if count * dtype.itemsize > size - file.tell():
            raise ValueError
        yield np.fromfile(file, dtype, count).reshape(header.dims)
