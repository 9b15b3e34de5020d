"""A model's asyncio loop."""

import asyncio
import contextlib
import threading
from collections.abc import Awaitable, Coroutine, Generator
from contextvars import Context
from typing import Any

from ndbridge.models import lanes

_SECONDS_TO_CANCEL = 5


class EventLoop:
    """A model's only thread runs it. If the model has several, it gets a thread of its own."""

    def __init__(self, is_shared: bool) -> None:
        self.loop = asyncio.new_event_loop()
        self.needs_idling = False
        """Whether tasks may be left, which run only while the model's thread runs the loop."""
        self._is_shared = is_shared
        self._thread: threading.Thread | None = None
        self._starting, self._is_ending = threading.Lock(), threading.Event()

    def wait(self, awaitable: Awaitable[Any], context: Context) -> Any:
        """Runs `awaitable` as a task in `context`, which is cancelled if its caller gives up."""
        loop, finished = self._started(), threading.Event()
        outcome: list[Any] = []
        tasks: list[asyncio.Task[None]] = []

        def start() -> None:
            tasks.append(loop.create_task(InContext(_report(awaitable, outcome), context)))
            tasks[0].add_done_callback(finish)

        def finish(task: object) -> None:
            finished.set()
            if not self._is_shared:
                loop.stop()

        def cancel() -> None:  # One round later, so that the task has begun.
            loop.call_soon_threadsafe(loop.call_soon, lambda: tasks[0].cancel())

        loop.call_soon_threadsafe(start)
        with lanes.current().stoppable(cancel):
            if self._is_shared:
                finished.wait()
            else:
                _run_until(loop, finished)
        if outcome.pop():
            return outcome.pop()
        raise outcome.pop()

    def idle(self) -> None:
        """Runs the tasks that calls have left behind, until this thread is needed."""
        if self.needs_idling:
            with contextlib.suppress(asyncio.CancelledError):
                self.wait(asyncio.Event().wait(), Context())

    def close(self) -> None:
        """Cancels the tasks that are left, and ends the loop."""
        if self._thread is None and self.loop.is_running():  # On a thread of the model's making.
            self.loop.call_soon_threadsafe(self.loop.stop)
        elif not self.loop.is_closed():
            self._is_shared = self._thread is not None
            self.wait(_cancel_others(), Context())
            if self._thread is not None:
                self._is_ending.set()
                self.loop.call_soon_threadsafe(self.loop.stop)
                self._thread.join()
            self.loop.close()
        self.needs_idling = False

    def _started(self) -> asyncio.AbstractEventLoop:
        with self._starting:
            if self.loop.is_closed():  # As the model's own code may leave it.
                self.loop = asyncio.new_event_loop()
            self.needs_idling = not self._is_shared
            if self._is_shared and self._thread is None:
                arguments = self.loop, self._is_ending
                self._thread = threading.Thread(
                    target=_run_until, args=arguments, name="ndbridge-asyncio", daemon=True
                )
                self._thread.start()
            return self.loop


class InContext(Coroutine[Any, Any, Any]):
    """Runs each step of a coroutine in a context itself. Python 3.10 gives a task only a copy."""

    def __init__(self, steps: Coroutine[Any, Any, Any], context: Context) -> None:
        self._steps, self._context = steps, context

    def send(self, value: Any) -> Any:
        return self._context.run(self._steps.send, value)

    def throw(self, *error: Any) -> Any:
        return self._context.run(self._steps.throw, *error)

    def close(self) -> None:
        self._steps.close()

    def __await__(self) -> Generator[Any, Any, Any]:
        raise TypeError("only a task runs this")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._steps, name)  # Libraries such as anyio look at its state.


async def _report(awaitable: Awaitable[Any], outcome: list[Any]) -> None:
    try:
        outcome += await awaitable, True
    except BaseException as error:  # A task would not keep SystemExit to itself.
        outcome += error, False


def _run_until(loop: asyncio.AbstractEventLoop, finished: threading.Event) -> None:
    asyncio.set_event_loop(loop)
    while not finished.is_set():
        with contextlib.suppress(SystemExit):  # From a task that the model left running.
            loop.run_forever()


async def _cancel_others() -> None:
    if others := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in others:
            task.cancel()
        await asyncio.wait(others, timeout=_SECONDS_TO_CANCEL)
    await asyncio.get_running_loop().shutdown_asyncgens()
