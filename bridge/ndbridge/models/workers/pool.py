"""Runs a model in processes of its own: in parallel despite the GIL, and safe from its crashes."""

import json
import logging
import os
import queue
import signal
import socket
import subprocess
import sys
import weakref
from collections.abc import Sequence
from typing import Any

from ndbridge.errors import ModelError
from ndbridge.memory import context
from ndbridge.memory.dtypes import Array
from ndbridge.models.interface import Lod, Output, Request, Session
from ndbridge.models.workers.link import Link

_PROGRAM = (
    "import json, sys; sys.path[:], args = json.loads(sys.argv[1]); "
    "from ndbridge.models.workers.worker import main; main(*args)"
)
# How often a wait looks at the process, in case a child of the model keeps its socket open.
_POLL_SECONDS = 0.5


class _Worker:
    """One process. It starts to load the model at once, and `ready` waits for that."""

    def __init__(self, request: Request) -> None:
        ours, theirs = socket.socketpair()
        memory = os.memfd_create("ndbridge")
        lifeline, held_end = os.pipe()
        self._lifeline = open(held_end, "wb")  # noqa: SIM115 - closed by `stop`
        self._link = Link(ours.detach(), memory)
        self._description: Any = None
        with theirs, open(lifeline, "rb"):
            passed = [theirs.fileno(), memory, lifeline]
            settings = [list(map(str, sys.path)), [*passed, logging.getLogger().level]]
            # In a session of its own, Ctrl-C does not stop it before the application's hooks run.
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-c", _PROGRAM, json.dumps(settings)],
                stdin=subprocess.DEVNULL,
                pass_fds=passed,
                start_new_session=True,
            )
        self._link.send(request)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ready(self) -> Any:
        """Returns the model's folder, inputs and outputs, once it is loaded."""
        if self._description is None:
            try:
                self._description = self._exchange(None, None)
            except BaseException:
                self.stop()
                raise
        return self._description

    def call(self, message: object, timeout: float | None) -> Any:
        self.ready()
        return self._exchange(message, timeout)

    def stop(self) -> None:
        """Kills the process, and any that the model started."""
        if self.is_alive:
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._link.close()
        self._lifeline.close()

    def _exchange(self, message: object, timeout: float | None) -> Any:
        try:
            if message is not None:
                self._link.send(message)
            self._await_reply(timeout)
            result, error, records = self._link.receive()
        except (EOFError, ConnectionError):
            raise ModelError(f"the worker process {self._fate()}") from None
        except BaseException:
            self.stop()  # Its reply would be taken for that of the next call.
            raise
        for name, level, text in records:
            logging.getLogger(name).log(level, "%s", text)
        if error is not None:
            raise type(error)(*error.args)
        return result

    def _await_reply(self, timeout: float | None) -> None:
        waited = 0.0
        while not self._link.connection.poll(min(_POLL_SECONDS, (timeout or 1e9) - waited)):
            waited += _POLL_SECONDS
            if not self.is_alive:
                raise EOFError
            if timeout is not None and waited >= timeout:
                raise ModelError(f"the worker passed the time limit of {timeout} s, and was killed")

    def _fate(self) -> str:
        self.stop()
        code = self._process.returncode
        return f"died of {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"


class WorkerPool:
    """Worker processes, which end when nothing refers to the pool. A call takes any idle one."""

    def __init__(self, request: Request, count: int, timeout: float | None) -> None:
        self._request, self._timeout = request, timeout
        self._workers: list[_Worker] = []
        self._idle: queue.SimpleQueue[int] = queue.SimpleQueue()
        stop = weakref.finalize(self, _stop_all, self._workers, os.getpid())
        try:
            for place in range(count):
                self._workers.append(_Worker(request))
                self._idle.put(place)
            for worker in self._workers:
                self.folder, self.inputs, self.outputs = worker.ready()
        except BaseException:
            stop()
            raise

    def open_session(self, gpu: int | None) -> Session:
        """Returns a session. All share the workers."""
        if gpu != self._request.gpu:
            raise ValueError("workers run on the device that the model was loaded on")
        return self._run

    def _run(self, arrays: Sequence[Array], lods: Sequence[Lod]) -> list[Output]:
        place = self._idle.get()
        try:
            outputs = self._living(place).call((arrays, lods), self._timeout)
        finally:
            try:
                self._living(place)
            finally:
                self._idle.put(place)
        return [output._replace(array=context.adopt(output.array)) for output in outputs]

    def _living(self, place: int) -> _Worker:
        if not self._workers[place].is_alive:
            self._workers[place].stop()
            self._workers[place] = _Worker(self._request)
        return self._workers[place]


def _stop_all(workers: list[_Worker], owner: int) -> None:
    for worker in workers if os.getpid() == owner else ():
        worker.stop()
