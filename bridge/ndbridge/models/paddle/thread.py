"""The threads that make, run and free Paddle's predictors. They are reused, and never end.

Paddle caches oneDNN's kernels, and a copy of the weights with them, for each thread that runs a
predictor. So a predictor stays on one thread. A thread that ends also empties the cache of the
process, without the GIL, under whichever predictor is using it.
"""

import atexit
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeAlias, TypeVar

from ndbridge.system.signals import after_fork

T = TypeVar("T")
_Outcome: TypeAlias = tuple[Any, BaseException | None]

exiting = threading.Event()
"""Once this is set, a run must hold the GIL, or Paddle could be unloaded under it."""


class PredictorThread(threading.Thread):
    """Runs the functions that it is given, in order."""

    def __init__(self) -> None:
        super().__init__(name="ndbridge-paddle", daemon=True)
        self._jobs: SimpleQueue[tuple[Callable[[], object], SimpleQueue[_Outcome]]] = SimpleQueue()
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
        self._jobs.put((function, reply))
        return reply

    def run(self) -> None:
        while True:
            function, reply = self._jobs.get()
            outcome: list[_Outcome] = []
            try:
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
    try:
        return _idle.pop()
    except IndexError:
        return PredictorThread()


def give_back(thread: PredictorThread) -> None:
    """Keeps a thread for the next predictor."""
    _idle.append(thread)


@atexit.register
def _finish_jobs() -> None:
    """Lets the threads fall idle, as Python ends a daemon thread that wakes during its exit."""
    exiting.set()
    for thread in threading.enumerate():
        if isinstance(thread, PredictorThread):
            thread.call(lambda: None)
