"""Runs a model in processes of its own: in parallel despite the GIL, and safe from its crashes."""

import contextlib
import functools
import logging
import threading
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from ndbridge.errors import ClosedError, ModelError
from ndbridge.models import lanes
from ndbridge.models.interface import (
    Call,
    Description,
    Form,
    Home,
    Model,
    Predictor,
    Request,
    Response,
    Stream,
    WorkerCounts,
)
from ndbridge.models.workers.link import SHARED_PREDICTOR, Link
from ndbridge.models.workers.process import POLL_SECONDS, WorkerProcess

_log = logging.getLogger("ndbridge")

_LOAD_SECONDS = 240  # As in djl-serving.
_SECONDS_BETWEEN_RETRIES = 10


class _Seat(NamedTuple):
    """One thread of one worker."""

    worker: WorkerProcess
    link: Link


class WorkerPool(Model):
    """Each lane has a seat that it prefers. A session or a stream stays on the one that has it."""

    def __init__(
        self,
        request: Request,
        count: int,
        *,
        most: int = 0,
        python: str | None = None,
        home: Home | None = None,
        has_state: bool = False,
    ) -> None:
        """Starts `count` workers. Callers who find all of them busy add others, up to `most`.

        A worker that `has_state` is not killed to stop a call that was given up.
        """
        self._request, self._room, self._has_state = request, most - count, has_state
        self._start = functools.partial(WorkerProcess, request, python, home)
        self._changed = threading.Condition()
        self._workers: list[WorkerProcess] = []
        self._loading: dict[WorkerProcess, WorkerProcess | None] = {}
        """Each new worker, with the dead one that it is to replace."""
        self._version: dict[str, str] = {}
        self._written: set[str] = set()
        self._restarts = self._failures = 0
        self._failure, self._retry_at, self._is_closed = "", 0.0, False
        try:
            for _ in range(count):
                self._workers.append(self._start(self._written))
            limit = request.load_timeout or (None if home is None else _LOAD_SECONDS)
            loaded = [worker.await_load(limit) for worker in self._workers]
            for description in loaded:
                self._check_version(description)
        except BaseException:
            for worker in self._workers:
                worker.stop()
            raise
        self.description = loaded[0]._replace(calls_at_once=count * request.threads)
        usual = max(_LOAD_SECONDS, 4 * self._workers[0].load_seconds)
        self._load_limit = request.load_timeout or usual

    def new_predictor(self, gpu: int | None) -> Predictor:
        if gpu != self._request.gpu:
            raise ValueError("workers run on the device that the model was loaded on")
        if not self.description.has_sessions:
            return _RemotePredictor(self, None, SHARED_PREDICTOR)
        seat, number = self.ask(None, "open_session")
        seat.worker.residents.add(number)
        return _RemotePredictor(self, seat, number)

    def worker_counts(self) -> WorkerCounts:
        """Also replaces a worker that died while idle, as no call may come to an ailing model."""
        with self._changed:
            self._replace_dead(is_urgent=False)
            living = [worker for worker in self._workers if worker.is_alive]
            is_healthy = bool(living) and not self._failure
            return WorkerCounts(self._restarts, sum(each.memory for each in living), is_healthy)

    def close(self) -> None:
        """Has each worker close its model, and then ends it."""
        with self._changed:
            self._is_closed = True
            workers, loading, self._workers = self._workers, list(self._loading), []
        for worker in loading:
            worker.stop()
        for worker in workers:  # One after another, as they may write to the same files.
            worker.close(self.description.kind != "arrays")

    def ask(self, home: _Seat | None, *request: Any) -> tuple[_Seat, Any]:
        """Has `home`, or else any seat, serve a request. Returns the seat and its answer."""
        with self._changed:
            seat = self._await_seat(home)
            seat.worker.idle_links.remove(seat.link)
        try:
            may_kill = functools.partial(self._may_kill, seat.worker, home)
            return seat, seat.worker.ask(seat.link, request, self._request.timeout, may_kill)
        finally:
            with self._changed:
                seat.worker.idle_links.append(seat.link)
                self._changed.notify_all()
                self._replace_dead(is_urgent=False)

    def release(self, home: _Seat, number: int) -> None:
        """Closes a session or a stream, unless it has gone with its worker."""
        home.worker.residents.discard(number)
        with contextlib.suppress(_LostError):
            self.ask(home, "release", number)

    def _may_kill(self, worker: WorkerProcess, home: _Seat | None) -> bool:
        """Tells whether killing a worker would cost no other call, session or stream."""
        calls = len(worker.links) - len(worker.idle_links)
        return not self._has_state and calls == 1 and len(worker.residents) <= (home is not None)

    def _await_seat(self, home: _Seat | None) -> _Seat:
        lane, failures = lanes.current(), self._failures
        while True:
            lane.check()
            if self._is_closed:
                raise ClosedError("this model is closed")
            if home is None:
                if seat := self._idle_seat(lane.number):
                    return seat
                self._add_worker(has_failed=self._failures > failures)
            elif not home.worker.is_alive:
                fate = home.worker.stop()
                raise _LostError(
                    f"this session or stream is lost, because its worker process {fate}"
                )
            elif home.link in home.worker.idle_links:
                return home
            self._changed.wait(POLL_SECONDS)

    def _idle_seat(self, lane: int) -> _Seat | None:
        row, place = divmod(lane, len(self._workers))
        for worker in self._workers[place:] + self._workers[:place]:
            if worker.idle_links and worker.is_alive:
                idle = (link for link in worker.links[row:] if link in worker.idle_links)
                return _Seat(worker, next(idle, worker.idle_links[0]))
        return None

    def _add_worker(self, has_failed: bool) -> None:
        """Helps a caller who found no seat, or tells it that there will be none."""
        is_urgent = not any(worker.is_alive for worker in self._workers)
        if is_urgent and has_failed:
            raise ModelError(f"the worker process could not be replaced: {self._failure}")
        self._replace_dead(is_urgent)
        if self._room > 0 and not self._loading:
            self._room -= 1
            self._launch(None)

    def _replace_dead(self, is_urgent: bool) -> None:
        if is_urgent or time.monotonic() >= self._retry_at:
            for worker in self._workers:
                if not worker.is_alive and worker not in self._loading.values():
                    worker.stop()
                    self._launch(worker)

    def _launch(self, dead: WorkerProcess | None) -> None:
        """Starts a worker. While it loads, callers go to the others."""
        try:
            worker = self._start(self._written)
        except OSError as error:
            self._note_failure(error, dead)
        else:
            self._loading[worker] = dead
            threading.Thread(
                target=self._admit, args=[worker, dead], name="ndbridge-worker", daemon=True
            ).start()

    def _admit(self, worker: WorkerProcess, dead: WorkerProcess | None) -> None:
        failure = None
        try:
            self._check_version(worker.await_load(self._load_limit))
        except Exception as error:
            failure = str(error)
            worker.stop()
        with self._changed:
            del self._loading[worker]
            if self._is_closed:
                return
            if failure is not None:
                self._note_failure(failure, dead)
            elif dead is None:
                self._workers.append(worker)
            else:
                self._workers[self._workers.index(dead)] = worker
                self._restarts, self._failure = self._restarts + 1, ""
            self._changed.notify_all()

    def _note_failure(self, reason: object, dead: WorkerProcess | None) -> None:
        _log.warning("A new worker for %s failed: %s", self._request.path, reason)
        if dead is not None:
            self._failures, self._failure = self._failures + 1, str(reason)
            self._retry_at = time.monotonic() + _SECONDS_BETWEEN_RETRIES

    def _check_version(self, loaded: Description) -> None:
        for name, mark in loaded.version.items():
            if self._version.get(name, mark) != mark and name not in self._written:
                raise ModelError(
                    f"{name} of {self._request.path} has changed since it was loaded: load it again"
                )
        self._version = {**loaded.version, **self._version}


