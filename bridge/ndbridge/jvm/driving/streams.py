"""A model's results, one at a time."""

import contextlib
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ndbridge.jvm.driving.exceptions import python_errors
from ndbridge.jvm.driving.interop import java

if TYPE_CHECKING:
    from typing_extensions import Self


def is_stream(output: Any) -> bool:
    """Tells whether a Java object hands over its items as they are made."""
    return isinstance(output, java("java.util.stream.BaseStream") | java("java.util.Iterator"))


class Stream:
    """An iterator over a model's results, which makes each when it is asked for.

    `close`, the end of a `with` block, or dropping it stops the model early.
    """

    def __init__(
        self,
        source: Any,
        convert: Callable[[Any], Any],
        lock: contextlib.AbstractContextManager[Any],
        resources: contextlib.ExitStack,
    ) -> None:
        """Takes over the Java stream or iterator `source`, and the `resources` of its call."""
        self._convert, self._lock, self._resources = convert, lock, resources
        if isinstance(source, java("java.lang.AutoCloseable")):
            resources.callback(source.close)
        self._items = (
            source if isinstance(source, java("java.util.Iterator")) else source.iterator()
        )

    def __iter__(self) -> "Self":
        return self

    def __next__(self) -> Any:
        items = self._items
        try:
            with self._lock, python_errors():
                if items is not None and items.hasNext():
                    return self._convert(items.next())
        except BaseException:
            self.close()
            raise
        self.close()
        raise StopIteration

    def close(self) -> None:
        """Stops the model. The stream has no more items then."""
        self._items = None
        with self._lock, python_errors():
            self._resources.close()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        if self._items is not None and not sys.is_finalizing():
            self.close()
