"""The pool's side of one worker process."""

import json
import logging
import math
import os
import sys
import time
import weakref
from collections.abc import Callable
from typing import Any

from ndbridge import failures
from ndbridge.errors import ModelError
from ndbridge.memory import context
from ndbridge.models import lanes
from ndbridge.models.interface import Description, Home, Request
from ndbridge.models.workers.link import Link
from ndbridge.system.processes import crash_name
from ndbridge.system.workers import Worker

POLL_SECONDS = 0.1
"""How often a wait looks at its caller, and at the process, whose child may keep its pipe open."""

_log = logging.getLogger("ndbridge")

_PROGRAM = (
    "import json, sys; path, *settings = json.loads(sys.argv.pop(1)); "
    "sys.path[:] = path or sys.path[1:]; "
    "from ndbridge.models.workers.worker import main; main(*settings)"
)
_EXIT_SECONDS = 2
_CLOSE_SECONDS = 30
_LEAST_PATIENCE_SECONDS = 1


class WorkerProcess:
    """It starts to load the model at once, and ends when nothing refers to it."""

    def __init__(
        self, request: Request, python: str | None, home: Home | None, written: set[str]
    ) -> None:
        """`python` is an interpreter with packages of its own, or None for this one.

        `written` gets the names of the files that the model writes in its folder.
        """
        path = list(map(os.path.abspath, sys.path)) if python in (None, sys.executable) else None
        settings = json.dumps([path, logging.getLogger().level, home and str(home.folder)])
        command = [python or sys.executable, "-u", "-c", _PROGRAM, settings]
        variables = None if home is None else {**os.environ, **home.variables}
        self._started_at = time.monotonic()
        self._process = Worker(command, links=request.threads, env=variables)
        self._end = weakref.finalize(self, _unless_forked, self._process.close, os.getpid())
        self._end.atexit = False  # The model is closed later. The process dies with this one.
        self.links = [Link(endpoint, context.adopt) for endpoint in self._process.endpoints]
        self.idle_links = list(self.links)
        self.residents: set[int] = set()
        """The numbers of its open sessions and streams."""
        self.memory = 0
        """Its resident bytes, as of its last reply."""
        self.load_seconds = 0.0
        self._written = written
        self._fate: str | None = None
        fields = request.prefix, request.name, request.options, request.gpu, request.arguments
        self.links[0].send(("load", str(request.path.absolute()), *fields))

    @property
    def is_alive(self) -> bool:
        return self._fate is None and self._process.poll() is None

    def await_load(self, timeout: float | None) -> Description:
        """Waits until the model is loaded."""
        try:
            loaded = Description(*self.ask(self.links[0], None, timeout, lambda: True))
        except BaseException:
            self.stop("could not load the model")
            raise
        self.load_seconds = time.monotonic() - self._started_at
        return loaded

    def ask(
        self, link: Link, request: object, timeout: float | None, may_kill: Callable[[], bool]
    ) -> Any:
        """Returns the worker's answer, over a link that the caller has to itself.

        `may_kill` tells whether the worker may die for a call whose caller has given up.
        """
        try:
            if request is not None:
                link.send(request)
            self._await_reply(link, timeout or math.inf, may_kill)
            result, error, records, written, self.memory = link.receive()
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
        self._written.update(written)
        for name, level, text in records:
            logging.getLogger(name).log(level, "%s", text)
        if error is not None:
            raise failures.unpack(*error)
        return result

    def close(self, has_code: bool) -> None:
        """Ends an idle worker. If the model `has_code`, that is closed first."""
        try:
            if has_code and self.is_alive:
                self.ask(self.links[0], ("close",), _CLOSE_SECONDS, lambda: False)
        except ModelError as error:
            _log.warning("A model failed as it closed: %s", error)
        finally:
            self._end()

    def stop(self, reason: str | None = None) -> str:
        """Kills the process and all that it started, and returns why it ended."""
        self._fate = self._fate or reason
        self._process.kill_all()
        status = self._process.returncode
        crash = crash_name(status)
        self._fate = self._fate or (f"died of {crash}" if crash else f"exited with status {status}")
        return self._fate

    def _await_reply(self, link: Link, timeout: float, may_kill: Callable[[], bool]) -> None:
        """A call that is given up may go on for as long as a new worker would take to load."""
        lane, started_at = lanes.current(), time.monotonic()
        wanted_at, patience = started_at, max(_LEAST_PATIENCE_SECONDS, self.load_seconds)
        while not link.connection.poll(POLL_SECONDS):
            now = time.monotonic()
            if now - started_at >= timeout:
                self.stop(f"passed the time limit of {timeout} s, and was killed")
            elif not lane.is_given_up:
                wanted_at = now
            elif now - wanted_at >= patience and may_kill():
                self.stop("was killed, to stop a call whose caller had given up")
            if not self.is_alive:
                raise EOFError


def _unless_forked(action: Callable[[], None], owner: int) -> None:
    if os.getpid() == owner:
        action()
