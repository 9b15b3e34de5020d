"""One end of a link between a pool and a worker: messages in shared memory, announced on a pipe."""

import struct
from collections.abc import Callable
from typing import Any

from ndbridge.memory.dtypes import Array
from ndbridge.models.workers import messages
from ndbridge.system.workers import Endpoint

SHARED_PREDICTOR = 0
"""The number by which both ends know the predictor of a model without sessions."""

_KEPT_BYTES = 256 << 20
_SIZES = struct.Struct("QQ")


class Link:
    """The ends take turns, so one shared file serves both directions."""

    def __init__(self, endpoint: Endpoint, take: Callable[[Array], Array]) -> None:
        """`take` makes an engine array of each array that arrives."""
        self.connection, self._memory = endpoint
        self._take = take

    def send(self, message: object) -> None:
        """Sends `message`, and keeps no reference to its arrays."""
        parts = messages.encode(message)
        self._memory.seek(0)
        for part in parts:
            while part:
                part = part[self._memory.write(part) :]
        self.connection.send_bytes(_SIZES.pack(len(parts[0]), sum(map(len, parts))))

    def receive(self) -> Any:
        """Returns the next message. Its arrays are copies, which the caller owns."""
        text_size, size = _SIZES.unpack(self.connection.recv_bytes(_SIZES.size))
        self._memory.seek(0)
        try:
            return messages.decode(self._memory, text_size, size, self._take)
        finally:
            if size > _KEPT_BYTES:
                self._memory.truncate(0)
