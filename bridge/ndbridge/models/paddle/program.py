"""Reads what a Paddle program declares, and checks its parameter files, which Paddle does not."""

import json
import math
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from ndbridge.errors import MalformedModelError
from ndbridge.kernels.paddle.loader import import_paddle
from ndbridge.memory.dtypes import BFLOAT16, DType
from ndbridge.memory.layout import Shape
from ndbridge.models.interface import Spec
from ndbridge.models.paddle.files import ModelFiles

# Each dtype's number in a .pdmodel, and its name in a .json.
_DTYPES: list[tuple[int, str, DType]] = [
    (0, "bool", np.dtype("bool")),
    (1, "i16", np.dtype("int16")),
    (2, "i32", np.dtype("int32")),
    (3, "i64", np.dtype("int64")),
    (4, "f16", np.dtype("float16")),
    (5, "f32", np.dtype("float32")),
    (6, "f64", np.dtype("float64")),
    (20, "ui8", np.dtype("uint8")),
    (21, "i8", np.dtype("int8")),
    (22, "bf16", BFLOAT16),
    (23, "c64", np.dtype("complex64")),
    (24, "c128", np.dtype("complex128")),
]
_BY_NUMBER = {number: dtype for number, _, dtype in _DTYPES}
_BY_NAME = {f"0.t_{name}": dtype for _, name, dtype in _DTYPES}
_DENSE_TENSOR = 7

# Ops that only read an input, and whose result is never its memory. Any other op might write to
# it, or pass it on to one that does, once Paddle's passes have made ops work in place.
_READERS = frozenset(
    "conv2d depthwise_conv2d conv2d_transpose conv3d matmul matmul_v2 mul fc linear_v2 pool2d "
    "pool3d embedding lookup_table lookup_table_v2 shape shape64".split()
)


@dataclass(frozen=True)
class Program:
    """The parts of a program that a caller must get right."""

    inputs: list[Spec]
    outputs: list[Spec]
    parameters: dict[str, Shape]
    only_read: frozenset[str]
    """The inputs that the program is known neither to write nor to return."""


def read(files: ModelFiles) -> Program:
    """Returns the program, if it and its parameters are whole."""
    content = files.program.read_bytes()
    if not content:
        raise MalformedModelError(f"{files.program} is empty")
    from google.protobuf.message import DecodeError

    try:
        program = _from_json(content) if files.program.suffix == ".json" else _from_proto(content)
    except (ValueError, LookupError, TypeError, AttributeError, DecodeError) as error:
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


def _protos() -> Any:
    import_paddle("A Paddle model needs")
    from paddle.base.proto import framework_pb2

    return framework_pb2


def _from_proto(content: bytes) -> Program:
    description = _protos().ProgramDesc.FromString(content)
    variables = {v.name: v for block in description.blocks for v in block.vars}
    ends: dict[str, dict[int, Spec]] = {"feed": {}, "fetch": {}}
    users: defaultdict[str, set[str]] = defaultdict(set)
    for op in (op for block in description.blocks for op in block.ops):
        reads, writes = (
            [a for s in slots for a in s.arguments] for slots in (op.inputs, op.outputs)
        )
        if op.type in ends:
            name = (writes if op.type == "feed" else reads)[0]
            tensor = variables[name].type.dense_tensor.tensor
            column = next(attribute.i for attribute in op.attrs if attribute.name == "col")
            ends[op.type][column] = Spec(name, tuple(tensor.dims), _BY_NUMBER.get(tensor.data_type))
        if op.type != "feed":
            for name in reads:
                users[name].add(op.type)
            for name in writes:
                users[name].add("a write")
    inputs, outputs = ([spec for _, spec in sorted(end.items())] for end in ends.values())
    parameters = {
        name: tuple(variable.type.dense_tensor.tensor.dims)
        for name, variable in variables.items()
        if variable.persistable and variable.type.type == _DENSE_TENSOR
    }
    return _program(inputs, outputs, parameters, users)


def _from_json(content: bytes) -> Program:
    inputs: dict[int, Spec] = {}
    outputs, parameters = [], {}
    users: defaultdict[str, set[str]] = defaultdict(set)
    for op in _operations(json.loads(content)["program"]):
        kind = op["#"].partition(".")[2]
        if op["#"] == "p":
            parameters[op["A"][-1]] = _json_spec("", op["O"]).shape
            continue
        for operand in op.get("I", ()):
            if operand["%"] in inputs:
                users[inputs[operand["%"]].name].add(kind)
        if kind in ("data", "feed", "fetch"):
            name = next(attribute["AT"]["D"] for attribute in op["A"] if attribute["N"] == "name")
            spec = _json_spec(name, op["O"][0])
            if kind == "fetch":
                outputs.append(spec)
            else:
                inputs[op["O"][0]["%"]] = spec
    return _program(list(inputs.values()), outputs, parameters, users)


def _operations(owner: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for region in owner.get("regions", ()):
        for block in region["blocks"]:
            for op in block["ops"]:
                yield op
                yield from _operations(op)


def _json_spec(name: str, value: dict[str, Any]) -> Spec:
    element, shape = value["TT"]["D"][:2]
    return Spec(name, tuple(shape), _BY_NAME.get(element["#"]))


def _program(
    inputs: list[Spec],
    outputs: list[Spec],
    parameters: dict[str, Shape],
    users: dict[str, set[str]],
) -> Program:
    if not outputs:
        raise ValueError("it has no outputs")
    only_read = frozenset(spec.name for spec in inputs if users[spec.name] <= _READERS)
    return Program(inputs, outputs, parameters, only_read)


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
    tensor = _protos().VarType.TensorDesc.FromString(file.read(min(length, 4096)))
    if not tensor.HasField("data_type") or min(tensor.dims, default=0) < 0:
        raise ValueError
    file.seek(min(size, math.prod(tensor.dims) * _BY_NUMBER[tensor.data_type].itemsize), 1)
    return tuple(tensor.dims)
