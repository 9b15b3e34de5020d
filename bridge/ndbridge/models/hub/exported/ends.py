"""Reads the names of an ONNX file's inputs and outputs, before any package is installed."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

_GRAPH, _INPUT, _OUTPUT, _NAME = 7, 11, 12, 1
_VARINT, _SIZED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}


def read(path: Path) -> tuple[set[str], set[str]]:
    """Skips the weights. A damaged file raises a ValueError."""
    names: dict[int, set[str]] = {_INPUT: set(), _OUTPUT: set()}
    with path.open("rb") as file:
        for _, graph_end in _fields(file, path.stat().st_size, _GRAPH):
            for side, end in _fields(file, graph_end, _INPUT, _OUTPUT):
                for _, name_end in _fields(file, end, _NAME):
                    names[side].add(file.read(name_end - file.tell()).decode())
    return names[_INPUT], names[_OUTPUT]


def _fields(file: IO[bytes], end: int, *wanted: int) -> Iterator[tuple[int, int]]:
    """Yields the number and the end of each wanted field, with the file at its start."""
    while file.tell() < end:
        number, kind = divmod(_varint(file), 8)
        if kind == _VARINT:
            _varint(file)
            continue
        size = _varint(file) if kind == _SIZED else _FIXED_BYTES.get(kind, end)
        if (field_end := file.tell() + size) > end:
            raise ValueError("it is truncated, or is not an ONNX file")
        if number in wanted and kind == _SIZED:
            yield number, field_end
        file.seek(field_end)


def _varint(file: IO[bytes]) -> int:
    value = 0
    for shift in range(0, 70, 7):
        if not (byte := file.read(1)):
            break
        value |= (byte[0] & 127) << shift
        if byte[0] < 128:
            return value
    raise ValueError("it is truncated, or is not an ONNX file")
