"""What every kind of model offers, and what says which one to load.

DJL talks to a `Model` and its `Predictor`s. A library that only maps arrays to arrays, as Paddle
Inference does, implements the smaller `Runner` and `Session`, which `runners.py` adapts.
"""

import abc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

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


class Call(NamedTuple):
    """The arguments of one prediction: plain values and arrays, which may have names."""

    values: Sequence[Any]
    names: Sequence[str | None] = ()
    lods: Sequence[Lod] = ()
    headers: Mapping[str, str] | None = None
    """The properties of a DJL `Input`, whose parts are then the values, as bytes."""


class Response(NamedTuple):
    """A DJL `Output`."""

    code: int
    message: str
    headers: Mapping[str, str]
    parts: Sequence[tuple[str | None, bytes]]


Form: TypeAlias = Literal["value", "arrays", "either", "response"]
"""What the caller wants back: a plain value, a list of `Output`, or a `Response`.

`either` gives a pair: "arrays" and the list if the result is all arrays, else "value" and that.
"""


class Stream(abc.ABC):
    """A result whose items are made as they are asked for. Those of a response are bytes."""

    head: Response | None = None
    """The code and headers, if a response was asked for."""

    @abc.abstractmethod
    def take(self) -> list[Any]:
        """Returns the next item alone in a list, or an empty list at the end."""

    @abc.abstractmethod
    def close(self) -> None:
        """Stops making items."""


class Predictor(Protocol):
    """One caller's use of a model, which it holds. Several threads may call it.

    A result is of the form that was asked for, or a `Stream` of such. The caller owns its arrays.
    """

    def predict(self, call: Call, form: Form) -> Any: ...

    def predict_batch(self, calls: Sequence[Call], form: Form) -> list[Any]: ...

    def close(self) -> None: ...


class Description(NamedTuple):
    """What is known of a loaded model, as plain data."""

    folder: str
    inputs: Sequence[tuple[str, Shape | None, str | None]]
    """The name of each, with its shape and the name of its dtype where those are declared."""
    outputs: Sequence[tuple[str, Shape | None, str | None]] = ()
    kind: Literal["arrays", "callable", "handler"] = "arrays"
    streams: bool = False
    has_sessions: bool = False


class Model(Protocol):
    """A loaded model. It lives until nothing refers to it, so no call outlives it."""

    description: Description

    def new_predictor(self, gpu: int | None) -> Predictor: ...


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
    arguments: Mapping[str, str] = field(default_factory=dict)
    """What `Criteria.optArgument` was given, which only a Python model reads."""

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
