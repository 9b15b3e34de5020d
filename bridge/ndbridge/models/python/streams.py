"""A model's generator, as a `Stream`."""

from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from ndbridge.errors import ClosedError
from ndbridge.models.interface import Response, Stream
from ndbridge.models.python.gate import Gate

_END = object()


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
        self._items: Any = items
        self._gate, self._convert, self.head = gate.single_file(), convert, head
        self._step = anext if hasattr(items, "__anext__") else next

    def take(self) -> list[Any]:
        with self._gate:
            if self._items is None:
                raise ClosedError("this stream is closed")
            item = [self._gate.run(self._step, self._items, _END)]
            return [] if item[0] is _END else [self._convert(item)]

    def close(self) -> None:
        with self._gate:
            items, self._items = self._items, None
            if close := getattr(items, "aclose", None) or getattr(items, "close", None):
                self._gate.run(close)
