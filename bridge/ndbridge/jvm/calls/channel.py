"""Python's end of a channel: reads a request from a shared buffer, runs it, and replies there."""

import functools
import struct
import threading
import traceback
from collections.abc import Callable
from sys import getrefcount
from typing import Any

from numpy import ndarray

from ndbridge.array import handles
from ndbridge.errors import ClosedError, GradientError, MalformedModelError, ModelError
from ndbridge.jvm.calls import services, wire
from ndbridge.memory.dtypes import Array, DType
from ndbridge.ops import dispatch, quiet

# The buffer starts with a request word and a handle to release. Then come arguments, or a reply.
_BODY_WORD = 2
_BODY = 8 * _BODY_WORD
# A request is a count of arguments, and in two low bits its form.
_ONE_ARRAY, _TWO_ARRAYS, _SPILLED = 1 << 2 | 1, 2 << 2 | 2, 3
_SMALL = handles.SMALL
_NOTHING, _IN_BUFFER, _IN_SLOT, _FAILED, _RAW = 0, -1, -2, -3, -6
_read_head = struct.Struct("Iiqqq").unpack_from
_word = struct.Struct("q").pack

_KINDS: tuple[tuple[Any, str], ...] = (
    (MalformedModelError, "malformed"),
    (FileNotFoundError, "missing"),
    ((ClosedError, GradientError), "state"),
    (NotImplementedError, "unsupported"),
    ((ValueError, TypeError, IndexError, ArithmeticError), "argument"),
    ((ModelError, MemoryError), "engine"),
)

_functions: list[Callable[..., Any]] = []
_closed_ufuncs: list[dict[DType, Any]] = [{}]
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
                _closed_ufuncs.append({})
            else:
                op = dispatch.find(name)
                function, writes = op.run, op.writes
                _closed_ufuncs.append(op.closed_ufuncs)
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
    table, next_handle, register = handles.table, handles.next_handle, wire.register

    def reply(status: int, value: Any) -> int:
        out = bytearray(_word(status))
        wire.write(value, out, slot)
        if _BODY + len(out) > len(buffer):
            slot[1] = _java_bytes(out)
            return _IN_SLOT
        buffer[_BODY : _BODY + len(out)] = out
        return _IN_BUFFER

    def serve() -> int:
        request, number, stale, first, second = _read_head(buffer)
        try:
            spare = table.pop(stale, None)
            if request == _TWO_ARRAYS and first in table and second in table:
                x, y = table[first], table[second]
                # A small array that Java has just closed, and that nothing else refers to, takes
                # the result. That saves making one storage, and freeing another.
                if type(spare) is type(x) is type(y) is ndarray and dispatch.recorder is None:
                    dtype = spare.dtype
                    ufunc = _closed_ufuncs[number].get(dtype)
                    if (
                        ufunc is not None
                        and x.dtype is dtype is y.dtype
                        and x.shape == spare.shape == y.shape
                        and (spare.ndim < 2 or x.strides == spare.strides == y.strides)
                        and getrefcount(spare) == _UNSHARED
                    ):
                        handle = next_handle() | _SMALL
                        table[handle] = ufunc(x, y, spare)
                        return handle
                args = [x, y]
            elif request == _ONE_ARRAY and first in table:
                args = [table[first]]
            elif request & 3 == _SPILLED:
                spilled = wire.Reader(memoryview(bytes(slot[1])), slot)
                first = spilled.first_word(_BODY_WORD)
                args = spilled.read(_BODY_WORD, request >> 2)[0]
            else:
                args = reader.read(_BODY_WORD, request >> 2)[0]
            del spare
            result = _functions[number](*args)
            if number in _writers:
                if result is not args[0]:
                    handles.rebind(first, result)
                return _NOTHING
            if type(result) is ndarray and _is_expected(result, args, first > 0):
                return register(result)
            if type(result) is bytes:
                buffer[_BODY : _BODY + len(result)] = result
                return _RAW
            return _NOTHING if result is None else reply(_IN_BUFFER, result)
        except BaseException as error:
            if not isinstance(error, Exception) and _is_main_thread():
                raise  # From a signal handler: Java passes it on as it is.
            return reply(_FAILED, _describe(error))

    function = functools.partial(quiet.new_context().run, serve)
    _channels.append((function, buffer.cast("q")))
    return id(function)


def _is_expected(result: Array, args: list[Any], starts_with_array: bool) -> bool:
    """Tells whether Java can know the shape and dtype from the arguments: see `Encoder.java`."""
    if starts_with_array:
        return bool(result.dtype is args[0].dtype and result.shape == args[0].shape)
    return len(args) > 1 and result.dtype is args[-1] and result.shape == args[-2]


def _references_of_a_local() -> int:
    local = object()
    return getrefcount(local)


_UNSHARED = _references_of_a_local()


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
