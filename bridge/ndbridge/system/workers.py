"""A worker process: joined to its parent by a pipe and shared memory, and dead once that is."""

import contextlib
import io
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from ndbridge.system.files import anonymous_file
from ndbridge.system.processes import ProcessTree

if sys.platform == "win32":
    import msvcrt
    from multiprocessing.connection import PipeConnection as Connection
else:
    import ctypes
    import fcntl
    import signal
    import socket
    from multiprocessing.connection import Connection


class Endpoint(NamedTuple):
    """What one process has of the link to the other."""

    connection: "Connection[Any, Any]"
    memory: io.FileIO
    """The two ends share this file and its position, so they must take turns, and seek first."""

    def close(self) -> None:
        """Closes this end."""
        self.connection.close()
        self.memory.close()


class Worker(ProcessTree):
    """A Python process that calls `attach`. Its last argument says what it has inherited."""

    def __init__(self, command: Sequence[str], links: int = 1, **options: Any) -> None:
        self.endpoints: list[Endpoint] = []
        passed: list[int] = []
        with contextlib.ExitStack() as far_ends:
            for _ in range(links):
                ours, theirs = multiprocessing.Pipe()
                far_ends.enter_context(theirs)
                self.endpoints.append(Endpoint(ours, anonymous_file()))
                passed += theirs.fileno(), _handle_of(self.endpoints[-1].memory)
            if sys.platform == "win32":
                for handle in passed:
                    os.set_handle_inheritable(handle, True)
                    far_ends.callback(os.set_handle_inheritable, handle, False)
                only_those = {"handle_list": passed}
                options["startupinfo"] = subprocess.STARTUPINFO(lpAttributeList=only_those)
            else:
                self._lifeline, far_end = socket.socketpair()
                passed.append(far_ends.enter_context(far_end).fileno())
                options["pass_fds"] = passed
            # The worker must read and print text as this process does.
            encoding = ["-X", "utf8"] if sys.flags.utf8_mode else []
            command = [command[0], *encoding, *command[1:], ",".join(map(str, passed))]
            super().__init__(command, stdin=subprocess.DEVNULL, **options)

    def close(self) -> None:
        """Kills the process and all that it started, and closes this end of each link."""
        self.kill_all()
        for endpoint in self.endpoints:
            endpoint.close()
        if sys.platform != "win32":
            self._lifeline.close()


def attach() -> list[Endpoint]:
    """Returns a worker's end of each link, and has the system kill it when its parent ends.

    That works even while native code holds the GIL, and when the parent is killed.
    """
    passed = [int(number) for number in sys.argv.pop().split(",")]
    if sys.platform == "win32":  # Where the parent's job object does the killing.
        for handle in passed:
            os.set_handle_inheritable(handle, False)
        passed[1::2] = (msvcrt.open_osfhandle(h, os.O_RDWR | os.O_NOINHERIT) for h in passed[1::2])
    else:
        for descriptor in passed:
            os.set_inheritable(descriptor, False)
        _die_on_close(passed.pop())
    return [
        Endpoint(Connection(pipe), io.FileIO(memory, "r+"))
        for pipe, memory in zip(passed[::2], passed[1::2], strict=True)
    ]


def _handle_of(file: io.FileIO) -> int:
    if sys.platform == "win32":
        return msvcrt.get_osfhandle(file.fileno())
    return file.fileno()


if sys.platform != "win32":
    _F_SETSIG = 10

    def _die_on_close(lifeline: int) -> None:
        if sys.platform == "linux":
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
            fcntl.fcntl(lifeline, _F_SETSIG, signal.SIGKILL)
        else:  # Only SIGIO can be had, and a handler written in Python would need the GIL.
            libc = ctypes.CDLL(None)
            libc.signal(signal.SIGIO, libc._exit)
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
        try:
            os.read(lifeline, 1)
        except BlockingIOError:
            return
        os._exit(0)  # It closed before the kernel was asked.
