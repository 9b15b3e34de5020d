"""The calls of the Windows API that the standard library does not offer."""

import ctypes
import sys
from ctypes import POINTER, Structure, c_size_t, c_uint64, c_void_p
from ctypes.wintypes import BOOL, DWORD, HANDLE, LONG, LPCWSTR, LPWSTR, UINT
from typing import Any

assert sys.platform == "win32"

CREATE_SUSPENDED = 0x4
JOB_OBJECT_EXTENDED_LIMIT_INFORMATION = 9
JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION = 0x400
JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE = 0x2000
LOCKFILE_EXCLUSIVE_LOCK = 0x2
LONGEST_PATH = 32768
MEM_COMMIT, MEM_RESERVE, MEM_DECOMMIT, MEM_RELEASE = 0x1000, 0x2000, 0x4000, 0x8000
PAGE_READWRITE = 0x4
THIS_PROCESS = -1


class JobLimits(Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are used."""

    _fields_ = (("times", c_uint64 * 2), ("flags", DWORD), ("others", c_uint64 * 15))


class MemoryCounters(Structure):
    """PROCESS_MEMORY_COUNTERS."""

    _fields_ = (
        ("size", DWORD),
        ("page_faults", DWORD),
        ("peak_working_set", c_size_t),
        ("working_set", c_size_t),
        ("others", c_size_t * 6),
    )


Overlapped = c_uint64 * 4

_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)


def _check(result: Any, *call: Any) -> Any:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def _bind(name: str, result: Any, *arguments: Any) -> Any:
    """Returns a function that raises OSError where Windows reports failure with a zero."""
    function = getattr(_kernel32, name)
    function.restype, function.argtypes, function.errcheck = result, arguments, _check
    return function


AssignProcessToJobObject = _bind("AssignProcessToJobObject", BOOL, HANDLE, HANDLE)
CloseHandle = _bind("CloseHandle", BOOL, HANDLE)
CreateJobObject = _bind("CreateJobObjectW", HANDLE, c_void_p, LPCWSTR)
GetProcessMemoryInfo = _bind(
    "K32GetProcessMemoryInfo", BOOL, HANDLE, POINTER(MemoryCounters), DWORD
)
GetShortPathName = _bind("GetShortPathNameW", DWORD, LPCWSTR, LPWSTR, DWORD)
LockFileEx = _bind("LockFileEx", BOOL, HANDLE, DWORD, DWORD, DWORD, DWORD, POINTER(Overlapped))
SetInformationJobObject = _bind(
    "SetInformationJobObject", BOOL, HANDLE, ctypes.c_int, POINTER(JobLimits), DWORD
)
TerminateJobObject = _bind("TerminateJobObject", BOOL, HANDLE, UINT)
UnlockFileEx = _bind("UnlockFileEx", BOOL, HANDLE, DWORD, DWORD, DWORD, POINTER(Overlapped))
VirtualAlloc = _bind("VirtualAlloc", c_void_p, c_void_p, c_size_t, DWORD, DWORD)
VirtualFree = _bind("VirtualFree", BOOL, c_void_p, c_size_t, DWORD)

# `subprocess` closes the handle of a new process's thread, so ResumeThread cannot be used.
NtResumeProcess = ctypes.WinDLL("ntdll").NtResumeProcess
NtResumeProcess.restype, NtResumeProcess.argtypes = LONG, (HANDLE,)
