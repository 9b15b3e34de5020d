"""The threads that make, run and free Paddle's predictors. They are reused, and never end.

Paddle caches oneDNN's kernels, and a copy of the weights with them, for each thread that runs a
predictor. So a predictor stays on one thread. A thread that ends also empties the cache of the
process, without the GIL, under whichever predictor is using it.
"""

import atexit
import functools
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeAlias, TypeVar

from ndbridge.system.signals import after_fork

T = TypeVar("T")
_Outcome: TypeAlias = tuple[Any, BaseException | None]
_Job: TypeAlias = tuple[Callable[[], object], int, SimpleQueue[_Outcome]]

_exiting_thread: int | None = None


class PredictorThread(threading.Thread):
    """Runs the functions that it is given, in order."""

    def __init__(self) -> None:
        super().__init__(name="ndbridge-paddle", daemon=True)
        self._jobs: SimpleQueue[_Job] = SimpleQueue()
        self.start()

    def call(self, function: Callable[[], T]) -> T:
        """Runs `function` on this thread, and returns or raises what it does."""
        result: T
        result, error = self.post(function).get()
        if error is None:
            return result
        try:
            raise error
        finally:
            del error  # Its traceback holds this frame, and that cycle would hold the inputs.

    def post(self, function: Callable[[], object]) -> SimpleQueue[_Outcome]:
        """Queues `function`, and returns where its outcome will be. A finalizer may call this."""
        reply: SimpleQueue[_Outcome] = SimpleQueue()
        self._jobs.put((function, threading.get_ident(), reply))
        return reply

    def run(self) -> None:
        while True:
            function, caller, reply = self._jobs.get()
            outcome: list[_Outcome] = []
            try:
                if _exiting_thread not in (None, caller):
                    raise SystemExit("Python is exiting, so Paddle takes no more work")
                outcome.append((function(), None))
            except BaseException as error:
                outcome.append((None, error))
            # Once the caller wakes, nothing here may hold its arrays.
            del function
            reply.put(outcome.pop())
            del reply


_idle: list[PredictorThread] = []
after_fork(_idle.clear)


def take() -> PredictorThread:
    """Returns a thread that no predictor has."""
    _stop_at_exit()
    try:
        return _idle.pop()
    except IndexError:
        return PredictorThread()


def give_back(thread: PredictorThread) -> None:
    """Keeps a thread for the next predictor."""
    _idle.append(thread)


@functools.cache
def _stop_at_exit() -> None:
    """Registers after Paddle's import, so as to run before the hooks that free Paddle's kernels."""
    atexit.register(_stop)


def _stop() -> None:
    """Waits for the jobs under way, and lets only the exiting thread give more.

    Python ends a daemon thread that wakes during its exit, and inside Paddle that is an abort.
    """
    global _exiting_thread
    _exiting_thread = threading.get_ident()
    for thread in threading.enumerate():
        if isinstance(thread, PredictorThread):
            thread.call(lambda: None)
