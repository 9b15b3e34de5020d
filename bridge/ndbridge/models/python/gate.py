"""The way into a model's code: its contexts, its event loop, and errors that tell."""

import asyncio
import sys
import threading
import traceback
from collections.abc import Callable
from contextvars import Context
from pathlib import Path
from typing import Any

from ndbridge.environment import requirements
from ndbridge.errors import ModelError
from ndbridge.models.python.events import EventLoop


class Gate:
    """Each of a model's threads enters it, using `with`, and has a context of its own there.

    A context holds what Python code sets for itself, such as NumPy's and `decimal`'s settings.
    """

    def __init__(self, folder: Path, threads: int) -> None:
        """Make it on the thread that loads the model, whose context starts empty."""
        self._folder = folder
        self.events = EventLoop(is_shared=threads > 1)
        self._after_load = Context()
        self._entered: set[int] = set()
        self._thread = threading.local()
        self._thread.context = Context()

    def __enter__(self) -> None:
        asyncio.set_event_loop(self.events.loop)
        if not hasattr(self._thread, "context"):
            self._thread.context = _branch(self._after_load)

    def __exit__(self, *exception: object) -> None:
        """Leaves the thread as it is, since it is the model's own."""

    def note_loaded(self) -> None:
        """Has the other threads start from what this one's context holds now."""
        self._after_load = self.new_context()

    def new_context(self) -> Context:
        """Returns a context that starts as this thread's, and then goes its own way."""
        return _branch(self._thread.context)

    def run(self, function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
        """Calls the model's code in this thread's context. Any failure is a ModelError."""
        return self.run_in(self._thread.context, function, args, keywords)

    def run_in(
        self,
        context: Context,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        keywords: dict[str, Any],
    ) -> Any:
        """Like `run`, in any context. It awaits the result if it must."""
        # A context can be entered only once, and a model may call itself through Java.
        if id(context) in self._entered:
            context = context.copy()
        self._entered.add(key := id(context))
        try:
            result = context.run(function, *args, **keywords)
            return self.events.wait(result, context) if hasattr(result, "__await__") else result
        except BaseException as error:
            message = self._describe(error)
            _drop_frames(error)
            raise ModelError(message) from error
        finally:
            self._entered.remove(key)

    def close(self) -> None:
        """Ends the event loop, and drops what the contexts hold."""
        self.events.close()
        self._thread, self._after_load = threading.local(), Context()

    def _describe(self, error: BaseException) -> str:
        trace = "".join(traceback.format_exception(error))
        if isinstance(error, ModuleNotFoundError):
            trace += requirements.advice(self._folder)
        return f"the model failed: {_headline(error)}\n{trace}"


def _headline(error: BaseException) -> str:
    """Returns an error's type and message. Even its `__str__` is the model's code, and may fail."""
    try:
        return f"{type(error).__name__}: {str(error).strip()}".removesuffix(": ")
    except Exception:
        return type(error).__name__


def _branch(context: Context) -> Context:
    """Copies a context, and with it `decimal`'s settings, which are changed in place."""
    copy = context.copy()
    if (decimal := sys.modules.get("decimal")) and hasattr(decimal, "setcontext"):
        copy.run(lambda: decimal.setcontext(decimal.getcontext().copy()))
    return copy


def _drop_frames(error: BaseException) -> None:
    """An error's frames hold the call's inputs, and often the error too, in a cycle."""
    seen: set[int] = set()
    waiting: list[Any] = [error]
    while waiting:
        if isinstance(link := waiting.pop(), BaseException) and id(link) not in seen:
            seen.add(id(link))
            link.with_traceback(None)
            waiting += link.__cause__, link.__context__
            if type(grouped := getattr(link, "exceptions", None)) is tuple:
                waiting += grouped
