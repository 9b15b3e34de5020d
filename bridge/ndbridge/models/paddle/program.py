"""Reads what a Paddle program declares, and checks its parameter files, which Paddle does not."""

import math
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ndbridge.errors import MalformedModelError
from ndbridge.memory.layout import Shape
from ndbridge.models.interface import Spec
from ndbridge.models.paddle.files import ModelFiles
from ndbridge.models.paddle.graph import (
    DTYPES_BY_NUMBER,
    Graph,
    Value,
    from_json,
    from_proto,
    protos,
)

# Ops that only read an input, and whose result is never its memory. Any other op might write to
# it, or pass it on to one that does, once Paddle's passes have made ops work in place.
_READERS = frozenset(
    "conv2d depthwise_conv2d conv2d_transpose conv3d matmul matmul_v1 mul fc linear_v2 pool2d "
    "pool3d embedding lookup_table shape shape64".split()
)
_MISREADINGS = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True)
class Program:
    """The parts of a program that a caller must get right."""

    inputs: list[Spec]
    outputs: list[Spec]
    parameters: dict[str, Shape]
    only_read: frozenset[str]
    """The inputs that the program is known neither to write nor to return."""
    kept_as: dict[str, str]
    """Where each output is after a run. A value that is returned twice has only its last name."""
    has_state: bool
    """Whether a run changes a parameter."""
    graph: Graph


def read(files: ModelFiles) -> Program:
    """Returns the program, if it and its parameters are whole."""
    content = files.program.read_bytes()
    if not content:
        raise MalformedModelError(f"{files.program} is empty")
    from google.protobuf.message import DecodeError

    try:
        program = _describe(from_json(content) if files.is_json else from_proto(content))
    except (*_MISREADINGS, DecodeError) as error:
        raise MalformedModelError(
            f"{files.program} is truncated, or is not a Paddle inference program ({error!r})"
        ) from None
    if files.parameters.is_file():
        _check_parameters(files.parameters, program.parameters)
        return program
    for name, shape in program.parameters.items():
        loose = files.program.parent / name
        if not loose.is_file():
            raise FileNotFoundError(
                f"the parameters of {files.program} are missing: {files.parameters}"
            )
        _check_parameters(loose, {name: shape})
    return program


def _describe(graph: Graph) -> Program:
    if not graph.outputs:
        raise ValueError("it has no outputs")
    for value in (*graph.inputs, *graph.outputs, *graph.parameters):
        if not isinstance(value.name, str):
            raise ValueError(f"{value.name!r} is not a name")
        if not all(type(size) is int and size < 2**63 for size in value.shape):
            raise ValueError(f"{value.shape} is not a shape")
    overwritten = {value for op in graph.ops for value in op.overwrites}

    def is_only_read(value: Value) -> bool:
        return value not in overwritten and all(op.name in _READERS for op in value.readers)

    fetches = [op for op in graph.ops if op.name == "fetch" and op.results]
    last_names = {op.operands[0]: op.results[0].name for op in fetches}
    return Program(
        [Spec(value.name, value.shape, value.dtype) for value in graph.inputs],
        [Spec(value.name, value.shape, value.dtype) for value in graph.outputs],
        {value.name: value.shape for value in graph.parameters},
        frozenset(value.name for value in graph.inputs if is_only_read(value)),
        {op.results[0].name: last_names[op.operands[0]] for op in fetches},
        any(value.is_parameter for value in overwritten),
        graph,
    )


def _check_parameters(path: Path, expected: dict[str, Shape]) -> None:
    """Walks the file, because Paddle loads one that lacks its last bytes without complaint."""
    size = path.stat().st_size
    if expected and not size:
        raise MalformedModelError(f"{path} is empty")
    from google.protobuf.message import DecodeError

    found = []
    with path.open("rb") as file:
        try:
            while file.tell() < size:
                found.append(_skip_tensor(file, size))
        except (struct.error, DecodeError, ValueError, KeyError, OSError):
            raise MalformedModelError(f"{path} is truncated, or holds no parameters") from None
        if file.tell() > size or len(found) < len(expected):
            raise MalformedModelError(
                f"{path} is truncated: the program needs more than its {size} bytes"
            )
    for (name, shape), actual in zip(sorted(expected.items()), found, strict=False):
        if -1 not in shape and math.prod(shape) != math.prod(actual):
            raise MalformedModelError(
                f"{path} belongs to another program: {name} has shape {actual}, not {shape}"
            )


def _skip_tensor(file: IO[bytes], size: int) -> Shape:
    version, levels = struct.unpack("<IQ", file.read(12))
    if version or levels > 16:
        raise ValueError
    for _ in range(levels):
        file.seek(min(size, *struct.unpack("<Q", file.read(8))), 1)
    _, length = struct.unpack("<II", file.read(8))
    tensor = protos().VarType.TensorDesc.FromString(file.read(min(length, 4096)))
    if not tensor.HasField("data_type") or min(tensor.dims, default=0) < 0:
        raise ValueError
    nbytes = math.prod(tensor.dims) * DTYPES_BY_NUMBER[tensor.data_type].itemsize
    file.seek(min(size, nbytes), 1)
    return tuple(tensor.dims)
