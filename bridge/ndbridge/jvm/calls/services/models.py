"""Loading models, and running them."""

import contextlib
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np

from ndbridge.jvm.calls import remotes
from ndbridge.jvm.calls.registry import JavaShape, service
from ndbridge.jvm.calls.remotes import Remote
from ndbridge.models import loading
from ndbridge.models.interface import Call, Form, Model, Request, Stream
from ndbridge.ops import dispatch
from ndbridge.ops.values import Sparse, Tracked, dense

JavaForm = Annotated[Form, "String"]

_ARRAYS = (np.ndarray, Tracked, Sparse)


class Declared(NamedTuple):
    """An input or output of a model, with its shape and dtype where those are known."""

    name: str
    shape: JavaShape | None
    dtype: str | None


class Loaded(NamedTuple):
    """A model, and its description."""

    model: Remote
    folder: str
    inputs: list[Declared]
    outputs: list[Declared]
    kind: str
    streams: bool


class Reply(NamedTuple):
    """A result, or else a stream of them with its head."""

    value: Any
    stream: Remote | None


class _OpenPredictor:
    """A predictor as Java uses it. Its streams end with it."""

    def __init__(self, model: Model, gpu: int | None) -> None:
        self.predictor = model.new_predictor(gpu)
        self._lend: Callable[[Any], Any] = (
            dense if model.description.kind == "arrays" else dispatch.expose
        )
        self._streams: weakref.WeakSet[Stream] = weakref.WeakSet()

    def read(self, call: Sequence[Any]) -> Call:
        self._lend_arrays(call[0])
        return Call(*call)

    def reply(self, result: Any) -> Reply:
        if not isinstance(result, Stream):
            return Reply(result, None)
        self._streams.add(result)
        return Reply(result.head, remotes.hold(result, result.close))

    def close(self) -> None:
        with contextlib.ExitStack() as closing:
            closing.callback(self.predictor.close)
            for stream in self._streams.copy():
                closing.callback(stream.close)

    def _lend_arrays(self, holder: Any) -> None:
        for key, value in holder.items() if type(holder) is dict else enumerate(holder):
            if type(value) in _ARRAYS:
                holder[key] = self._lend(value)
            elif type(value) in (list, dict):
                self._lend_arrays(value)


@service
def load_model(
    path: str,
    prefix: str | None,
    name: str | None,
    options: dict[str, str],
    gpu: int | None,
    arguments: dict[str, str],
) -> Loaded:
    model = loading.load(Request(Path(path), prefix, name, options, gpu, arguments))
    about = model.description
    inputs, outputs = ([Declared(*each) for each in side] for side in (about.inputs, about.outputs))
    return Loaded(remotes.hold(model), about.folder, inputs, outputs, about.kind, about.streams)


@service
def new_predictor(model: Remote, gpu: int | None) -> Remote:
    opened = _OpenPredictor(remotes.find(model, "model"), gpu)
    return remotes.hold(opened, opened.close)


@service
def predict(predictor: Remote, call: Any, form: JavaForm) -> Reply:
    """`call` has the fields of a `Call`."""
    opened: _OpenPredictor = remotes.find(predictor, "predictor or its model")
    return opened.reply(opened.predictor.predict(opened.read(call), form))


@service
def predict_batch(predictor: Remote, calls: list[Any], form: JavaForm) -> list[Reply]:
    opened = remotes.find(predictor, "predictor or its model")
    results = opened.predictor.predict_batch(list(map(opened.read, calls)), form)
    return list(map(opened.reply, results))


@service
def take_item(stream: Remote) -> list[Any]:
    """Returns the next item alone in a list, or an empty list at the end."""
    item: list[Any] = remotes.find(stream, "stream").take()
    return item
