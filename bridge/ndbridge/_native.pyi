# The native library, whose source is in bridge/native.

from collections.abc import Callable
from contextvars import Context
from types import TracebackType
from typing import Any, Generic, TypeVar

import numpy.typing as npt

_Value = TypeVar("_Value")

# table.c

class Table(Generic[_Value]):
    """A mapping from integers."""

    def __len__(self) -> int: ...
    def __contains__(self, key: int, /) -> bool: ...
    def __getitem__(self, key: int, /) -> _Value: ...
    def __setitem__(self, key: int, value: _Value, /) -> None: ...
    def pop(self, key: int, otherwise: None = ..., /) -> _Value: ...
    def snapshot(self) -> dict[int, _Value]:
        """Returns the entries as they are now."""

# allocator.c

def use_allocator(numpy_api: object, /) -> object:
    """Has NumPy keep large freed blocks for the next arrays, in the current context."""

# dispatcher.c

def dispatcher(
    positions: tuple[int, ...],
    writes: bool,
    choose: Callable[[tuple[Any, ...]], tuple[Callable[..., Any], Callable[..., Any]]],
    run_checked: Callable[..., Any],
    state: dict[str, Any],
    /,
) -> Callable[..., Any]:
    """Returns a function that follows the plan which `choose` gives for its arguments.

    It keeps a plan for calls with the same kinds of arguments at `positions`, which must rise. A
    call goes to `run_checked` instead if `state` has a `recorder`, and the op writes or `state` has
    `recorder_sees_all`.
    """

def either(
    first: Callable[..., Any], least: int, second: Callable[..., Any], /
) -> Callable[..., Any]:
    """Returns a function that calls `first` if some array that it gets has `least` elements.

    It calls `second` if none has, or if `first` returns `NotImplemented`.
    """

def forget_plans() -> None:
    """Has every dispatcher choose anew."""

# method.c

def method(
    cls: type,
    run: Callable[..., Any],
    operands: int,
    writes: bool,
    new_context: Callable[[], Context],
    forwarder: Callable[..., Any],
    /,
) -> Callable[..., Any]:
    """Returns a faster `forwarder` for `cls`. `operands` has a bit for each array's position."""

# storage.c

class Storage:
    """What is known of the memory under one root array. It never keeps the root alive."""

    key: int
    """The id of the root."""
    nbytes: int
    borrowed: bool
    exposed: bool
    """Whether code outside the engine has been able to write to this memory."""
    origin: str
    """In guard mode, where the memory was made."""
    version: int
    """Counts the engine's writes while a gradient is recorded."""
    holds_result: bool
    """Whether a recorded op wrote here."""
    readers: Any
    """Weak references to what the graph has saved of this version, as a set, or None."""
    checksum: dict[int, int] | None
    """That of each block, while it holds a recorded result and other code can write it."""
    writer: Any
    """The node whose result was written here, if plain arrays showed this memory before that."""
    constants: Any
    """While there is a writer, the plain views that are meant to be outside the graph, by id."""

storages: Table[Storage]
"""Every live storage, by the id of its root."""

def root_of(array: npt.NDArray[Any], /) -> npt.NDArray[Any]:
    """Returns the array at the end of the `.base` chain, which every view holds."""

def storage_of(array: npt.NDArray[Any], /) -> Storage | None:
    """Returns the record of the memory under `array`, if the engine holds that memory."""

def add_storage(root: npt.NDArray[Any], nbytes: int, borrowed: bool, /) -> Storage:
    """Counts `root` until its last view dies."""

def adopt(result: Any, /) -> npt.NDArray[Any]:
    """Takes over an array that a library has just made, and returns it as the engine's own.

    The result shares memory with no other engine array: if it would, it is copied.
    """

def adopt_view(result: Any, /) -> npt.NDArray[Any]:
    """Like `adopt`, for a result that may be a view of an engine array, and then stays one."""

def set_routine(nbytes: int, otherwise: Callable[[Any], npt.NDArray[Any]], /) -> None:
    """Has `adopt` count new arrays while at most `nbytes` are owned. `otherwise` has the rest."""

def byte_counts() -> tuple[int, int, int]:
    """Returns the bytes that are owned, those that are borrowed, and the most ever owned."""

# handles.c

arrays: Table[Any]
"""The open arrays, by handle."""

def next_handle() -> int:
    """Returns a multiple of 8 that no handle has had."""

def hold_export(memory: object, /) -> int:
    """Holds `memory` until Java releases the handle that this returns."""

def apply_releases() -> None:
    """Drops what Java has closed since its last call."""

# call.c

def set_python_side(
    functions: list[tuple[Callable[..., Any], bool]],
    dtypes: tuple[Any, ...],
    equip: Callable[[int], tuple[Any, Context]],
    describe_array: Callable[[Any], tuple[int, int, tuple[int, ...]]],
    describe_failure: Callable[[BaseException, TracebackType | None], tuple[int, str, str]],
    closed_error: type[Exception],
    /,
) -> None:
    """Gives the library what it needs to answer calls: see `engine.h`."""

def has_deep_stack() -> bool:
    """Tells whether this thread has the stack left that work of unknown depth needs."""

def java_caller() -> int:
    """Returns the id of the Java thread whose call this thread is answering, or 0."""

def raise_interruption() -> None:
    """Raises what a signal handler raised inside the last call, if it did."""

def decode_request(data: bytes, /) -> tuple[Any, ...]:
    """Returns the arguments of a request."""
