"""Reads a Paddle model from its files, and refuses one that is not whole."""

from collections.abc import Iterable

from google.protobuf.message import DecodeError

from ndbridge.errors import MalformedModelError
from ndbridge.memory.dtypes import Array
from ndbridge.models.interface import Spec
from ndbridge.models.paddle.files import ModelFiles
from ndbridge.programs.paddle import json_format, parameters, proto_format
from ndbridge.programs.paddle.program import PaddleProgram, Value

_MISREADINGS = (ValueError, LookupError, TypeError, AttributeError, RecursionError, DecodeError)


def read_program(files: ModelFiles) -> PaddleProgram:
    """Returns the program."""
    content = files.program.read_bytes()
    if not content:
        raise MalformedModelError(f"{files.program} is empty")
    try:
        program = json_format.read(content) if files.is_json else proto_format.read(content)
        if not program.outputs:
            raise ValueError("it has no outputs")
    except _MISREADINGS as error:
        raise MalformedModelError(
            f"{files.program} is truncated, or is not a Paddle inference program ({error!r})"
        ) from None
    return program


def read_parameters(files: ModelFiles, program: PaddleProgram) -> dict[str, Array]:
    """Returns the program's parameters, which the caller owns."""
    if files.parameters.is_file():
        return parameters.read(files.parameters, program.parameters)
    found: dict[str, Array] = {}
    for name, value in program.parameters.items():
        loose = files.program.parent / name
        if not loose.is_file():
            raise FileNotFoundError(
                f"the parameters of {files.program} are missing: {files.parameters}"
            )
        found |= parameters.read(loose, {name: value})
    return found


def specs(ends: Iterable[tuple[str, Value]]) -> list[Spec]:
    """Describes a program's inputs or outputs."""
    return [Spec(name, value.shape, value.dtype) for name, value in ends]
