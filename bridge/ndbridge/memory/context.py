"""The allocation context: where kernels get memory, and where it is counted, limited, guarded."""

import math
import os
import weakref
from typing import Any

import numpy as np
from numpy import ndarray

from ndbridge.memory import guard
from ndbridge.memory.dtypes import STRING, Array, DType
from ndbridge.memory.layout import Ints, checked_shape


class Storage(weakref.ref[Array]):
    """What is known of the memory under one root array. It never keeps the root alive."""

    __slots__ = ("__dict__", "key", "nbytes")

    key: int
    nbytes: int
    borrowed = False
    exposed = False
    """Whether code outside the engine has been able to write to this memory."""
    origin = ""


class Counts:
    """Live bytes. Each update is a statement without a call, which the GIL makes atomic."""

    __slots__ = ("borrowed", "limit", "owned", "peak")

    def __init__(self) -> None:
        self.owned = self.borrowed = self.peak = 0
        self.limit: float = math.inf


counts = Counts()
storages: dict[int, Storage] = {}
"""Every live storage, by the id of its root."""


def set_memory_limit(nbytes: int | None) -> None:
    """Makes an allocation raise MemoryError if it takes `owned_bytes` past `nbytes`.

    None lifts the limit.
    """
    if nbytes is not None and nbytes < 0:
        raise ValueError(f"a memory limit cannot be negative: {nbytes}")
    counts.limit = math.inf if nbytes is None else nbytes


def bytes_from_environment(name: str) -> int | None:
    """Returns the byte count in the environment variable `name`, if it is set."""
    text = os.environ.get(name)
    if text and not text.isdecimal():
        raise ValueError(f"{name} must be a number of bytes, not {text!r}")
    return int(text) if text else None


def root_of(array: Array) -> Array:
    """Returns the array at the end of the `.base` chain, which every view holds."""
    link: Any = array.base
    while link is not None:
        if isinstance(link, ndarray):
            array = link
        link = getattr(link, "base", None)
    return array


def storage_of(array: Array) -> Storage | None:
    """Returns the record of the memory under `array`, if the engine holds that memory."""
    return storages.get(id(root_of(array)))


def host_alloc(nbytes: int) -> Array:
    """Returns uninitialised bytes, which the caller owns."""
    _check_limit(nbytes)
    if not guard.ENABLED:
        return _own(np.empty(nbytes, np.uint8))
    root = _own(guard.allocate(nbytes))
    storages[id(root)].origin = guard.caller()
    return root


def alloc(shape: Ints, dtype: DType) -> Array:
    """Returns an uninitialised C-ordered array, which the caller owns."""
    shape = checked_shape(shape, dtype)
    nbytes = math.prod(shape) * dtype.itemsize
    if guard.ENABLED and dtype != STRING:
        return host_alloc(nbytes).view(dtype).reshape(shape)
    _check_limit(nbytes)
    return _own(np.full(shape, "", STRING) if dtype == STRING else np.empty(shape, dtype))


def copy_of(array: Array) -> Array:
    """Returns a C-ordered copy of `array`, which the caller owns."""
    copy = alloc(array.shape, array.dtype)
    copy[...] = array
    return copy


def adopt(result: Any) -> Array:
    """Takes over an array that a library has just made, and returns it as the engine's own.

    The result shares memory with no other engine array: if it would, it is copied.
    """
    array: Array = result if type(result) is ndarray else np.asarray(result)
    root = array if array.base is None else root_of(array)
    if id(root) in storages or not root.flags.writeable:
        return copy_of(array)
    if guard.ENABLED:
        return _guarded_copy(array)
    _own(root)
    return array


def adopt_view(array: Any) -> Array:
    """Like `adopt`, for a result that may be a view of an engine array, and then stays one."""
    return array if type(array) is ndarray and storage_of(array) is not None else adopt(array)


def register_borrowed(root: Array, nbytes: int) -> None:
    """Counts `root`, whose base holds someone else's memory, until its last view dies."""
    storage = Storage(root, _return_borrowed)
    storage.key, storage.nbytes = id(root), nbytes
    storage.borrowed = storage.exposed = True
    if guard.ENABLED:
        storage.origin = guard.caller()
    storages[storage.key] = storage
    counts.borrowed += nbytes


def _own(root: Array) -> Array:
    nbytes = root.nbytes
    if counts.owned + nbytes > counts.limit:
        _check_limit(nbytes)
    storage = Storage(root, _free_owned)
    storage.key = key = id(root)
    storage.nbytes = nbytes
    storages[key] = storage
    counts.owned = owned = counts.owned + nbytes
    if owned > counts.peak:
        counts.peak = owned
    return root


def _guarded_copy(array: Array) -> Array:
    """Copies `array` with its axes in the same memory order, so that later views stay views."""
    order = sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))
    return copy_of(array.transpose(order)).transpose([order.index(a) for a in range(array.ndim)])


def _check_limit(nbytes: int) -> None:
    if counts.owned + nbytes > counts.limit:
        raise MemoryError(
            f"{nbytes} more bytes would pass the memory limit of {counts.limit}, "
            f"with {counts.owned} in use"
        )


# The defaults bind the globals, which an exiting interpreter may clear before the last array dies.
def _free_owned(storage: Any, live: dict[int, Storage] = storages, total: Counts = counts) -> None:
    del live[storage.key]
    total.owned -= storage.nbytes


def _return_borrowed(
    storage: Any, live: dict[int, Storage] = storages, total: Counts = counts
) -> None:
    del live[storage.key]
    total.borrowed -= storage.nbytes


set_memory_limit(bytes_from_environment("NDBRIDGE_MEMORY_LIMIT"))
