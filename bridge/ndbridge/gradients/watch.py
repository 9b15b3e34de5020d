"""Notices writes to memory that a gradient depends on.

The engine announces its own writes. Memory that other code can write, such as a creation buffer
or a NumPy view, is checksummed when the graph saves it, and again when backward reads it.
"""

import weakref
from typing import Any

from ndbridge.errors import GradientError
from ndbridge.memory import context, guard
from ndbridge.memory.dtypes import STRING, Array


class Memory(weakref.ref[Array]):
    """What the graph knows of one storage. It refers weakly to the root array, and goes with it."""

    __slots__ = ("checksum", "constants", "holds_result", "key", "readers", "version", "writer")

    key: int
    version: int
    """Counts the writes."""
    readers: set["weakref.ref[Saved]"]
    holds_result: bool
    checksum: int | None
    """That of the whole storage, while it holds a recorded result and other code can write it."""
    writer: Any
    """The node whose result was written here, if plain arrays showed this memory before that."""
    constants: "weakref.WeakValueDictionary[int, Array]"
    """While there is a writer, the plain views that are meant to be outside the graph, by id."""

    def is_at(self, version: int) -> bool:
        """Tells whether nothing has written here since `version`."""
        if self.checksum is not None and self.checksum != self._checksum_now():
            self.version, self.checksum = self.version + 1, None
        return self.version == version

    def seal(self) -> None:
        """Makes `is_at` notice the writes of other code from now on."""
        if self.checksum is None:
            self.checksum = self._checksum_now()

    def _checksum_now(self) -> int | None:
        root = self()
        return None if root is None else guard.checksum(root)

    def live_readers(self) -> list["Saved"]:
        """Returns what the graph has saved of this memory."""
        return [saved for reader in list(self.readers) if (saved := reader()) is not None]


class Saved:
    """An array that a backward pass will need. It holds the array, and does not copy it."""

    __slots__ = ("__weakref__", "array", "checksum", "is_overwritten")

    def __init__(self, array: Array) -> None:
        self.array = array
        self.is_overwritten = False
        self.checksum = guard.checksum(array) if is_exposed(array) else None
        readers = memory_of(array).readers
        readers.add(weakref.ref(self, readers.discard))

    def is_intact(self) -> bool:
        """Tells whether the array is as it was when it was saved."""
        if self.checksum is not None and self.checksum != guard.checksum(self.array):
            self.is_overwritten = True
        return not self.is_overwritten

    def read(self) -> Array:
        """Returns the array, if it is as it was."""
        if not self.is_intact():
            raise GradientError(
                "an array that backward needs was changed in place after it was used"
            )
        return self.array


_memories: dict[int, Memory] = {}


def find(array: Array) -> Memory | None:
    """Returns what the graph knows of the storage of `array`, if it knows anything."""
    return _memories.get(id(array if array.base is None else context.root_of(array)))


def memory_of(array: Array) -> Memory:
    """Returns the record of the storage of `array`."""
    root = array if array.base is None else context.root_of(array)
    memory = _memories.get(id(root))
    if memory is None:
        memory = Memory(root, _forget)
        memory.key, memory.version, memory.readers = id(root), 0, set()
        memory.holds_result, memory.checksum, memory.writer = False, None, None
        memory = _memories.setdefault(memory.key, memory)
    return memory


def is_exposed(array: Array) -> bool:
    """Tells whether code outside the engine can write to `array`."""
    storage = context.storage_of(array)
    return storage is not None and storage.exposed and array.dtype != STRING


def note_write(array: Array) -> None:
    """Notes that the engine is about to write to `array`, and the graph will not know what."""
    memory = find(array)
    if memory is not None:
        for saved in memory.live_readers():
            saved.is_overwritten = True
        _advance(memory)


def note_recorded_write(array: Array) -> None:
    """Like `note_write`, for a write that the graph records: it gets copies of what it saved."""
    memory = memory_of(array)
    for saved in memory.live_readers():
        if saved.is_intact():
            saved.array, saved.checksum = context.copy_of(saved.array), None
    _advance(memory)


def note_exposure(array: Array) -> None:
    """Notes that other code can write to the storage of `array` from now on."""
    memory = find(array)
    if memory is None or array.dtype == STRING:
        return
    for saved in memory.live_readers():
        if saved.checksum is None:
            saved.checksum = guard.checksum(saved.array)
    if memory.holds_result:
        memory.seal()


def _advance(memory: Memory) -> None:
    memory.readers.clear()
    memory.version, memory.checksum = memory.version + 1, None


# The default binds a global that an exiting interpreter may have cleared.
def _forget(memory: Any, memories: dict[int, Memory] = _memories) -> None:
    del memories[memory.key]
