"""Keeps threads out of a runtime's native code as Python exits.

Python ends a daemon thread that wakes during its exit, and inside C++ code that is an abort.
"""

import atexit
import contextlib
import threading
from collections.abc import Iterator

from ndbridge.system.signals import after_fork


class _Calls:
    changed = threading.Condition()
    count = 0
    exiting_thread: int | None = None


def wait_at_exit() -> None:
    """Call this after a runtime's import, so that the wait comes before its own exit hooks."""
    atexit.register(_shut_out)


@contextlib.contextmanager
def held_off() -> Iterator[None]:
    """Surrounds a call into a runtime. Once Python exits, only the exiting thread may make one."""
    with _Calls.changed:
        if _Calls.exiting_thread not in (None, threading.get_ident()):
            raise SystemExit("Python is exiting, so its models take no more work")
        _Calls.count += 1
    try:
        yield
    finally:
        with _Calls.changed:
            _Calls.count -= 1
            _Calls.changed.notify()


def _shut_out() -> None:
    with _Calls.changed:
        _Calls.exiting_thread = threading.get_ident()
        _Calls.changed.wait_for(lambda: not _Calls.count)


def _forget_other_threads() -> None:
    _Calls.changed, _Calls.count = threading.Condition(), 0


after_fork(_forget_other_threads)
