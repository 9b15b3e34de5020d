"""Python's end of a channel: reads a request from a shared buffer, runs it, and replies there."""

import functools
import struct
import threading
import traceback
from collections.abc import Callable
from typing import Any

from numpy import ndarray

from ndbridge.array import handles
from ndbridge.errors import ClosedError, GradientError, MalformedModelError, ModelError
from ndbridge.jvm import services, wire
from ndbridge.ops import dispatch, quiet

# The buffer starts with a request word and a handle to release. Then come arguments, or a reply.
_BODY_WORD = 2
_GENERAL, _UNARY, _BINARY, _SPILLED = range(4)
_NOTHING, _IN_BUFFER, _IN_SLOT, _FAILED = 0, -1, -2, -3
_read_head = struct.Struct("Iiqqq").unpack_from

_KINDS: tuple[tuple[Any, str], ...] = (
    (MalformedModelError, "malformed"),
    (FileNotFoundError, "missing"),
    ((ClosedError, GradientError), "state"),
    (NotImplementedError, "unsupported"),
    ((ValueError, TypeError, IndexError, ArithmeticError), "argument"),
    ((ModelError, MemoryError), "engine"),
)

_functions: list[Callable[..., Any]] = []
_writers: set[int] = set()
"""The functions that return what their first argument has become."""
_numbers: dict[str, int] = {}
_channels: list[tuple[Callable[[], int], memoryview]] = []
_resolving = threading.Lock()


def _resolve(name: str) -> int:
    with _resolving:
        if name not in _numbers:
            if name.startswith("$"):
                function, writes = services.find(name[1:])
            else:
                op = dispatch.find(name)
                function, writes = op.run, op.writes
            if writes:
                _writers.add(len(_functions))
            _numbers[name] = len(_functions)
            _functions.append(function)
        return _numbers[name]


_functions.append(_resolve)


def open_channel(java_buffer: Any, slot: Any) -> int:
    """Returns the address of a new channel's function, which is held for good, with its buffer."""
    buffer = memoryview(java_buffer).cast("B")
    reader = wire.Reader(buffer, slot)
    table, functions, writers, register = handles.table, _functions, _writers, wire.register
    room = len(buffer) - 8 * _BODY_WORD

    def reply(status: int, value: Any) -> int:
        out = bytearray(struct.pack("q", status))
        wire.write(value, out, slot)
        if len(out) > room:
            slot[1] = _java_bytes(out)
            return _IN_SLOT
        buffer[8 * _BODY_WORD : 8 * _BODY_WORD + len(out)] = out
        return _IN_BUFFER

    def serve() -> int:
        request, number, stale, first, second = _read_head(buffer)
        try:
            if stale:
                table.pop(stale, None)
            form = request & 3
            if form == _BINARY and first in table and second in table:
                x = table[first]
                result = functions[number](x, table[second])
            else:
                source = reader
                if form == _SPILLED:
                    source = wire.Reader(memoryview(bytes(slot[1])), slot)
                    first = source.first_word(_BODY_WORD)
                args = source.read(_BODY_WORD, request >> 2)[0]
                x = args[0] if first > 0 and args else None
                result = functions[number](*args)
            if number in writers:
                if result is not x:
                    handles.rebind(first, result)
                return _NOTHING
            if (
                type(result) is ndarray
                and type(x) is ndarray
                and result.dtype is x.dtype
                and result.shape == x.shape
            ):
                return register(result)
            return _NOTHING if result is None else reply(_IN_BUFFER, result)
        except BaseException as error:
            if not isinstance(error, Exception) and _is_main_thread():
                raise  # From a signal handler: Java passes it on as it is.
            return reply(_FAILED, _describe(error))

    function = functools.partial(quiet.new_context().run, serve)
    _channels.append((function, buffer.cast("q")))
    return id(function)


def _apply_waiting_releases() -> None:
    """Releases what Java has closed and left for its next call to mention."""
    for _, words in _channels:
        handles.release(words[1])


handles.before_census.append(_apply_waiting_releases)


def _is_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


def _java_bytes(data: bytearray) -> Any:
    import jpype

    return jpype.JArray(jpype.JByte)(data)


def _describe(error: BaseException) -> tuple[str, str]:
    for types, kind in _KINDS:
        if isinstance(error, types):
            prefix = "out of memory: " if isinstance(error, MemoryError) else ""
            return kind, prefix + (str(error) or type(error).__name__)
    return "engine", "".join(traceback.format_exception(error))
