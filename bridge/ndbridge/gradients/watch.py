"""Notices writes to memory that a gradient depends on.

The engine announces its own writes, which advance the version of the storage. Memory that other
code can write, such as a creation buffer or a NumPy view, is checksummed when the graph saves it,
and again when backward reads it. If it holds a recorded result, it is *sealed*: each block has a
checksum, so that an op on one row need not read the others.
"""

import contextlib
import weakref
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ndbridge.errors import GradientError
from ndbridge.memory import context, guard
from ndbridge.memory.context import Storage, storage_of
from ndbridge.memory.dtypes import STRING, Array

_BLOCK_BYTES = 1 << 15


class Saved:
    """An array that a backward pass will need. It holds the array, and does not copy it."""

    __slots__ = ("__weakref__", "array", "checksum", "storage", "version")

    def __init__(self, array: Array) -> None:
        storage = storage_of(array)
        if storage is None:  # Nothing would tell of a write to it.
            array = context.copy_of(array)
            storage = storage_in(array)
        self.array, self.storage, self.version = array, storage, storage.version
        self.checksum = guard.checksum(array) if storage.exposed and array.dtype != STRING else None
        readers = storage.readers
        if readers is None:
            readers = storage.readers = set()
        readers.add(weakref.ref(self, readers.discard))

    def is_intact(self) -> bool:
        """Tells whether the array is as it was when it was saved."""
        if self.checksum is not None and self.checksum != guard.checksum(self.array):
            self.version = -1
        return self.version == self.storage.version

    def read(self) -> Array:
        """Returns the array, if it is as it was."""
        if not self.is_intact():
            raise GradientError(
                "an array that backward needs was changed in place after it was used"
            )
        return self.array


def storage_in(array: Array) -> Storage:
    """Returns the record of an array that the engine holds."""
    storage = storage_of(array)
    assert storage is not None
    return storage


def check_seal(storage: Storage, part: Array) -> None:
    """Advances the version of a sealed `storage` if other code has written to this `part` of it."""
    checksums = storage.checksum
    if checksums is not None and not _checksums(part).items() <= checksums.items():
        storage.version, storage.checksum = storage.version + 1, None


def seal(storage: Storage, array: Array) -> None:
    """Lets `check_seal` notice the writes of other code from now on."""
    if storage.checksum is None:
        storage.checksum = _checksums(context.root_of(array))


def reseal(storage: Storage, checksums: dict[int, int], written: Array) -> None:
    """Seals `storage` again, with the `checksums` that it had before one part was `written`."""
    checksums.update(_checksums(written))
    storage.checksum = checksums


def part_at(array: Array, index: tuple[Any, ...]) -> Array:
    """Returns a view that has all the elements at `index`: as few more as is easy to tell."""
    if all(type(item) in (int, slice, type(None)) for item in index):
        with contextlib.suppress(IndexError, ValueError):  # The op will say what is wrong.
            return array[(*index, ...)]
    return array


def _checksums(part: Array) -> dict[int, int]:
    """Returns those of the blocks of the storage that `part` reaches, by where each starts."""
    root = context.root_of(part)
    if root.nbytes <= _BLOCK_BYTES or not root.flags.c_contiguous:
        return {0: guard.checksum(root)}
    data, base = root.reshape(-1).view(np.uint8), root.ctypes.data
    first, end = (at - base for at in byte_bounds(part.view(f"V{part.itemsize}")))
    starts = range(max(first, 0) // _BLOCK_BYTES * _BLOCK_BYTES, min(end, len(data)), _BLOCK_BYTES)
    return {at: guard.checksum(data[at : at + _BLOCK_BYTES]) for at in starts}


def note_write(array: Array) -> None:
    """Notes that the engine is about to write to `array`, and the graph will not know what."""
    storage = storage_of(array)
    if storage is not None:
        storage.version += 1
        storage.readers = storage.checksum = None


def note_recorded_write(array: Array) -> None:
    """Like `note_write`, for a write that the graph records: it gets copies of what it saved."""
    for saved in _readers(storage_in(array)):
        if saved.is_intact():
            copy = context.copy_of(saved.array)
            saved.array, saved.storage = copy, storage_in(copy)
            saved.version, saved.checksum = 0, None
    note_write(array)


def note_exposure(array: Array) -> None:
    """Notes that other code can write to the storage of `array` from now on."""
    storage = storage_of(array)
    if storage is None or array.dtype == STRING:
        return
    for saved in _readers(storage):
        if saved.checksum is None:
            saved.checksum = guard.checksum(saved.array)
    if storage.holds_result:
        seal(storage, array)


def _readers(storage: Storage) -> list[Saved]:
    return [saved for reader in list(storage.readers or ()) if (saved := reader()) is not None]
