"""The one thread that makes, runs and frees Paddle's predictors. It never ends.

Paddle caches oneDNN's kernels by thread ID, and each works only on the thread that made it. A new
thread that gets a dead one's ID finds them, and fails. A thread also edits that cache as it ends,
without the GIL. A run holds the GIL, so having one thread takes no parallelism away.
"""

import atexit
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
_Outcome: TypeAlias = tuple[Any, BaseException | None]

_jobs: SimpleQueue[tuple[Callable[[], object], SimpleQueue[_Outcome]]] = SimpleQueue()
_starting = threading.Lock()


def call(function: Callable[[], T]) -> T:
    """Runs `function` on the thread, and returns or raises what it does."""
    with _starting:
        if _thread.ident is None:
            _thread.start()
            atexit.register(_finish_jobs)
    result: T
    result, error = post(function).get()
    if error is None:
        return result
    try:
        raise error
    finally:
        del error  # Its traceback holds this frame, and that cycle would hold the inputs.


def post(function: Callable[[], object]) -> SimpleQueue[_Outcome]:
    """Queues `function`, and returns where its outcome will be. A finalizer may call this."""
    reply: SimpleQueue[_Outcome] = SimpleQueue()
    _jobs.put((function, reply))
    return reply


def _serve() -> None:
    while True:
        function, reply = _jobs.get()
        outcome: list[_Outcome] = []
        try:
            outcome.append((function(), None))
        except BaseException as error:
            outcome.append((None, error))
        # Once the caller wakes, nothing here may hold its arrays.
        del function
        reply.put(outcome.pop())
        del reply


def _finish_jobs() -> None:
    """Lets the thread fall idle, as Python ends a daemon thread that wakes during its exit."""
    if _thread.is_alive():  # In a forked child it is not.
        call(lambda: None)


_thread = threading.Thread(target=_serve, name="ndbridge-paddle", daemon=True)
