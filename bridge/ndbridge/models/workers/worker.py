"""The program of a worker process: loads one model, and runs it until its pool goes away.

A request is the name of a method of `_Host` and its arguments. A reply is a result, an error or
None, the log records and the files written since the last reply, and the size of the process.
"""

import dataclasses
import faulthandler
import itertools
import logging
import os
import threading
import time
import traceback
from collections import deque
from pathlib import Path
from typing import Any

from ndbridge import failures
from ndbridge.errors import ClosedError
from ndbridge.memory import borrow
from ndbridge.memory.dtypes import Array
from ndbridge.models import lanes, runtimes
from ndbridge.models.interface import Call, Description, Form, Model, Request, Stream
from ndbridge.models.python import loans, scripts
from ndbridge.models.workers.link import SHARED_PREDICTOR, Link
from ndbridge.models.workers.versions import FileWatch
from ndbridge.system import memory, workers

_STACK_BYTES = 16 << 20
_SECONDS_BEFORE_IDLING = 0.001
_SECONDS_BETWEEN_SIZES = 0.01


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
        self._watch: FileWatch | None = None
        self._size, self._sized_at = 0, 0.0

    def load(self, path: str, *fields: Any) -> Description:
        """The parent has prepared the model's packages."""
        request = dataclasses.replace(Request(Path(path), *fields), is_in_worker=True)
        runtime, file = runtimes.choose(request)
        if runtime.runs_code:
            self._watch = FileWatch(scripts.find_script(request)[0])
        self._model: Model = runtime.load(file, request)
        self._gpu, about = request.gpu, self._model.description
        if not about.has_sessions:
            self._held[SHARED_PREDICTOR] = self._model.new_predictor(self._gpu)
        return about if self._watch is None else about._replace(version=self._watch.version())

    def open_session(self) -> int:
        return self._hold(self._model.new_predictor(self._gpu))

    def predict(self, predictor: int, call: list[Any], form: Form) -> tuple[int | None, Any]:
        return self._refer(self._find(predictor).predict(Call(*call), form))

    def predict_batch(self, predictor: int, calls: list[Any], form: Form) -> list[Any]:
        results = self._find(predictor).predict_batch([Call(*call) for call in calls], form)
        return list(map(self._refer, results))

    def take(self, stream: int) -> Any:
        return self._find(stream).take()

    def release(self, number: int) -> None:
        if target := self._held.pop(number, None):
            target.close()

    def close(self) -> None:
        self._held.clear()
        self._model.close()

    def status(self) -> tuple[list[str], int]:
        """Returns the files that the model has written since last time, and the resident bytes."""
        if (now := time.monotonic()) - self._sized_at > _SECONDS_BETWEEN_SIZES:
            self._size, self._sized_at = memory.resident_bytes(), now
        return [] if self._watch is None else self._watch.take_written(), self._size

    def idle(self, link: Link, ticket: int) -> None:
        """Lets the model do its work between calls, until the next request comes."""
        is_needed = hasattr(self, "_model") and self._model.needs_idling
        if is_needed and not link.connection.poll(_SECONDS_BEFORE_IDLING):
            lane = lanes.current()

            def wake() -> None:
                try:
                    link.connection.poll(None)
                finally:
                    lane.give_up(ticket)

            lane.begin(ticket)
            threading.Thread(target=wake, name="ndbridge-wake", daemon=True).start()
            self._model.idle()
            lane.begin(0)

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


def main(log_level: int, folder: str | None) -> None:
    """Serves each link to the pool on a thread of its own. The first loads the model."""
    first, *others = (Link(endpoint, _take) for endpoint in workers.attach())
    faulthandler.enable()
    if folder is not None:
        os.chdir(folder)
    host, logs = _Host(), _Logs()
    logging.basicConfig(level=log_level, handlers=[logs], format="%(message)s")
    usual = threading.stack_size(_STACK_BYTES)
    for link in others:
        threading.Thread(target=_serve, args=(link, host, logs), daemon=True).start()
    threading.stack_size(usual)
    _serve(first, host, logs)


def _take(array: Array) -> Array:
    return loans.lend(borrow.share(array))


def _serve(link: Link, host: _Host, logs: _Logs) -> None:
    try:
        for ticket in itertools.count(1):
            link.send((*_attempt(host, *link.receive()), logs.take(), *host.status()))
            host.idle(link, ticket)
    except (EOFError, ConnectionError):
        os._exit(0)
    except BaseException:  # The pool would wait for ever on a thread that had ended alone.
        traceback.print_exc()
        os._exit(1)


def _attempt(host: _Host, action: str, *args: Any) -> tuple[Any, tuple[str, str] | None]:
    try:
        return getattr(host, action)(*args), None
    except Exception as error:
        return None, failures.pack(error)
