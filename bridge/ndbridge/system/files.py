"""Locks between processes, files that have no name, and paths as C libraries take them."""

import contextlib
import io
import os
import sys
import tempfile
from collections.abc import Iterator
from typing import IO

if sys.platform == "win32":
    import ctypes
    import msvcrt

    from ndbridge.system import _win32
else:
    import fcntl


@contextlib.contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Waits until no other process or thread holds the lock file. Death releases it too."""
    with open(path, "ab") as file:
        if sys.platform == "win32":
            handle, start = msvcrt.get_osfhandle(file.fileno()), _win32.Overlapped()
            _win32.LockFileEx(handle, _win32.LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, start)
        else:
            fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            if sys.platform == "win32":
                _win32.UnlockFileEx(handle, 0, 1, 0, start)
            else:
                fcntl.flock(file, fcntl.LOCK_UN)  # A forked child may have the file open too.


def try_lock(file: IO[bytes]) -> bool:
    """Locks a file until it is closed, unless another has it locked. Tells whether it did."""
    try:
        if sys.platform == "win32":
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def anonymous_file() -> io.FileIO:
    """Returns an empty, unbuffered file, of which nothing remains however its users end."""
    if hasattr(os, "memfd_create"):
        return io.FileIO(os.memfd_create("ndbridge"), "r+")
    with tempfile.TemporaryFile(buffering=0) as file:
        return io.FileIO(os.dup(file.fileno()), "r+")


def narrow_path(path: str | os.PathLike[str]) -> bytes:
    """Returns a path for a library that opens it with `fopen`, as Paddle does.

    Windows reads those bytes in its code page, and not as UTF-8. A folder whose name does not fit
    that page goes by its short name. The file keeps its own, as its suffix may matter.
    """
    if sys.platform == "win32":
        with contextlib.suppress(UnicodeEncodeError):
            return os.fspath(path).encode("mbcs")
        folder, name = os.path.split(os.path.abspath(path))
        short = ctypes.create_unicode_buffer(_win32.LONGEST_PATH)
        _win32.GetShortPathName(folder, short, len(short))
        with contextlib.suppress(UnicodeEncodeError):
            return os.path.join(short.value, name).encode("mbcs")
        raise OSError(f"{path} has letters that this Windows' code page lacks: rename or move it")
    return os.fsencode(path)
