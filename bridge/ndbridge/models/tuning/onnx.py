"""Reads an .onnx file for fine-tuning, and saves it as one."""

from collections.abc import Mapping
from pathlib import Path

from ndbridge.memory.dtypes import Array
from ndbridge.models.onnx.model import ends_of
from ndbridge.models.tuning.source import Source, save_pair
from ndbridge.programs import onnx_format, onnx_weights
from ndbridge.system.saving import Replacement


def read(file: Path) -> Source:
    """Returns the model, whose weights the caller owns."""
    message, program = onnx_format.read_both(file)
    names = onnx_weights.choose(message, program.graph)
    template = onnx_weights.Template(message, names, file)
    weights = {name: program.graph.constants.pop(name) for name in names}
    is_split = bool(program.weight_files)

    def save(folder: Path, name: str, learned: Mapping[str, Array]) -> None:
        path, data = folder / f"{name}.onnx", folder / f"{name}.onnx_data"
        if is_split:
            save_pair(path, data, lambda target: template.fill(learned, (data.name, target)))
            return
        with Replacement(path) as new:
            new.draft.write_bytes(template.fill(learned))
            new.commit()

    return Source(file, program, weights, *ends_of(program, file), True, save)
