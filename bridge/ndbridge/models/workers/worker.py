"""The program of a worker process: loads one model, and runs it until its pool goes away.

A request is the name of a method of `_Host` and its arguments. A reply is a result, an error or
None, and the log records since the last reply.
"""

import dataclasses
import faulthandler
import itertools
import logging
import os
import threading
import traceback
from collections import deque
from pathlib import Path
from typing import Any

from ndbridge.errors import ClosedError, MalformedModelError, ModelError
from ndbridge.memory import borrow
from ndbridge.models import loading
from ndbridge.models.interface import Call, Description, Form, Request, Stream
from ndbridge.models.workers.link import Link
from ndbridge.system import workers

ERRORS: tuple[type[Exception], ...] = (
    *(MalformedModelError, ClosedError, FileNotFoundError, NotImplementedError),
    *(TypeError, ValueError, ModelError),
)
"""Those that keep their class on the way to the pool. Any other arrives as the last."""

SHARED_PREDICTOR = 0
"""The number of the predictor that serves a model without sessions."""


class _Logs(logging.Handler):
    """Keeps log records until the next reply."""

    def __init__(self) -> None:
        super().__init__()
        self._records: deque[tuple[str, int, str]] = deque(maxlen=10_000)

    def emit(self, record: logging.LogRecord) -> None:
        self._records.append((record.name, record.levelno, self.format(record)))

    def take(self) -> list[tuple[str, int, str]]:
        self.acquire()
        records = [self._records.popleft() for _ in range(len(self._records))]
        self.release()
        return records


class _Host:
    """The model, and the sessions and streams that the pool knows by number."""

    def __init__(self) -> None:
        self._held: dict[int, Any] = {}
        self._numbers = itertools.count(SHARED_PREDICTOR + 1)

    def load(self, path: str, *fields: Any) -> Description:
        request = dataclasses.replace(Request(Path(path), *fields), is_in_worker=True)
        self._model, self._gpu = loading.load_in_worker(request), request.gpu
        if not self._model.description.has_sessions:
            self._held[SHARED_PREDICTOR] = self._model.new_predictor(self._gpu)
        return self._model.description

    def open_session(self) -> int:
        return self._hold(self._model.new_predictor(self._gpu))

    def predict(self, predictor: int, call: list[Any], form: Form) -> tuple[int | None, Any]:
        return self._refer(self._find(predictor).predict(Call(*call), form))

    def predict_batch(self, predictor: int, calls: list[Any], form: Form) -> list[Any]:
        results = self._find(predictor).predict_batch([Call(*call) for call in calls], form)
        return list(map(self._refer, results))

    def take(self, stream: int) -> Any:
        return self._find(stream).take()

    def close(self, number: int) -> None:
        if target := self._held.pop(number, None):
            target.close()

    def _refer(self, result: Any) -> tuple[int | None, Any]:
        """Returns a stream's number and head, or None and any other result."""
        return (self._hold(result), result.head) if isinstance(result, Stream) else (None, result)

    def _hold(self, target: object) -> int:
        number = next(self._numbers)
        self._held[number] = target
        return number

    def _find(self, number: int) -> Any:
        if (target := self._held.get(number)) is None:
            raise ClosedError("this predictor or stream is closed")
        return target


def main(log_level: int) -> None:
    """Serves each link to the pool on a thread of its own. The first loads the model."""
    first, *others = (Link(endpoint, borrow.share) for endpoint in workers.attach())
    faulthandler.enable()
    host, logs = _Host(), _Logs()
    logging.basicConfig(level=log_level, handlers=[logs], format="%(message)s")
    for link in others:
        threading.Thread(target=_serve, args=(link, host, logs), daemon=True).start()
    _serve(first, host, logs)


def _serve(link: Link, host: _Host, logs: _Logs) -> None:
    try:
        while True:
            link.send((*_attempt(host, *link.receive()), logs.take()))
    except (EOFError, ConnectionError):
        os._exit(0)
    except BaseException:  # The pool would wait for ever on a thread that had ended alone.
        traceback.print_exc()
        os._exit(1)


def _attempt(host: _Host, action: str, *args: Any) -> tuple[Any, tuple[int, str] | None]:
    try:
        return getattr(host, action)(*args), None
    except Exception as error:
        kind = next((at for at, kind in enumerate(ERRORS) if isinstance(error, kind)), -1)
        return None, (kind, str(error) or type(error).__name__)
