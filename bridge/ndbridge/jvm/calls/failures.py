"""Which Java exception stands for which Python one. The build gives this table to Java."""

import threading
import traceback
from types import TracebackType
from typing import NamedTuple

from ndbridge.errors import ClosedError, GradientError, MalformedModelError, ModelError

_ENGINE = "ai.djl.engine.EngineException"


class Kind(NamedTuple):
    """One row of the table. The first row that matches an error is used."""

    errors: tuple[type[BaseException], ...]
    thrown: str
    cause: str = ""
    """What tells it from others of its class. A checked exception travels this way."""
    prefix: str = ""


KINDS = (
    Kind((MalformedModelError,), _ENGINE, "ai.djl.MalformedModelException"),
    Kind((FileNotFoundError,), _ENGINE, "java.io.FileNotFoundException"),
    Kind((ClosedError,), "IllegalStateException", "ClosedException"),
    Kind((GradientError,), "IllegalStateException"),
    Kind((NotImplementedError,), "UnsupportedOperationException"),
    Kind((ValueError, TypeError, IndexError, ArithmeticError), "IllegalArgumentException"),
    Kind((MemoryError,), _ENGINE, prefix="out of memory: "),
    Kind((ModelError,), _ENGINE),
    Kind((BaseException,), _ENGINE, prefix="{name}: "),
)


def describe(error: BaseException, frames: TracebackType | None) -> tuple[int, str, str]:
    """Returns the number of an error's kind, its message, and its traceback."""
    if not isinstance(error, Exception) and threading.get_ident() == threading.main_thread().ident:
        raise error.with_traceback(frames)  # From a signal handler: Java passes it on as it is.
    number = next(n for n, kind in enumerate(KINDS) if isinstance(error, kind.errors))
    name = type(error).__name__
    message = KINDS[number].prefix.format(name=name) + (str(error) or name)
    return number, message, "".join(traceback.format_exception(type(error), error, frames))
