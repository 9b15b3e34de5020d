"""Replacing a file so that it is whole or as it was, whenever the write or the process fails."""

import contextlib
import errno
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from ndbridge.system.files import try_lock

if TYPE_CHECKING:
    from typing_extensions import Self

_PREFIX = ".ndbridge-saving-"
_LOCK, _DRAFTS = "lock", "drafts"


class Replacement:
    """A draft of a file, in a hidden folder beside it. `close` removes all but what was committed.

    The folder is locked meanwhile. So a later save can tell what a killed process has left.
    """

    def __init__(self, target: Path) -> None:
        self._target = Path(os.path.realpath(target))
        _check_replaceable(self._target)
        _remove_abandoned(self._target.parent)
        with contextlib.ExitStack() as undo:
            scratch = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=self._target.parent))
            undo.callback(shutil.rmtree, scratch, ignore_errors=True)
            # A file system that has no locks refuses them to `_remove_abandoned` too.
            try_lock(undo.enter_context((scratch / _LOCK).open("wb")))
            (scratch / _DRAFTS).mkdir()
            self._undo = undo.pop_all()
        self.draft = scratch / _DRAFTS / self._target.name
        """Where to write. The writer may keep other files in the same folder."""

    def flush(self) -> None:
        """Waits until the draft is on the disk, which some disks only then find to be full."""
        with self.draft.open("r+b") as file:
            os.fsync(file.fileno())

    def commit(self) -> None:
        """Puts the draft in the place of the file, with the permissions that the file had."""
        self.flush()
        with contextlib.suppress(OSError):  # It is new, or its file system has no permissions.
            shutil.copymode(self._target, self.draft)
        os.replace(self.draft, self._target)
        if sys.platform != "win32":
            with contextlib.suppress(OSError), contextlib.ExitStack() as resources:
                folder = os.open(self._target.parent, os.O_RDONLY)
                resources.callback(os.close, folder)
                os.fsync(folder)

    def close(self) -> None:
        """Removes the hidden folder."""
        self._undo.close()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _check_replaceable(target: Path) -> None:
    if target.exists() and not target.is_file():
        raise FileExistsError(errno.EEXIST, "Not a regular file", str(target))
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(target))


def _remove_abandoned(folder: Path) -> None:
    # The drafts' folder is made after the lock is taken, so a save that is starting has none.
    for drafts in folder.glob(f"{_PREFIX}*/{_DRAFTS}"):
        with contextlib.suppress(OSError):
            with (drafts.parent / _LOCK).open("r+b") as lock:
                is_abandoned = try_lock(lock)
            if is_abandoned:
                shutil.rmtree(drafts.parent)
