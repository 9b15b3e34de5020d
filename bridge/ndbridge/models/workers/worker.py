"""The program of a worker process: loads one model, and runs it until its pool goes away."""

import faulthandler
import fcntl
import logging
import os
import signal
from collections.abc import Callable
from typing import Any

from ndbridge.errors import MalformedModelError, ModelError
from ndbridge.memory import borrow
from ndbridge.models import loading
from ndbridge.models.workers.link import Link

_PLAIN_ERRORS = (MalformedModelError, FileNotFoundError, NotImplementedError, TypeError, ValueError)


class _Logs(logging.Handler):
    """Keeps log records until the next reply."""

    def __init__(self) -> None:
        super().__init__()
        self.records: list[tuple[str, int, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.records.append((record.name, record.levelno, self.format(record)))


def main(socket: int, memory: int, lifeline: int, log_level: int) -> None:
    """Serves the pool at the other end of `socket`."""
    _die_with(lifeline)
    for descriptor in (socket, memory, lifeline):
        os.set_inheritable(descriptor, False)
    faulthandler.enable()
    link, logs = Link(socket, memory), _Logs()
    logging.basicConfig(level=log_level, handlers=[logs], format="%(message)s")
    session: Any = None

    def load(request: Any) -> object:
        nonlocal session
        model = loading.load(request)
        session = model.open_session(request.gpu)
        return model.folder, model.inputs, model.outputs

    def predict(message: Any) -> object:
        return session([borrow.share(array) for array in message[0]], message[1])

    try:
        while True:
            result, error = _attempt(predict if session else load, link.receive())
            records, logs.records = logs.records, []
            link.send((result, error, records))
    except (EOFError, ConnectionError):
        os._exit(0)


def _attempt(step: Callable[[Any], object], message: Any) -> tuple[object, Exception | None]:
    try:
        return step(message), None
    except Exception as error:
        kind = next((kind for kind in _PLAIN_ERRORS if isinstance(error, kind)), ModelError)
        return None, kind(str(error))


def _die_with(lifeline: int) -> None:
    """Has the kernel kill this process when the pool's end of a pipe closes.

    That works even while native code holds the GIL, and after `kill -9` of the pool's process.
    """
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, getattr(fcntl, "F_SETSIG", 10), signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
    try:
        os.read(lifeline, 1)
    except BlockingIOError:
        return
    os._exit(0)  # It closed before the kernel was asked.
