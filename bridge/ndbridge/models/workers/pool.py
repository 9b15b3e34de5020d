"""Runs a model in processes of its own: in parallel despite the GIL, and safe from its crashes."""

import contextlib
import functools
import logging
import threading
from collections.abc import Sequence
from typing import Any

from ndbridge.errors import ModelError
from ndbridge.models.interface import Call, Form, Predictor, Request, Response, Stream
from ndbridge.models.workers.process import WorkerProcess
from ndbridge.models.workers.worker import SHARED_PREDICTOR

_log = logging.getLogger("ndbridge")


class WorkerPool:
    """A call takes the least busy worker. A session or a stream stays with the one that has it."""

    def __init__(
        self, request: Request, count: int, *, most: int = 0, python: str | None = None
    ) -> None:
        """Starts `count` workers. Callers who find all of them busy add others, up to `most`."""
        self._gpu, self._timeout, self._room = request.gpu, request.timeout, most - count
        self._start = functools.partial(WorkerProcess, request, python)
        self._changed = threading.Condition()
        self._workers: list[WorkerProcess] = []
        try:
            for _ in range(count):
                self._workers.append(self._start())
            for worker in self._workers:
                self.description = worker.ready()
        except BaseException:
            for worker in self._workers:
                worker.stop()
            raise
        self._start = functools.partial(self._start, self.description.version)

    def new_predictor(self, gpu: int | None) -> Predictor:
        """Returns a predictor. A session goes to the worker that has the fewest."""
        if gpu != self._gpu:
            raise ValueError("workers run on the device that the model was loaded on")
        if not self.description.has_sessions:
            return _RemotePredictor(self, None, SHARED_PREDICTOR)
        with self._changed:
            self._replace_dead()
            home = min(self._workers, key=lambda worker: worker.sessions)
            home.sessions += 1
        try:
            return _RemotePredictor(self, home, self.ask(home, "open_session")[1])
        except BaseException:
            home.sessions -= 1
            raise

    def ask(self, home: WorkerProcess | None, *request: Any) -> tuple[WorkerProcess, Any]:
        """Has `home`, or else any worker, serve a request. Returns the worker and its answer."""
        with self._changed:
            if self._room > 0 and not self._choose(home).idle_links:
                self._room -= 1
                threading.Thread(target=self._add, name="ndbridge-worker", daemon=True).start()
            while not (worker := self._choose(home)).idle_links:
                self._changed.wait()
            link = worker.idle_links.pop()
        try:
            return worker, worker.ask(link, request, self._timeout)
        finally:
            with self._changed:
                worker.idle_links.append(link)
                self._changed.notify_all()
                if not worker.is_alive:
                    self._replace_dead()

    def release(self, home: WorkerProcess, number: int) -> None:
        """Closes a session or a stream, unless it has gone with its worker."""
        with contextlib.suppress(_LostError):
            self.ask(home, "close", number)

    def _add(self) -> None:
        """Meanwhile, callers go on waiting for the others, one of which is soon free."""
        try:
            worker = self._start()
            worker.ready()
        except (OSError, ValueError, ModelError) as error:
            _log.warning("A model goes on with the workers that it has: %s", error)
            return
        with self._changed:
            self._workers.append(worker)
            self._changed.notify_all()

    def _choose(self, home: WorkerProcess | None) -> WorkerProcess:
        if home is None:
            worker = max(self._workers, key=lambda worker: len(worker.idle_links))
            if worker.is_alive:
                return worker
            self._replace_dead()
            return max(self._workers, key=lambda worker: len(worker.idle_links))
        if not home.is_alive:
            raise _LostError(
                f"this session or stream is lost, because its worker process {home.stop()}"
            )
        return home

    def _replace_dead(self) -> None:
        for place, worker in enumerate(self._workers):
            if not worker.is_alive:
                worker.stop()
                self._workers[place] = self._start()


class _LostError(ModelError):
    """What was asked for was in a worker that has ended."""


class _RemotePredictor:
    def __init__(self, pool: WorkerPool, home: WorkerProcess | None, number: int) -> None:
        self._pool, self._home, self._number = pool, home, number

    def predict(self, call: Call, form: Form) -> Any:
        worker, reply = self._pool.ask(self._home, "predict", self._number, call, form)
        return self._result(worker, *reply)

    def predict_batch(self, calls: Sequence[Call], form: Form) -> list[Any]:
        worker, replies = self._pool.ask(self._home, "predict_batch", self._number, calls, form)
        return [self._result(worker, *reply) for reply in replies]

    def close(self) -> None:
        if self._home is not None:
            self._home.sessions -= 1
            self._pool.release(self._home, self._number)

    def _result(self, worker: WorkerProcess, stream: int | None, value: Any) -> Any:
        if stream is None:
            return value
        return _RemoteStream(self._pool, worker, stream, value and Response(*value))


class _RemoteStream(Stream):
    def __init__(
        self, pool: WorkerPool, home: WorkerProcess, number: int, head: Response | None
    ) -> None:
        self._pool, self._home, self._number, self.head = pool, home, number, head

    def take(self) -> list[Any]:
        item: list[Any] = self._pool.ask(self._home, "take", self._number)[1]
        return item

    def close(self) -> None:
        self._pool.release(self._home, self._number)
