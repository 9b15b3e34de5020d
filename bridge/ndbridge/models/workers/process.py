"""The pool's side of one worker process."""

import json
import logging
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

from ndbridge.errors import ModelError
from ndbridge.memory import context
from ndbridge.models.interface import Description, Request
from ndbridge.models.workers.link import Link
from ndbridge.models.workers.worker import ERRORS
from ndbridge.system.processes import crash_name
from ndbridge.system.workers import Worker

_PROGRAM = (
    "import json, sys; path, level = json.loads(sys.argv.pop(1)); "
    "sys.path[:] = path or sys.path[1:]; "
    "from ndbridge.models.workers.worker import main; main(level)"
)
# How often a wait looks at the process, in case a child of the model keeps its pipe open.
_POLL_SECONDS = 0.5
_EXIT_SECONDS = 2


class WorkerProcess:
    """It starts to load the model at once, and ends when nothing refers to it."""

    def __init__(self, request: Request, python: str | None, version: str | None = None) -> None:
        """`python` is an interpreter with packages of its own, or None for this one.

        `version` is the one that the model must still have, if other workers have loaded it.
        """
        self._path, self._version = request.path, version
        path = None if python else list(map(str, sys.path))
        settings = json.dumps([path, logging.getLogger().level])
        command = [python or sys.executable, "-u", "-c", _PROGRAM, settings]
        self._process = Worker(command, links=request.threads)
        weakref.finalize(self, _unless_forked, self._process.close, os.getpid())
        self.idle_links = [Link(endpoint, context.adopt) for endpoint in self._process.endpoints]
        self.sessions = 0
        self._loader = self.idle_links[0]
        self._loading = threading.Lock()
        self._description: Description | None = None
        self._fate: str | None = None
        fields = request.prefix, request.name, request.options, request.gpu, request.arguments
        self._loader.send(("load", str(request.path), *fields))
        self.idle_links.reverse()  # The thread that loads is the first to be used.

    @property
    def is_alive(self) -> bool:
        return self._fate is None and self._process.poll() is None

    def ready(self) -> Description:
        """Waits until the model is loaded."""
        with self._loading:
            if self._description is None:
                try:
                    loaded = Description(*self._exchange(self._loader, None, None))
                    if self._version not in (None, loaded.version):
                        raise ModelError(
                            f"{self._path} has changed since it was loaded: load it again"
                        )
                    self._description = loaded
                except BaseException:
                    self.stop("could not load the model")
                    raise
            return self._description

    def ask(self, link: Link, request: tuple[Any, ...], timeout: float | None) -> Any:
        """Returns the worker's answer, over a link that the caller has to itself."""
        self.ready()
        return self._exchange(link, request, timeout)

    def stop(self, reason: str | None = None) -> str:
        """Kills the process and all that it started, and returns why it ended."""
        self._fate = self._fate or reason
        self._process.kill_all()
        status = self._process.returncode
        crash = crash_name(status)
        self._fate = self._fate or (f"died of {crash}" if crash else f"exited with status {status}")
        return self._fate

    def _exchange(self, link: Link, request: object, timeout: float | None) -> Any:
        try:
            if request is not None:
                link.send(request)
            self._await_reply(link, timeout)
            result, error, records = link.receive()
        except (EOFError, ConnectionError):
            deadline = time.monotonic() + _EXIT_SECONDS  # Its pipe closes before it has a status.
            while self.is_alive and time.monotonic() < deadline:
                time.sleep(0.005)
            raise ModelError(f"the worker process {self.stop()}") from None
        except MemoryError:  # The ends are still in step.
            raise
        except BaseException:
            self.stop("was stopped in mid-call")  # Its reply would be taken for the next call's.
            raise
        for name, level, text in records:
            logging.getLogger(name).log(level, "%s", text)
        if error is not None:
            raise ERRORS[error[0]](error[1])
        return result

    def _await_reply(self, link: Link, timeout: float | None) -> None:
        waited = 0.0
        while not link.connection.poll(min(_POLL_SECONDS, (timeout or 1e9) - waited)):
            waited += _POLL_SECONDS
            if timeout is not None and waited >= timeout:
                self.stop(f"passed the time limit of {timeout} s, and was killed")
            if not self.is_alive:
                raise EOFError


def _unless_forked(action: Callable[[], None], owner: int) -> None:
    if os.getpid() == owner:
        action()
