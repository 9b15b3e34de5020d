"""A model of the hub as the engine sees it: calls go to its task's solver, in batches."""

import gc
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ndbridge.errors import ClosedError
from ndbridge.models import files
from ndbridge.models.hub import plans, tasks
from ndbridge.models.hub.loaded import Loaded
from ndbridge.models.hub.questions import Question, Reader
from ndbridge.models.hub.settings import letters
from ndbridge.models.interface import Call, Form, Model, Request, Response, Stream
from ndbridge.models.python import content
from ndbridge.models.python.callables import CONVERTERS

_log = logging.getLogger("ndbridge")

_OPTIONS = ("task", "batch_size", plans.CODE, plans.PICKLES)
_ONNX_OPTIONS = ("CMLNumThreads", "predictors")
# With these, DJL's translators would give other answers than the model's own library does.
_DJL_ARGUMENTS = "addSpecialTokens addPrefixSpace doLowerCase stripAccents sparse synset".split()


class HubModel(Model):
    """It keeps nothing of one call for the next."""

    def __init__(self, plan: plans.Plan, loaded: Loaded, gpu: int | None) -> None:
        self._loaded: Loaded | None = loaded
        self._task, self._reader, self._gpu = plan.task, Reader(plan.task, plan.settings), gpu
        folder = plan.repository.folder
        self.description = loaded.description._replace(
            folder=str(folder),
            kind="callable",
            task=plan.task.name,
            merges=plan.task.merges,
            version={"a file": files.version_of(folder / name for name in plan.files)},
        )

    def new_predictor(self, gpu: int | None) -> "_Predictor":
        if gpu != self._gpu:
            raise ValueError("a model of the hub runs on the device that it was loaded on")
        return _Predictor(self)

    def close(self) -> None:
        if self._loaded is not None:
            free, self._loaded = self._loaded.free, None
            gc.collect()
            free()

    def answer(self, calls: Sequence[Call], form: Form) -> list[Any]:
        """Returns a result for each call. Those with the same settings are solved together."""
        if (loaded := self._loaded) is None:
            raise ClosedError("this model is closed")
        results: dict[int, Any] = {}
        alike: dict[frozenset[Any], dict[int, Question]] = {}
        for at, call in enumerate(calls):
            if self._is_for_network(call, form):
                arrays = loaded.run_network(call, "arrays")
                results[at] = arrays if form == "arrays" else ("arrays", arrays)
            else:
                question = self._read(call)
                alike.setdefault(frozenset(question.settings.items()), {})[at] = question
        for chosen, questions in alike.items():
            items = [item for question in questions.values() for item in question.items]
            solved = (loaded.solver(items, dict(chosen)) if items else [])[::-1]
            for at, question in questions.items():
                own = [solved.pop() for _ in question.items]
                results[at] = _convert([own] if question.is_many else own, form)
        return [results.pop(at) for at in range(len(calls))]

    def _is_for_network(self, call: Call, form: Form) -> bool:
        wants_arrays = form == "arrays" or (form == "either" and self._task.is_encoding)
        return wants_arrays and all(isinstance(value, np.ndarray) for value in call.values)

    def _read(self, call: Call) -> Question:
        if call.headers is None:
            return self._reader.read(call.values, call.names)
        body = content.read(call)
        if self._task.is_encoding or self._task is tasks.GENERATION:
            body = _as_text(body)
        return self._reader.read([body], ())


class _Predictor:
    def __init__(self, model: HubModel) -> None:
        self.predict_batch = model.answer

    def predict(self, call: Call, form: Form) -> Any:
        return self.predict_batch([call], form)[0]

    def close(self) -> None:
        """Does nothing, as it has no state."""


class _Pieces(Stream):
    def __init__(self, pieces: Any, form: Form) -> None:
        """Takes over a generator."""
        self._pieces = pieces
        self._convert = content.write_chunk if form == "response" else CONVERTERS[form]
        self.head = Response(200, "OK", {}, []) if form == "response" else None

    def take(self) -> list[Any]:
        piece = next(self._pieces, None)
        return [] if piece is None else [self._convert([piece])]

    def close(self) -> None:
        self._pieces.close()


def _convert(result: list[Any], form: Form) -> Any:
    """Empties `result`, so that its arrays are handed over without a copy."""
    if isinstance(result[0], Iterator):
        return _Pieces(result.pop(), form)
    return CONVERTERS[form]([_as_rows(result.pop())] if form == "response" else result)


def _as_rows(result: Any) -> Any:
    """JSON has an object for each class, as DJL writes it."""
    if isinstance(result, list):
        return list(map(_as_rows, result))
    if not isinstance(result, dict) or "className" not in result:
        return result
    return [dict(zip(result, row, strict=True)) for row in zip(*result.values(), strict=True)]


def _as_text(body: Any) -> Any:
    """A request need not say that it holds text."""
    if isinstance(body, dict):
        return {key: _as_text(part) for key, part in body.items()}
    return body.decode() if isinstance(body, bytes) else body


def load(folder: Path, request: Request) -> HubModel:
    """Loads a model whose packages are there."""
    plan = plans.of(folder, request)
    known = {*map(letters, plan.task.settings)}
    own = [key for key in request.options if letters(key) in known]
    request.warn_of_unknown([*own, *_OPTIONS, *(_ONNX_OPTIONS if plan.graph else ())])
    for key in filter(request.arguments.__contains__, _DJL_ARGUMENTS):
        _log.warning("The argument %s has no effect: the model's own files decide that.", key)
    if plan.graph is None:
        from ndbridge.models.hub.library import loading

        return HubModel(plan, loading.load(plan, request), request.gpu)
    from ndbridge.models.hub.exported import loading as exported

    return HubModel(plan, exported.load(plan, plan.graph, request), request.gpu)
