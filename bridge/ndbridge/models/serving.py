"""One open model of any runtime, as its lanes use it. Java's `CallQueue` decides who runs when."""

import itertools
import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ndbridge.errors import ClosedError
from ndbridge.memory.dtypes import Array
from ndbridge.models import loading, long_numbers
from ndbridge.models.interface import (
    Call,
    Description,
    Form,
    Model,
    Predictor,
    Request,
    Stream,
    WorkerCounts,
)
from ndbridge.models.lanes import Lane
from ndbridge.models.python import loans
from ndbridge.ops import dispatch
from ndbridge.ops.values import Sparse, Tracked, dense

_log = logging.getLogger("ndbridge")

_ARRAYS = (np.ndarray, Tracked, Sparse)


class Reply(NamedTuple):
    """A result, or else the number of a stream of them with its head."""

    value: Any
    stream: int | None


class ServedLane(Lane):
    """A lane with its residents: the sessions and streams, which only it may run."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.residents: dict[int, Any] = {}

    def take(self, stream: int) -> list[Any]:
        """Returns the next item alone in a list, or an empty list. The caller owns its arrays."""
        if stream not in self.residents:
            raise ClosedError("this stream is closed")
        item: list[Any] = self.residents[stream].take()
        return item

    def release(self, resident: int) -> None:
        if resident in self.residents:
            self.residents.pop(resident).close()

    def release_all(self) -> None:
        """Closes the youngest first, so that a session outlasts its streams."""
        for resident in reversed(list(self.residents)):
            try:
                self.release(resident)
            except Exception as error:
                _log.warning("A session or stream failed as it closed: %s", error)


class ServedModel:
    """Java numbers the sessions from 1 up, and the streams get numbers from -1 down."""

    def __init__(self, request: Request) -> None:
        """Finds the model, and provides its packages."""
        self.request, self._load = request, loading.prepare(request)
        self.lanes = [ServedLane(0)]
        self._model: Model | None = None
        self._shared: dict[int | None, Predictor] = {}
        self._stream_numbers = itertools.count(-1, -1)

    @property
    def model(self) -> Model:
        if self._model is None:
            raise ClosedError("this model is closed")
        return self._model

    def load(self) -> Description:
        self._model = self._load()
        about = self._model.description
        self._takes_values, self._learns = about.kind != "arrays", about.learns
        self.lanes += map(ServedLane, range(1, about.calls_at_once))
        return about

    def predictor(self, lane: ServedLane, session: int, gpu: int | None) -> Predictor:
        """Returns a session, which its first call opens, or for the number 0 what all share."""
        lane.check()
        known: dict[Any, Predictor] = lane.residents if session else self._shared
        key = session or gpu
        return known.get(key) or known.setdefault(key, self.model.new_predictor(gpu))

    def predict(self, lane: ServedLane, predictor: Predictor, call: Any, form: Form) -> Reply:
        """`call` has the fields of a `Call`. The caller owns the arrays of the result."""
        self._lend(call[0], None)
        return self._reply(lane, predictor.predict(Call(*call), form))

    def predict_batch(
        self,
        lane: ServedLane,
        predictor: Predictor,
        calls: Sequence[Any],
        form: Form,
        is_merged: bool,
    ) -> list[Reply]:
        """Merged calls run again one by one if this fails, so their arrays are then put back."""
        originals: list[tuple[Array, Array]] = []
        for call in calls:
            self._lend(call[0], originals if is_merged else None)
        try:
            results = predictor.predict_batch([Call(*call) for call in calls], form)
        except Exception:
            for array, original in originals:
                array[...] = original
            raise
        return [self._reply(lane, result) for result in results]

    @property
    def may_end_threads(self) -> bool:
        return self._model is None or self._model.may_end_threads

    def worker_counts(self) -> WorkerCounts:
        model = self._model
        return WorkerCounts() if model is None else model.worker_counts()

    def close(self) -> None:
        """Ends the model, on the lane that loaded it. Every lane has released its residents."""
        self._shared.clear()
        model, self._model = self._model, None
        if model is not None:
            model.close()

    def _reply(self, lane: ServedLane, result: Any) -> Reply:
        if not isinstance(result, Stream):
            return Reply(result, None)
        number = next(self._stream_numbers)
        lane.residents[number] = result
        return Reply(result.head, number)

    def _lend(self, holder: Any, originals: list[tuple[Array, Array]] | None) -> None:
        for key, value in holder.items() if type(holder) is dict else enumerate(holder):
            if type(value) not in _ARRAYS:
                if type(value) in (list, dict):
                    self._lend(value, originals)
                    holder[key] = long_numbers.unpack(value)
            elif not self._takes_values:
                holder[key] = value if self._learns and type(value) is Tracked else dense(value)
            else:
                array = dispatch.expose(value)
                holder[key] = loans.lend(array)
                if originals is not None and array.flags.writeable:
                    originals.append((array, array.copy()))
