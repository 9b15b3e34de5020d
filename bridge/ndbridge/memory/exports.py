"""Memory going out to a holder that lets go late: a Java buffer, which waits for a collection."""

import weakref

import numpy as np

from ndbridge.memory import context
from ndbridge.memory.borrow import Hold
from ndbridge.memory.dtypes import Array
from ndbridge.memory.layout import byte_interface

# An export of a few bytes still costs objects on both heaps, so their number is bounded too.
_MAX_EXPORTS = 1 << 16


class _Pin:
    """One storage that exports keep alive. The storage counts once, however many they are."""

    def __init__(self, root: Array, nbytes: int) -> None:
        self.root = root
        self._nbytes = nbytes
        self._totals = totals
        totals.nbytes += nbytes

    def __del__(self) -> None:
        self._totals.nbytes -= self._nbytes


class _Totals:
    nbytes = 0


totals = _Totals()
pins: weakref.WeakValueDictionary[int, _Pin] = weakref.WeakValueDictionary()
"""The exported storages, by the id of their root."""
_exports: weakref.WeakValueDictionary[tuple[int, int], Array] = weakref.WeakValueDictionary()


def export(array: Array, address: int, budget: int) -> Array | None:
    """Returns the bytes of a C-ordered engine array at `address`, or None if over `budget`.

    The result holds the storage. It is writable even if `array` is not, so the caller must then
    hand on a read-only view of it.
    """
    key = (address, array.nbytes)
    known = _exports.get(key)
    if known is not None:
        return known
    root = context.root_of(array)
    storage = context.storages[id(root)]
    pin = pins.get(id(root))
    if len(_exports) >= _MAX_EXPORTS or (pin is None and totals.nbytes + storage.nbytes > budget):
        return None
    if pin is None:
        pin = pins[id(root)] = _Pin(root, storage.nbytes)
    hold = Hold(pin, byte_interface(*key))
    hold.base = root
    exported = _exports[key] = np.asarray(hold)
    return exported


def find(address: int, nbytes: int) -> Array | None:
    """Returns the live export of exactly these bytes, if there is one. It holds their storage."""
    return _exports.get((address, nbytes))
