"""The way into a model's code: a limit on calls at once, an event loop, and errors that tell."""

import asyncio
import contextlib
import threading
import traceback
import weakref
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from ndbridge.environment import requirements
from ndbridge.errors import ModelError


class EventLoop:
    """A model's asyncio loop. The first coroutine starts a thread that keeps it running."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self._starting = threading.Lock()
        self._close_unused = weakref.finalize(self, self.loop.close)

    def wait(self, awaitable: Awaitable[Any]) -> Any:
        """Returns what `awaitable` gives, or raises what it raises."""
        with self._starting:
            if self._close_unused.detach():
                self._start()
        outcome: Future[Any] = Future()
        asyncio.run_coroutine_threadsafe(_report(awaitable, outcome), self.loop)
        return outcome.result()

    def _start(self) -> None:
        if self.loop.is_closed():  # As `load` may leave it.
            self.loop = asyncio.new_event_loop()
        weakref.finalize(self, self.loop.call_soon_threadsafe, self.loop.stop)
        threading.Thread(
            target=_run_until_stopped, args=[self.loop], name="ndbridge-asyncio", daemon=True
        ).start()


async def _report(awaitable: Awaitable[Any], outcome: Future[Any]) -> None:
    try:
        outcome.set_result(await awaitable)
    except BaseException as error:  # A task would not keep SystemExit to itself.
        outcome.set_exception(error)


def _run_until_stopped(loop: asyncio.AbstractEventLoop) -> None:
    asyncio.set_event_loop(loop)
    while not loop.is_closed():
        with contextlib.suppress(SystemExit):  # From a task that the model left running.
            loop.run_forever()
            tasks = asyncio.all_tasks(loop)
            for task in tasks:
                task.cancel()
            loop.run_until_complete(asyncio.gather(*tasks, return_exceptions=True))
            loop.close()


class Gate:
    """Admits a limited number of threads at once, with `with`."""

    def __init__(self, folder: Path, limit: int, outer: "Gate | None" = None) -> None:
        self._folder, self._outer = folder, outer
        self._places = threading.RLock() if limit == 1 else threading.Semaphore(limit)
        self._events: EventLoop = EventLoop() if outer is None else outer._events

    def single_file(self) -> "Gate":
        """Returns a gate that admits one thread at a time, which then passes this gate too."""
        return Gate(self._folder, 1, self)

    def __enter__(self) -> None:
        self._places.acquire()
        if self._outer is None:
            asyncio.set_event_loop(self._events.loop)
        else:
            self._outer.__enter__()

    def __exit__(self, *exception: object) -> None:
        if self._outer is not None:
            self._outer.__exit__()
        self._places.release()

    def run(self, function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
        """Calls the model's code, and awaits its result if it must. Any failure is a ModelError."""
        try:
            result = function(*args, **keywords)
            return self._events.wait(result) if hasattr(result, "__await__") else result
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            trace = "".join(traceback.format_exception(error))
            if isinstance(error, ModuleNotFoundError):
                trace += requirements.advice(self._folder)
            raise ModelError(f"the model failed:\n{trace}") from error
