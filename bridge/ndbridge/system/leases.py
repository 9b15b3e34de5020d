"""Lock files by which any number of processes say that they use something."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import IO

from ndbridge.system.files import try_lock

if sys.platform == "win32":
    import msvcrt

    from ndbridge.system import _win32
else:
    import fcntl


def lease(path: str | os.PathLike[str]) -> IO[bytes]:
    """Waits while the file is seized. The caller holds the lease until it closes the result."""
    # For reading, so that a user who may not write to the folder gets a lease too.
    file = os.fdopen(os.open(path, os.O_RDONLY | os.O_CREAT, 0o666), "rb")
    if sys.platform == "win32":
        _win32.LockFileEx(msvcrt.get_osfhandle(file.fileno()), 0, 0, 1, 0, _win32.Overlapped())
    else:
        fcntl.flock(file, fcntl.LOCK_SH)
    return file


@contextlib.contextmanager
def seized(path: str | os.PathLike[str]) -> Iterator[bool]:
    """Tells whether nobody holds a lease, and if so keeps anybody from taking one."""
    try:
        # NFS locks a file only for those who write to it.
        file = open(path, "r+b" if os.access(path, os.W_OK) else "rb")  # noqa: SIM115
    except FileNotFoundError:
        yield True
        return
    with file:
        yield try_lock(file)
