"""A worker process: joined to its parent by a pipe and shared memory, and dead once that is."""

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

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        ours, theirs = multiprocessing.Pipe()
        self.endpoint = Endpoint(ours, anonymous_file())
        memory = self.endpoint.memory.fileno()
        with theirs:
            if sys.platform == "win32":
                passed = [theirs.fileno(), msvcrt.get_osfhandle(memory)]
                for handle in passed:
                    os.set_handle_inheritable(handle, True)
                only_those = subprocess.STARTUPINFO(lpAttributeList={"handle_list": passed})
                try:
                    self._start(command, passed, startupinfo=only_those, **options)
                finally:
                    os.set_inheritable(memory, False)
            else:
                self._lifeline, far_end = socket.socketpair()
                with far_end:
                    passed = [theirs.fileno(), memory, far_end.fileno()]
                    self._start(command, passed, pass_fds=passed, **options)

    def close(self) -> None:
        """Kills the process and all that it started, and closes this end of the link."""
        self.kill_all()
        self.endpoint.close()
        if sys.platform != "win32":
            self._lifeline.close()

    def _start(self, command: Sequence[str], passed: list[int], **options: Any) -> None:
        inherited = ",".join(map(str, passed))
        super().__init__([*command, inherited], stdin=subprocess.DEVNULL, **options)


def attach() -> Endpoint:
    """Returns a worker's end of the link, and has the system kill the worker when its parent ends.

    That works even while native code holds the GIL, and when the parent is killed.
    """
    passed = [int(number) for number in sys.argv.pop().split(",")]
    if sys.platform == "win32":  # Where the parent's job object does the killing.
        for handle in passed:
            os.set_handle_inheritable(handle, False)
        pipe, memory = passed[0], msvcrt.open_osfhandle(passed[1], os.O_RDWR | os.O_NOINHERIT)
    else:
        for descriptor in passed:
            os.set_inheritable(descriptor, False)
        pipe, memory, lifeline = passed
        _die_on_close(lifeline)
    return Endpoint(Connection(pipe), io.FileIO(memory, "r+"))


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
