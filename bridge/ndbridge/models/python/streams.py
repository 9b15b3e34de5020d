"""A model's generator, as a `Stream`."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextvars import Context
from typing import Any

from ndbridge.errors import ClosedError
from ndbridge.models.interface import Response, Stream
from ndbridge.models.python import loans
from ndbridge.models.python.events import InContext
from ndbridge.models.python.gate import Gate


def is_stream(result: object) -> bool:
    """Tells whether a model's result is a generator or another iterator, plain or async."""
    return hasattr(result, "__next__") or hasattr(result, "__anext__")


class GeneratorStream(Stream):
    """Resumes the generator once for each item. Between items, the model is free for others."""

    def __init__(
        self,
        items: Iterator[Any] | AsyncIterator[Any],
        gate: Gate,
        convert: Callable[[list[Any]], Any],
        head: Response | None = None,
    ) -> None:
        """`convert` gets each item alone in a list, which it may empty."""
        self._gate, self._convert, self.head = gate, convert, head
        self._context = gate.new_context()
        self._source: _Source | _AsyncSource | None = (
            _AsyncSource(items, self._context) if hasattr(items, "__anext__") else _Source(items)
        )

    def take(self) -> list[Any]:
        if self._source is None:
            raise ClosedError("this stream is closed")
        with self._gate:
            item = self._gate.run_in(self._context, self._source.take, (), {})
            return [loans.settle(self._convert(item))] if item else []

    def close(self) -> None:
        source, self._source = self._source, None
        if source is not None:
            with self._gate:
                self._gate.run_in(self._context, source.close, (), {})


class _Source:
    def __init__(self, items: Any) -> None:
        self._items = items

    def take(self) -> list[Any]:
        try:
            return [next(self._items)]
        except StopIteration:
            return []

    def close(self) -> Any:
        close = getattr(self._items, "close", None)
        return close and close()


class _AsyncSource:
    """Runs the generator from start to end as one task, on which its timeouts and scopes rely."""

    def __init__(self, items: Any, context: Context) -> None:
        self._items, self._context = items, context
        self._wanted = asyncio.Event()
        self._made: asyncio.Queue[list[Any] | BaseException] = asyncio.Queue()
        self._task: asyncio.Task[BaseException | None] | None = None
        self._is_making = self._is_closing = False

    async def take(self) -> list[Any]:
        if self._made.empty():
            if self._started().done():
                return []
            self._wanted.set()
        made = await self._made.get()
        if isinstance(made, BaseException):
            raise made
        return made

    async def close(self) -> None:
        task, self._is_closing = self._started(), True
        self._wanted.set()
        if self._is_making:
            task.cancel()
        if error := await task:
            raise error

    def _started(self) -> "asyncio.Task[BaseException | None]":
        if self._task is None:
            self._task = asyncio.create_task(InContext(self._run(), self._context))
        return self._task

    async def _run(self) -> BaseException | None:
        """Returns what closing the generator raised. A task would not keep SystemExit to itself."""
        try:
            while not self._is_closing:
                await self._step()
        except StopAsyncIteration:
            self._made.put_nowait([])
        except BaseException as error:
            self._made.put_nowait(error)
        items, self._items, self._is_making = self._items, None, False
        try:
            close = getattr(items, "aclose", None) or getattr(items, "close", None)
            if close is not None and hasattr(closing := close(), "__await__"):
                await closing
        except BaseException as error:
            return error
        return None

    async def _step(self) -> None:
        try:
            await self._wanted.wait()
            if self._is_closing:
                return
            step = anext(self._items)
        except asyncio.CancelledError as cancellation:
            # The generator's own timeout has passed between two items, and it must hear of that.
            if not hasattr(self._items, "athrow"):
                raise
            step = self._items.athrow(cancellation)
        self._is_making = True
        self._made.put_nowait([await step])
        self._is_making = False
        self._wanted.clear()