class _LostError(ModelError):
    """What was asked for was in a worker that has ended."""


class _RemotePredictor:
    def __init__(self, pool: WorkerPool, home: _Seat | None, number: int) -> None:
        self._pool, self._home, self._number = pool, home, number

    def predict(self, call: Call, form: Form) -> Any:
        seat, reply = self._pool.ask(self._home, "predict", self._number, call, form)
        return self._result(seat, *reply)

    def predict_batch(self, calls: Sequence[Call], form: Form) -> list[Any]:
        seat, replies = self._pool.ask(self._home, "predict_batch", self._number, calls, form)
        return [self._result(seat, *reply) for reply in replies]

    def close(self) -> None:
        if self._home is not None:
            self._pool.release(self._home, self._number)

    def _result(self, seat: _Seat, stream: int | None, value: Any) -> Any:
        if stream is None:
            return value
        seat.worker.residents.add(stream)
        return _RemoteStream(self._pool, seat, stream, value and Response(*value))


class _RemoteStream(Stream):
    def __init__(self, pool: WorkerPool, home: _Seat, number: int, head: Response | None) -> None:
        self._pool, self._home, self._number, self.head = pool, home, number, head

    def take(self) -> list[Any]:
        item: list[Any] = self._pool.ask(self._home, "take", self._number)[1]
        return item

    def close(self) -> None:
        self._pool.release(self._home, self._number)
