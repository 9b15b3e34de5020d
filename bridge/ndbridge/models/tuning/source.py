"""What fine-tuning needs of a model's files, whatever their format."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from ndbridge.memory.dtypes import Array
from ndbridge.models.interface import Spec
from ndbridge.programs.graph import Program
from ndbridge.system.saving import Replacement


class Source(NamedTuple):
    """A model as it was read. It never reads its files again."""

    file: Path
    program: Program
    """Its graph reads each weight by name, as a value that no node makes."""
    weights: dict[str, Array]
    inputs: Sequence[Spec]
    outputs: Sequence[Spec]
    has_fixed_sizes: bool
    """Whether the sizes that its inputs declare are more than hints."""
    save: Callable[[Path, str, Mapping[str, Array]], None]
    """Writes it in its own format: into a folder, under a name, and with these weights."""


def save_pair(program: Path, weights: Path, write: Callable[[IO[bytes]], bytes]) -> None:
    """Replaces both files or neither. `write` writes the weights, and returns the program."""
    with Replacement(weights) as new_weights, Replacement(program) as new_program:
        with new_weights.draft.open("wb") as file:
            content = write(file)
        new_program.draft.write_bytes(content)
        new_weights.flush()
        new_program.flush()
        if program.exists() and program.read_bytes() != content:
            program.resolve().unlink()  # Another program must never be found with these weights.
        new_weights.commit()
        new_program.commit()
