"""Shares the lines of a page among the cores, which is faster than all cores on each line.

Python's own pool refuses work once the main thread has ended, which other threads may outlive.
"""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from ndbridge.models import lanes


class SpareCores:
    """Those that a model's callers may borrow, each for a thread that ends with its work."""

    def __init__(self, count: int) -> None:
        self._spare = threading.Semaphore(count)

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """Ends early if the lane's caller gives up, or an item fails."""
        lane, waiting = lanes.current(), deque(enumerate(items))
        results: list[Any] = [None] * len(waiting)
        failures: list[BaseException] = []

        def work() -> None:
            while not failures:
                try:
                    at, item = waiting.popleft()
                except IndexError:
                    return
                try:
                    lane.check()
                    results[at] = function(item)
                except BaseException as error:
                    failures.append(error)

        with contextlib.ExitStack() as helpers:
            for _ in results[1:]:
                if self._spare.acquire(blocking=False):
                    helpers.callback(self._spare.release)
                    helper = threading.Thread(target=work, name="ndbridge-ocr")
                    helper.start()
                    helpers.callback(helper.join)
            work()
        if failures:
            raise failures[0]
        return results
