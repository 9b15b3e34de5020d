"""Messages between a pool and its worker: a pickle on a socket, with arrays in shared memory.

The memory is an anonymous file. It has no name, so nothing remains however the processes end.
"""

import os
import pickle
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

_KEPT_BYTES = 256 << 20


class Link:
    """One end. The ends take turns, so one shared file serves both directions."""

    def __init__(self, socket: int, memory: int) -> None:
        self.connection = Connection(socket)
        self._memory = open(memory, "r+b", buffering=0)  # noqa: SIM115 - closed by `close`

    def send(self, message: object) -> None:
        """Sends `message`, and keeps no reference to its arrays."""
        buffers: list[pickle.PickleBuffer] = []
        head = pickle.dumps(message, 5, buffer_callback=buffers.append)
        views = [buffer.raw() for buffer in buffers]
        self._transfer(os.pwritev, views)
        self.connection.send((head, [len(view) for view in views]))

    def receive(self) -> Any:
        """Returns the next message. Its arrays are copies, which the caller owns."""
        head, sizes = self.connection.recv()
        buffers = [bytearray(size) for size in sizes]
        self._transfer(os.preadv, [memoryview(buffer) for buffer in buffers])
        if sum(sizes) > _KEPT_BYTES:
            self._memory.truncate(0)
        return pickle.loads(head, buffers=buffers)

    def close(self) -> None:
        """Closes this end."""
        self.connection.close()
        self._memory.close()

    def _transfer(self, move: Callable[..., int], views: list[memoryview]) -> None:
        offset = 0
        for view in views:
            while view:
                count = move(self._memory.fileno(), [view], offset)
                if not count:
                    raise EOFError
                view, offset = view[count:], offset + count
