"""The table of errors: what each becomes on its way from a worker process, and on to Java."""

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
    Kind((PermissionError,), _ENGINE, "java.nio.file.AccessDeniedException"),
    Kind((ConnectionError,), _ENGINE, "java.net.ConnectException"),
    Kind((ClosedError,), "IllegalStateException", "ClosedException"),
    Kind((GradientError,), "IllegalStateException"),
    Kind((NotImplementedError,), "UnsupportedOperationException"),
    Kind((ValueError, TypeError, IndexError, ArithmeticError), "IllegalArgumentException"),
    Kind((MemoryError,), _ENGINE, prefix="out of memory: "),
    Kind((ModelError,), _ENGINE),
    Kind((BaseException,), _ENGINE, prefix="{name}: "),
)
_CLASSES = {known.__name__: known for kind in KINDS[:-1] for known in kind.errors}


def describe(error: BaseException, frames: TracebackType | None) -> tuple[int, str, str]:
    """Returns the number of an error's kind, its message, and its traceback."""
    if not isinstance(error, Exception) and threading.get_ident() == threading.main_thread().ident:
        raise error.with_traceback(frames)  # From a signal handler: Java passes it on as it is.
    number = next(n for n, kind in enumerate(KINDS) if isinstance(error, kind.errors))
    trace = "".join(traceback.format_exception(type(error), error, frames))
    return number, _message(error, KINDS[number].prefix), trace


def pack(error: Exception) -> tuple[str, str]:
    """Returns an error as plain data. One of no known class becomes a ModelError that names it."""
    for name, known in _CLASSES.items():
        if isinstance(error, known):
            return name, _message(error, "")
    return ModelError.__name__, _message(error, KINDS[-1].prefix)


def unpack(name: str, message: str) -> BaseException:
    """Returns the error that `pack` was given, as far as its caller and Java can tell."""
    return _CLASSES[name](message)


def _message(error: BaseException, prefix: str) -> str:
    name = type(error).__name__
    return prefix.format(name=name) + (str(error) or name)
