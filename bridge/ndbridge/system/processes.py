"""Starting a process, ending it with all that it started, and telling how it ended."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

if sys.platform == "win32":
    import ctypes

    from ndbridge.system import _win32
else:
    import resource

_WINDOWS_EXCEPTIONS = {
    0x80000003: "EXCEPTION_BREAKPOINT",
    0xC0000005: "EXCEPTION_ACCESS_VIOLATION",
    0xC0000006: "EXCEPTION_IN_PAGE_ERROR",
    0xC000001D: "EXCEPTION_ILLEGAL_INSTRUCTION",
    0xC0000094: "EXCEPTION_INT_DIVIDE_BY_ZERO",
    0xC0000095: "EXCEPTION_INT_OVERFLOW",
    0xC00000FD: "EXCEPTION_STACK_OVERFLOW",
    0xC0000374: "STATUS_HEAP_CORRUPTION",
    0xC0000409: "STATUS_STACK_BUFFER_OVERRUN",  # Which `abort` raises too.
}
_FIRST_WINDOWS_ERROR, _LAST_WINDOWS_ERROR = 0xC0000000, 0xCFFFFFFF

_CONTROL_GROUPS = Path("/sys/fs/cgroup")
_CPU_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # v2 and v1.


class ProcessTree(subprocess.Popen[bytes]):
    """A process and its descendants. Ctrl-C at the terminal does not reach them."""

    if sys.platform == "win32":

        def __init__(self, command: Sequence[str], **options: Any) -> None:
            self._job = _win32.CreateJobObject(None, None)
            weakref.finalize(self, _win32.CloseHandle, self._job).atexit = False
            limits = _win32.JobLimits(
                flags=_win32.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
                | _win32.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION  # With no dialog to dismiss.
            )
            kind = _win32.JOB_OBJECT_EXTENDED_LIMIT_INFORMATION
            _win32.SetInformationJobObject(self._job, kind, limits, ctypes.sizeof(limits))
            # Suspended, it can start nothing before it is in the job.
            flags = _win32.CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP
            super().__init__(command, creationflags=flags, **options)
            handle = int(self._handle)  # type: ignore[attr-defined]
            try:
                _win32.AssignProcessToJobObject(self._job, handle)
            except OSError:
                self.kill()
                raise
            _win32.NtResumeProcess(handle)

        def kill_all(self) -> None:
            """Kills the process and all that it started, and waits for it."""
            _win32.TerminateJobObject(self._job, 1)
            self.wait()

        def request_stacks(self) -> bool:
            """Does nothing and returns False, as Windows has no signal to send."""
            return False

    else:

        def __init__(self, command: Sequence[str], **options: Any) -> None:
            super().__init__(command, start_new_session=True, **options)
            self._is_killed = False

        def kill_all(self) -> None:
            """Kills the process and all that it started, and waits for it."""
            if not self._is_killed:  # After that, the group's number may be another's.
                self._is_killed = True
                # macOS denies permission when only zombies are left.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.pid, signal.SIGKILL)
            self.wait()

        def request_stacks(self) -> bool:
            """Aborts the process, so that `faulthandler` prints its stacks, and returns True."""
            self.send_signal(signal.SIGABRT)
            return True

    def forbid_core_dump(self) -> None:
        """Keeps an expected crash from filling the disk. Only Linux writes a dump by default."""
        if sys.platform == "linux":
            with contextlib.suppress(ProcessLookupError):
                resource.prlimit(self.pid, resource.RLIMIT_CORE, (0, 0))


def crash_name(status: int) -> str | None:
    """Returns the signal or Windows exception behind an exit status, or None for a plain exit."""
    if sys.platform == "win32":
        is_error = _FIRST_WINDOWS_ERROR <= status <= _LAST_WINDOWS_ERROR
        return _WINDOWS_EXCEPTIONS.get(status, f"exception {status:#X}" if is_error else None)
    names = {-number: number.name for number in signal.Signals}
    return names.get(status, f"signal {-status}") if status < 0 else None


def usable_cores() -> int:
    """Returns how many cores this process may keep busy, which in a container is its quota."""
    cores = os.cpu_count() or 1
    if sys.platform == "linux":
        cores = len(os.sched_getaffinity(0))
        for names in _CPU_QUOTA_FILES:
            with contextlib.suppress(OSError, ValueError):  # No such file, or a quota of "max".
                text = " ".join((_CONTROL_GROUPS / name).read_text("ascii") for name in names)
                quota, period = map(int, text.split())
                if quota > 0:
                    cores = min(cores, math.ceil(quota / period))
    return cores
