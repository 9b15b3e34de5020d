"""Reads a Paddle model for fine-tuning, and saves it as `paddle.jit.save` does."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO

from ndbridge.memory.dtypes import Array
from ndbridge.models.interface import untrainable
from ndbridge.models.paddle import reading
from ndbridge.models.paddle.files import ModelFiles
from ndbridge.models.tuning.source import Source, save_pair
from ndbridge.programs.paddle import parameters
from ndbridge.programs.paddle.program import PaddleProgram, flat
from ndbridge.programs.paddle.rules.declare import NoRuleError
from ndbridge.programs.paddle.translation import translate

_FOR_PREDICTION = {"is_test": True, "trainable_statistics": False}


def read(file: Path) -> Source:
    """Returns the model in its form for prediction. The caller owns the weights."""
    files = ModelFiles.of(file)
    declared = reading.read_program(files)
    content, fixed = file.read_bytes(), reading.read_parameters(files, declared)
    for op in declared.block.walk():
        op.attributes |= {key: x for key, x in _FOR_PREDICTION.items() if key in op.attributes}
    names = _weights_of(declared)
    try:
        program = translate(declared, fixed, names)
    except NoRuleError as error:
        raise untrainable(file, str(error)) from None
    weights = {name: fixed.pop(name) for name in names}

    def save(folder: Path, name: str, learned: Mapping[str, Array]) -> None:
        def write(target: IO[bytes]) -> bytes:
            parameters.write(target, {**fixed, **learned})
            return content

        suffix = ".json" if files.is_json else ".pdmodel"
        save_pair(folder / f"{name}{suffix}", folder / f"{name}.pdiparams", write)

    inputs, outputs = reading.specs(declared.inputs.items()), reading.specs(declared.outputs)
    return Source(file, program, weights, inputs, outputs, False, save)


def _weights_of(program: PaddleProgram) -> list[str]:
    """Returns the parameters that can learn, which the running statistics of a norm cannot."""
    norms = (op for op in program.block.walk() if op.name == "batch_norm")
    statistics = {value.variable for op in norms for value in flat(op.operands[1:3])}
    return [
        name
        for name, value in sorted(program.parameters.items())
        if value.dtype is not None and value.dtype.kind == "f"
        if not value.stops_gradient and value.variable not in statistics
    ]
