"""Makes a generator of a function that reports its progress through a callback."""

import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any

from ndbridge.models import exiting

_END = object()


class _ClosedError(BaseException):
    """Unwinds the function, past any handler of its own."""


def items_of(function: Callable[[Callable[[Any], None]], None]) -> Iterator[Any]:
    """Yields what `function` gives to its argument.

    The function has a thread of its own, but runs only while its reader waits for an item.
    """
    wanted: queue.SimpleQueue[bool] = queue.SimpleQueue()
    made: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def give(item: Any) -> None:
        made.put(item)
        if not wanted.get():
            raise _ClosedError

    def run() -> None:
        try:
            if wanted.get():
                function(give)
            made.put(_END)
        except _ClosedError:
            pass
        except BaseException as error:
            made.put(error)

    thread = threading.Thread(target=run, name="ndbridge-generate", daemon=True)
    thread.start()
    try:
        while True:
            with exiting.held_off():
                wanted.put(True)
                item = made.get()
            if item is _END:
                return
            if isinstance(item, BaseException):
                raise item
            yield item
    finally:
        with exiting.held_off():
            wanted.put(False)
            thread.join()
