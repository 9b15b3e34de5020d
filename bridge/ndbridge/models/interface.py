"""What every kind of model offers, and what says which one to load."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, TypeAlias

from ndbridge.memory.dtypes import Array, DType
from ndbridge.memory.layout import Shape

Lod: TypeAlias = Sequence[Sequence[int]]
"""Paddle's level of detail: for each level, the offsets of its sequences."""


class Spec(NamedTuple):
    """A declared input or output. A size of -1 is decided at run time."""

    name: str
    shape: Shape
    dtype: DType | None


class Output(NamedTuple):
    """One result. Its array is the engine's, and no later run changes it."""

    name: str | None
    array: Array
    lod: Lod = ()


Session: TypeAlias = Callable[[Sequence[Array], Sequence[Lod]], list[Output]]
"""Runs the model, and holds it. Several threads may call it."""


class Runner(Protocol):
    """A loaded model. It lives until nothing refers to it, so no call outlives it."""

    folder: Path
    inputs: Sequence[Spec]
    outputs: Sequence[Spec]

    def open_session(self, gpu: int | None) -> Session: ...


@dataclass(frozen=True)
class Request:
    """Which model to load, and how."""

    path: Path
    prefix: str | None
    """The name that the model's files must have."""
    name: str | None
    """The name to prefer, where a folder has several models."""
    options: Mapping[str, str]
    gpu: int | None

    def flag(self, key: str, default: bool) -> bool:
        """Returns a boolean option. One that is given without a value is true."""
        text = self.options.get(key, str(default)).strip().lower()
        if text not in ("true", "1", "", "false", "0"):
            raise ValueError(f"the option {key} must be true or false, not {self.options[key]!r}")
        return text not in ("false", "0")

    def count(self, key: str, default: int, limit: int) -> int:
        """Returns an option that is a whole number up to `limit`."""
        text = self.options.get(key, str(default)).strip()
        if not text.isdecimal() or int(text) > limit:
            raise ValueError(f"the option {key} must be a number from 0 to {limit}, not {text!r}")
        return int(text)


def search_folders(path: Path) -> list[Path]:
    """Returns `path` and the folders nested alone in it, as archives have them."""
    folders = [path]
    while len(folders) < 8:
        inside = [
            child
            for child in folders[-1].iterdir()
            if child.is_dir() and not child.name.startswith((".", "__MACOSX"))
        ]
        if len(inside) != 1:
            break
        folders += inside
    return folders
