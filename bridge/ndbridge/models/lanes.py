"""Tells a runtime that the caller of its running call has given up.

A lane is one of a model's threads. `CallQueue.java` starts them, and gives each call a ticket.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator

from ndbridge.errors import ModelError


class Lane:
    """Runs one call at a time, whose tickets rise. Nobody gives up the ticket 0."""

    def __init__(self, number: int = 0) -> None:
        self.number = number
        self._ticket, self._given_up = 0, -1
        self._stop: Callable[[], object] | None = None
        self._lock = threading.Lock()

    def begin(self, ticket: int) -> None:
        """Says that this thread is the lane, and which call it runs now."""
        self._ticket, _thread.lane = ticket, self

    def give_up(self, ticket: int) -> None:
        """Stops a call if that is safe. Any thread may ask, even before the call begins."""
        with self._lock:
            self._given_up = max(self._given_up, ticket)
            if ticket == self._ticket and self._stop is not None:
                self._stop()

    @property
    def is_given_up(self) -> bool:
        return self._given_up == self._ticket

    def check(self) -> None:
        """Ends a call that nobody waits for."""
        if self._given_up == self._ticket:
            raise ModelError("the caller has given up")

    @contextlib.contextmanager
    def stoppable(self, stop: Callable[[], object]) -> Iterator[None]:
        """Meanwhile, giving up calls `stop`, which must not block."""
        with self._lock:
            outer, self._stop = self._stop, stop
            if self.is_given_up:
                stop()
        try:
            yield
        finally:
            with self._lock:
                self._stop = outer


class _Thread(threading.local):
    def __init__(self) -> None:
        self.lane = Lane()


_thread = _Thread()


@contextlib.contextmanager
def shielded() -> Iterator[None]:
    """Surrounds work that later calls need too, and that so goes on if this one is given up."""
    lane, _thread.lane = _thread.lane, Lane()
    try:
        yield
    finally:
        _thread.lane = lane


def current() -> Lane:
    """Returns this thread's lane. A thread that is no model's has one that is never given up."""
    return _thread.lane
