"""The table of open arrays, Java's and Python's. Closing an array drops its entry, and no more."""

from ndbridge import _native
from ndbridge.memory import context, guard
from ndbridge.ops.values import Sparse, Value, dense

PYTHON = 4
"""Set in a handle that Python holds."""

table = _native.arrays
next_handle = _native.next_handle


def register(value: Value, flags: int = 0) -> int:
    """Returns a new handle, which holds `value` until it is released."""
    handle = next_handle() | flags
    table[handle] = value
    return handle


def release(handle: int) -> None:
    """Drops the reference of `handle`, if it still has one."""
    table.pop(handle, None)


def rebind(handle: int, value: Value) -> None:
    """Points `handle` at what its array has become, unless it was closed meanwhile."""
    if handle in table:
        table[handle] = value


def storages_of(value: Value) -> list[context.Storage]:
    """Returns the records of the memory that `value` holds."""
    arrays = [value.data, value.indices] if isinstance(value, Sparse) else [dense(value)]
    return [storage for storage in map(context.storage_of, arrays) if storage is not None]


def note_origin(value: Value, origin: str) -> None:
    """In guard mode, records where Java made an array, unless Python made its memory."""
    for storage in storages_of(value) if guard.ENABLED else ():
        storage.origin = storage.origin or origin
