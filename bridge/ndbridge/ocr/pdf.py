"""The pages of a PDF, from a process of its own.

PDFium is not safe on two threads, cannot be stopped, and aborts when it runs out of memory.
"""

import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ndbridge.memory.dtypes import Array
from ndbridge.ocr import limits
from ndbridge.system.processes import crash_name
from ndbridge.system.workers import Worker

_PROGRAM = (
    "import json, sys; sys.path[:] = json.loads(sys.argv.pop(1)); "
    "from ndbridge.ocr.pdf_renderer import main; main()"
)
_POLL_SECONDS = 0.05


@contextlib.contextmanager
def pages_of(
    source: str | Path | bytes, name: str, check: Callable[[], None]
) -> Iterator[Iterator[Array]]:
    """Gives each page as new RGB pixels. The next is drawn while the caller reads one."""
    path = json.dumps(list(map(os.path.abspath, sys.path)))
    with contextlib.closing(Worker([sys.executable, "-c", _PROGRAM, path])) as worker:
        worker.forbid_core_dump()
        renderer = _Renderer(worker, check)
        count = renderer.open(source, name)
        limits.check_pages(name, count)
        yield (renderer.page(f"page {number} of {name}") for number in range(1, count + 1))


class _Renderer:
    """Our side of `pdf_renderer.py`."""

    def __init__(self, worker: Worker, check: Callable[[], None]) -> None:
        self._worker, self._check = worker, check
        self._connection, self._memory = worker.endpoints[0]

    def open(self, source: str | Path | bytes, name: str) -> int:
        """Returns the number of pages."""
        if isinstance(source, bytes):
            rest = memoryview(source)
            while rest:
                rest = rest[self._memory.write(rest) :]
        with self._watching(name):
            self._connection.send_bytes(b"" if isinstance(source, bytes) else os.fsencode(source))
            return int(self._answer(name))

    def page(self, name: str) -> Array:
        with self._watching(name):
            height, width = self._answer(name)
            return np.frombuffer(self._connection.recv_bytes(), np.uint8).reshape(height, width, 3)

    def _answer(self, name: str) -> Any:
        while not self._connection.poll(_POLL_SECONDS):
            self._check()
        answer = json.loads(self._connection.recv_bytes())
        if isinstance(answer, str):
            raise ValueError(f"{name} {answer}")
        return answer

    @contextlib.contextmanager
    def _watching(self, name: str) -> Iterator[None]:
        try:
            yield
        except (EOFError, ConnectionError):
            self._worker.kill_all()
            ending = crash_name(self._worker.returncode) or f"status {self._worker.returncode}"
            raise ValueError(
                f"{name} is damaged, or needs too much memory: PDFium ended with {ending}"
            ) from None
