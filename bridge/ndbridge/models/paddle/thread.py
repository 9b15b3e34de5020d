"""The thread that makes, runs and frees all of Paddle's predictors. It never ends.

Paddle caches oneDNN's kernels, and a copy of the weights with them, for each thread that runs a
predictor. A thread that ends also empties the cache of the process, without the GIL, under
whichever predictor is using it.
"""

import functools
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeAlias, TypeVar

from ndbridge.models import exiting
from ndbridge.system.signals import after_fork

T = TypeVar("T")
_Outcome: TypeAlias = tuple[Any, BaseException | None]
_Job: TypeAlias = tuple[Callable[[], object], SimpleQueue[_Outcome]]

_NAME = "ndbridge-paddle"
_starting = threading.RLock()


def call(function: Callable[[], T]) -> T:
    """Runs `function` on the thread, and returns or raises what it does."""
    if threading.current_thread().name == _NAME:  # The collector may free a predictor there.
        return function()
    reply: SimpleQueue[_Outcome] = SimpleQueue()
    with _starting:
        jobs = _jobs()
    result: T
    with exiting.held_off():
        jobs.put((function, reply))
        result, error = reply.get()
    if error is None:
        return result
    try:
        raise error
    finally:
        del error  # Its traceback holds this frame, and that cycle would hold the inputs.


@functools.cache
def _jobs() -> SimpleQueue[_Job]:
    jobs: SimpleQueue[_Job] = SimpleQueue()
    threading.Thread(target=_serve, args=(jobs,), name=_NAME, daemon=True).start()
    exiting.wait_at_exit()
    return jobs


after_fork(_jobs.cache_clear)


def _serve(jobs: SimpleQueue[_Job]) -> None:
    while True:
        function, reply = jobs.get()
        outcome: list[_Outcome] = []
        try:
            outcome.append((function(), None))
        except BaseException as error:
            outcome.append((None, error))
        # Once the caller wakes, nothing here may hold its arrays.
        del function
        reply.put(outcome.pop())
        del reply
