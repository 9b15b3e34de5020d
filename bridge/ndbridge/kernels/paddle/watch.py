"""Notices writes to memory that a graph has read, which Paddle cannot see for itself.

A write through the engine raises Paddle's in-place version of every tensor over that storage, so
backward fails exactly if it needs one of them. Memory that other code can write, such as a creation
buffer or a NumPy view, is checksummed when it is read and again before backward.
"""

import weakref
from dataclasses import dataclass, field

from ndbridge.errors import GradientError
from ndbridge.kernels.paddle.tensors import Tensor
from ndbridge.memory import context, guard
from ndbridge.memory.dtypes import STRING, Array
from ndbridge.ops.values import Tracked

_STALE = "a recorded array was changed in place through another view of its memory"


@dataclass
class Memory:
    """What depends on one storage."""

    root: weakref.ref[Array]
    tensors: list[Tensor] = field(default_factory=list)
    results: weakref.WeakSet[Tracked] = field(default_factory=weakref.WeakSet)
    checks: list[tuple[Array, int, list[Tensor]]] = field(default_factory=list)
    has_leaf: bool = False
    was_given_gradient: bool = False
    """Whether a recorded result was written to it, of which its plain views know nothing."""
    has_plain_view: bool = False

    def is_only_of(self, result: Tracked) -> bool:
        """Tells whether nothing but `result` and the graph can see this memory."""
        is_shown = self.has_plain_view or self.was_given_gradient
        return not is_shown and list(self.results) == [result]


class Watch:
    """The storages that one collector's graphs depend on."""

    def __init__(self) -> None:
        self._memories: dict[int, Memory] = {}

    def find(self, array: Array) -> Memory | None:
        """Returns what depends on the storage of `array`, if anything does."""
        return self._memories.get(id(context.root_of(array)))

    def memory_of(self, array: Array) -> Memory:
        """Returns the record of the storage of `array`, which goes when the storage does."""
        root, memories = context.root_of(array), self._memories
        key = id(root)
        if key not in memories:
            memories[key] = Memory(weakref.ref(root, lambda _: memories.pop(key, None)))
        return memories[key]

    def note_read(self, array: Array, tensor: Tensor) -> Memory:
        """Notes that a graph may keep `tensor`, which stands for `array`."""
        memory = self.memory_of(array)
        memory.tensors.append(tensor)
        storage = context.storage_of(array)
        if storage is not None and storage.exposed:
            memory.checks.append((array, guard.checksum(array), [tensor]))
        return memory

    def note_exposure(self, array: Array) -> None:
        """Notes that other code can write to `array` from now on."""
        memory = self.find(array)
        if memory is not None and array.dtype != STRING:
            memory.has_plain_view = True
            memory.checks.append((array, guard.checksum(array), list(memory.tensors)))

    def note_write(self, array: Array) -> None:
        """Notes that the engine is about to write to `array`."""
        memory = self.find(array)
        if memory is None:
            return
        for tensor in memory.tensors:
            tensor._bump_inplace_version()
        for result in memory.results:
            result.fault = _STALE
        memory.tensors.clear()
        memory.checks.clear()
        memory.results.clear()

    def verify(self) -> None:
        """Treats each change that a checksum shows as a write."""
        for memory in list(self._memories.values()):
            changed = [check for check in memory.checks if guard.checksum(check[0]) != check[1]]
            if changed and memory.results and not memory.has_leaf:
                raise GradientError("a recorded result was changed from outside the engine")
            for check in changed:
                for tensor in check[2]:
                    tensor._bump_inplace_version()
            memory.checks = [c for c in memory.checks if not any(c is other for other in changed)]

    def clear(self) -> None:
        """Lets go of every tensor."""
        self._memories.clear()
