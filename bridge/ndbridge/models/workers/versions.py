"""Notes which files a worker's Python model came from, so that its pool can refuse a mixture.

Those are its code, its weights, and whatever else it reads from its folder as it loads. A file
that the model writes is its own state, and may differ from one worker to the next.
"""

import contextlib
import hashlib
import os
import sys
from pathlib import Path
from typing import Any

from ndbridge.models import files

# Native code reads such files, of which Python's audit events say nothing.
_WEIGHTS = (
    *(".bin", ".cbm", ".ckpt", ".gguf", ".h5", ".keras", ".model", ".onnx", ".pb", ".pdiparams"),
    *(".pdmodel", ".pdparams", ".pt", ".pth", ".safetensors", ".tflite", ".ubj"),
)
_LARGEST_HASHED = 1 << 20
_MOST_UNKNOWN_NAMES = 10_000
_WRITING = os.O_WRONLY | os.O_RDWR


class FileWatch:
    """Make it before the model loads. It lasts as long as the process."""

    def __init__(self, folder: Path) -> None:
        self._folder = os.path.join(os.path.abspath(folder), "")
        found = files.walk(folder, (".py", *_WEIGHTS))
        self._before = {os.path.relpath(file, folder): _fingerprint(file) for file in found}
        self._read: set[str] | None = set()
        self._written: set[str] = set()
        self._known: set[str] = set()
        self._room = _MOST_UNKNOWN_NAMES
        sys.addaudithook(self._note)

    def version(self) -> dict[str, str]:
        """Returns a fingerprint for each file. Call it once, when the model has loaded."""
        read, self._read = self._read or set(), None
        now = {name: _fingerprint(Path(self._folder, name)) for name in {*read, *self._before}}
        self._known = set(now)
        return {name: mark for name, mark in now.items() if self._before.get(name, mark) == mark}

    def take_written(self) -> list[str]:
        """Returns the files that the model has written since this was last asked."""
        names = []
        with contextlib.suppress(KeyError):
            while True:
                names.append(self._written.pop())
        return names

    def _note(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and args[2] & _WRITING:
            self._note_written(args[0])
        elif event == "open" and (read := self._read) is not None:
            read.update(self._inside(args[0]))
        elif event == "os.rename":
            self._note_written(args[1])

    def _note_written(self, file: object) -> None:
        """The pool keeps the names, so those of a model that writes file after file have an end."""
        for name in self._inside(file):
            self._room -= name not in self._known
            if name in self._known or self._room > 0:
                self._written.add(name)

    def _inside(self, file: object) -> list[str]:
        """Returns a file's name within the folder, alone in a list, or else an empty list."""
        if isinstance(file, (str, bytes, os.PathLike)):
            with contextlib.suppress(OSError, ValueError):  # The working directory may be gone.
                path = os.path.abspath(os.fsdecode(file))
                if path.startswith(self._folder) and not path.endswith(".pyc"):
                    return [path.removeprefix(self._folder)]
        return []


def _fingerprint(file: Path) -> str:
    """A small file that is deployed again with the same content has not changed."""
    with contextlib.suppress(OSError):
        if file.is_file() and file.stat().st_size <= _LARGEST_HASHED:
            return hashlib.sha256(file.read_bytes()).hexdigest()
    return files.version_of([file])
