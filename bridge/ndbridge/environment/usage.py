"""Notes which folders of the cache are in use, when they last were, and for which models.

A cache that cannot be written gets no notes.
"""

import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from ndbridge.system import leases

_NOTES = "models"

_held: dict[Path, IO[bytes]] = {}


class Note(NamedTuple):
    """The layer that a requirements file last got, and where the cache was then."""

    file: str
    layer: str
    cache: str


def lease_file(folder: Path) -> Path:
    """Returns the file that its users lock, whose time is that of the last use."""
    return folder.with_name(f"{folder.name}.used")


def hold(folder: Path) -> None:
    """Keeps a folder from being cleaned away, for as long as this process lives."""
    with contextlib.suppress(OSError):
        if folder not in _held:
            _held[folder] = leases.lease(lease_file(folder))
        os.utime(lease_file(folder))


def hold_this_python(cache: Path) -> None:
    """Holds the folders of the cache that this process runs from."""
    cache = cache.resolve()
    for path in map(Path, map(os.path.realpath, [sys.prefix, sys.base_prefix, *sys.path])):
        if cache in path.parents:
            hold(cache / path.relative_to(cache).parts[0])


def note(file: Path, gpu: bool, layer: Path) -> None:
    """Records that a requirements file now gets this layer, and no longer an earlier one."""
    name = hashlib.sha256(os.fsencode(file) + bytes([gpu])).hexdigest()[:16]
    with contextlib.suppress(OSError):
        (folder := layer.with_name(_NOTES)).mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(Note(str(file), layer.name, str(layer.parent))))


def notes(cache: Path) -> Iterator[tuple[Path, Note]]:
    """Yields each note, after the file that holds it."""
    for path in sorted((cache / _NOTES).glob("*")):
        with contextlib.suppress(OSError, ValueError):  # Another process is writing it.
            yield path, Note(*json.loads(path.read_text()))
