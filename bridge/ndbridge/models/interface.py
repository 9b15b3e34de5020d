"""What every kind of model offers, and what says which one to load.

DJL talks to a `Model` and its `Predictor`s. A library that only maps arrays to arrays, as ONNX
Runtime does, implements the smaller `Runner` and `Session`, which `runners.py` adapts.
"""

import abc
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from ndbridge.errors import ModelError
from ndbridge.memory.dtypes import Array, DType
from ndbridge.memory.layout import Shape
from ndbridge.ops.values import Value

_log = logging.getLogger("ndbridge")

_MOST_WORKERS = _MOST_THREADS = 256
_TIMEOUTS = ("timeout", "predict_timeout")  # The second is djl-serving's name.
_LOAD_TIMEOUT = "model_loading_timeout"
_QUEUE, _BATCH_SIZE, _MOST_CALLS = 10_000, 32, 1_000_000_000
_COMMON_OPTIONS = frozenset(
    {"runtime", "modelName", "trainParam", "workers", "threads", "queue", _LOAD_TIMEOUT, *_TIMEOUTS}
)

Lod: TypeAlias = Sequence[Sequence[int]]
"""Paddle's level of detail: for each level, the offsets of its sequences."""


class Spec(NamedTuple):
    """A declared input or output. A size of -1 is decided at run time, and None is not declared."""

    name: str
    shape: Shape | None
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
    version: str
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
    A predictor may empty the list of a call's values.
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
    kind: Literal["arrays", "callable", "handler", "pages"] = "arrays"
    streams: bool = False
    has_sessions: bool = False
    merges: bool = False
    """Whether the calls of several callers may go into one batch."""
    calls_at_once: int = 1
    version: Mapping[str, str] = {}
    """For each of the model's files, what differs once it has changed."""
    task: str = ""
    """What a model of the hub does."""
    learns: bool = False
    """Whether gradients flow through it. A call then brings its weights, after its inputs."""


class WorkerCounts(NamedTuple):
    """How a model's processes are doing."""

    restarts: int = 0
    memory_bytes: int = 0
    is_healthy: bool = True


class Model(abc.ABC):
    """A loaded model. The thread that loaded it closes it, after its last call has ended."""

    description: Description

    @abc.abstractmethod
    def new_predictor(self, gpu: int | None) -> Predictor:
        """Returns a new session if the model has sessions, and else what callers may share."""

    @abc.abstractmethod
    def close(self) -> None:
        """Frees all that the model holds."""

    def take_weights(self) -> dict[str, Array]:
        """Returns the weights of a model that learns, by name. The first caller owns them."""
        return {}

    def save(self, folder: Path, name: str, weights: Sequence[Value]) -> None:
        """Writes a model that learns, in its own format and with these weights."""
        raise NotImplementedError("this model is its files: copy them instead")

    def worker_counts(self) -> WorkerCounts:
        """Any thread may ask."""
        return WorkerCounts()

    @property
    def needs_idling(self) -> bool:
        """Whether the model has work to do between calls."""
        return False

    def idle(self) -> None:  # noqa: B027 - most models have no such work
        """Does that work, if there is any, until the lane's ticket is given up."""

    @property
    def may_end_threads(self) -> bool:
        """Whether the threads that have run the model can end without harm."""
        return True


class Home(NamedTuple):
    """The working directory and the added environment of a model that wants its own process."""

    folder: Path
    variables: Mapping[str, str]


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
    is_in_worker: bool = False

    @property
    def workers(self) -> int:
        """How many processes of its own the model is to run in."""
        return self.count("workers", 0, _MOST_WORKERS)

    @property
    def learns(self) -> bool:
        """Whether the model's weights are to be trained."""
        return self.flag("trainParam", False)

    @property
    def threads(self) -> int:
        """How many calls may be in a Python model at once."""
        return self.count("threads", 1, _MOST_THREADS) or 1

    @property
    def timeout(self) -> float | None:
        """The seconds that a call may take, waiting included."""
        return self._seconds(*_TIMEOUTS)

    @property
    def load_timeout(self) -> float | None:
        """The seconds that loading may take, once the packages are installed."""
        return self._seconds(_LOAD_TIMEOUT)

    @property
    def queue(self) -> int:
        """How many calls may wait."""
        return self.count("queue", _QUEUE, _MOST_CALLS)

    @property
    def batch_size(self) -> int:
        """How many waiting calls may be merged."""
        return self.count("batch_size", _BATCH_SIZE, _MOST_CALLS) or 1

    def warn_of_unknown(self, known: Collection[str]) -> None:
        """Logs the options that are neither every runtime's nor among the `known`."""
        for key in sorted(self.options.keys() - _COMMON_OPTIONS - set(known)):
            _log.warning("The model option %s has no effect.", key)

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

    def _seconds(self, *keys: str) -> float | None:
        key = next((key for key in keys if key in self.options), None)
        if key is None:
            return None
        text = self.options[key]
        if not text.strip().replace(".", "", 1).isdecimal() or not 0 < float(text) <= 1e6:
            raise ValueError(f"the option {key} must be a positive number of seconds, not {text!r}")
        return float(text)


def untrainable(model: Path, reason: str) -> ModelError:
    """Returns the error that says why a model cannot be trained."""
    return ModelError(f"{model} cannot be trained, because {reason}")
