"""The allocation context: where kernels get memory, and where it is counted, limited, guarded.

The native library keeps the counts, and adopts the routine result: a new array that fits.
"""

import math
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from ndbridge import _native
from ndbridge._native import Storage as Storage
from ndbridge._native import adopt as adopt
from ndbridge._native import adopt_view as adopt_view
from ndbridge._native import root_of as root_of
from ndbridge._native import storage_of as storage_of
from ndbridge._native import storages as storages
from ndbridge.memory import guard
from ndbridge.memory.dtypes import STRING, Array, DType
from ndbridge.memory.layout import Ints, checked_shape

_NO_LIMIT = 2**62
_LEAST_HEADROOM = 256 << 20


class _Budget:
    limit = _NO_LIMIT
    collect_at = _LEAST_HEADROOM
    """The owned bytes past which Java is next asked to collect."""
    collect: Callable[[], None] | None = None


def set_memory_limit(nbytes: int | None) -> None:
    """Makes an allocation raise MemoryError if it takes `owned_bytes` past `nbytes`.

    None lifts the limit.
    """
    if nbytes is not None and nbytes < 0:
        raise ValueError(f"a memory limit cannot be negative: {nbytes}")
    _Budget.limit = _NO_LIMIT if nbytes is None else int(min(nbytes, _NO_LIMIT))
    _set_routine()


def set_collector(collect: Callable[[], None] | None) -> None:
    """Names what frees the arrays that Java dropped unclosed, of which its heap feels nothing."""
    _Budget.collect = collect


def bytes_from_environment(name: str) -> int | None:
    """Returns the byte count in the environment variable `name`, if it is set."""
    text = os.environ.get(name)
    if text and not text.isdecimal():
        raise ValueError(f"{name} must be a number of bytes, not {text!r}")
    return int(text) if text else None


def host_alloc(nbytes: int) -> Array:
    """Returns uninitialised bytes, which the caller owns."""
    _make_room(nbytes)
    if not guard.ENABLED:
        return adopt(np.empty(nbytes, np.uint8))
    root = guard.allocate(nbytes)
    _native.add_storage(root, nbytes, False).origin = guard.caller()
    return root


def alloc(shape: Ints, dtype: DType) -> Array:
    """Returns an uninitialised C-ordered array, which the caller owns."""
    shape = checked_shape(shape, dtype)
    nbytes = math.prod(shape) * dtype.itemsize
    if guard.ENABLED and dtype != STRING:
        return host_alloc(nbytes).view(dtype).reshape(shape)
    _make_room(nbytes)
    root = np.full(shape, "", STRING) if dtype == STRING else np.empty(shape, dtype)
    _native.add_storage(root, nbytes, False)
    return root


def copy_of(array: Array) -> Array:
    """Returns a C-ordered copy of `array`, which the caller owns."""
    copy = alloc(array.shape, array.dtype)
    copy[...] = array
    return copy


def register_borrowed(root: Array, nbytes: int) -> None:
    """Counts `root`, whose base holds someone else's memory, until its last view dies."""
    storage = _native.add_storage(root, nbytes, True)
    if guard.ENABLED:
        storage.origin = guard.caller()


def _adopt_otherwise(result: Any) -> Array:
    array = np.asarray(result)
    root = root_of(array)
    if id(root) in storages or not root.flags.writeable:
        return copy_of(array)
    if guard.ENABLED:
        return _guarded_copy(array)
    _make_room(root.nbytes)
    _native.add_storage(root, root.nbytes, False)
    return array


def _guarded_copy(array: Array) -> Array:
    """Copies `array` with its axes in the same memory order, so that later views stay views."""
    order = sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))
    return copy_of(array.transpose(order)).transpose([order.index(a) for a in range(array.ndim)])


def _owned() -> int:
    return _native.byte_counts()[0]


def _make_room(nbytes: int) -> None:
    """Has Java collect if memory has grown by half, or a limit is near; then obeys the limit."""
    needed = _owned() + nbytes
    if needed <= _Budget.collect_at and needed <= _Budget.limit:
        return
    _native.apply_releases()
    if nbytes <= _Budget.limit and _Budget.collect is not None and _owned() > 0:
        _Budget.collect()
        _native.apply_releases()
    owned = _owned()
    if owned + nbytes > _Budget.limit:
        raise MemoryError(
            f"{nbytes} more bytes would pass the memory limit of {_Budget.limit}, "
            f"with {owned} in use"
        )
    _Budget.collect_at = owned + nbytes + max(_LEAST_HEADROOM, (owned + nbytes) // 2)
    _set_routine()


def _set_routine() -> None:
    routine = -1 if guard.ENABLED else min(_Budget.limit, _Budget.collect_at)
    _native.set_routine(routine, _adopt_otherwise)


set_memory_limit(bytes_from_environment("NDBRIDGE_MEMORY_LIMIT"))
