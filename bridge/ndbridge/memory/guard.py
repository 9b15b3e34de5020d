"""Guard mode: memory on pages of its own, which fault once they are released."""

import os
import traceback
import zlib
from collections import deque
from pathlib import Path

import numpy as np

from ndbridge.memory.dtypes import Array
from ndbridge.memory.layout import byte_interface
from ndbridge.system.memory import Pages

ENABLED = os.environ.get("NDBRIDGE_GUARD", "0") not in ("", "0")

# Quarantined pages use address space but no memory. The count stays far below Linux's default
# limit of 65,530 mappings a process.
QUARANTINE_BLOCKS = 8192
QUARANTINE_BYTES = 16 << 30

_PACKAGE = str(Path(__file__).parent.parent) + os.sep


class _Quarantine:
    """Keeps released mappings, so that their addresses are not handed out again soon."""

    def __init__(self) -> None:
        self._blocks: deque[Pages] = deque()
        self._nbytes = 0

    def add(self, pages: Pages) -> None:
        pages.revoke()
        self._blocks.append(pages)
        self._nbytes += pages.nbytes
        while len(self._blocks) > QUARANTINE_BLOCKS or self._nbytes > QUARANTINE_BYTES:
            oldest = self._blocks.popleft().nbytes
            self._nbytes -= oldest


class _Block:
    """The base of one guarded storage."""

    _quarantine = _Quarantine()

    def __init__(self, pages: Pages, nbytes: int) -> None:
        self._pages = pages
        self.__array_interface__ = byte_interface(pages.address, nbytes)

    def __del__(self) -> None:
        self._quarantine.add(self._pages)


def allocate(nbytes: int) -> Array:
    """Returns bytes that the caller owns, and that become unreadable with their last view."""
    return np.asarray(_Block(Pages(nbytes), nbytes))


def checksum(array: Array) -> int:
    """Returns a number that changes when the elements of `array` do."""
    return zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def caller() -> str:
    """Returns the innermost frames of the user's code, as a traceback prints them."""
    frames = [f for f in traceback.extract_stack(limit=32) if not f.filename.startswith(_PACKAGE)]
    return "".join(traceback.format_list(frames[-4:]))
