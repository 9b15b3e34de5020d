"""Pages of memory, the C heap, and how much of both the process has."""

import contextlib
import ctypes
import mmap
import sys
from collections.abc import Iterator
from typing import Any

if sys.platform == "win32":
    from ndbridge.system import _win32

    _libc = ctypes.CDLL("ucrtbase")
else:
    import resource

    _libc = ctypes.CDLL(None, use_errno=True)
    _libc.mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)

malloc, free = _libc.malloc, _libc.free
malloc.restype, malloc.argtypes = ctypes.c_void_p, (ctypes.c_size_t,)
free.restype, free.argtypes = None, (ctypes.c_void_p,)

_PROT_NONE = 0
_LARGEST_STACK = 256 << 20


class Pages:
    """Zeroed memory on pages of its own. Its addresses are taken until this is collected."""

    address = 0

    def __init__(self, nbytes: int) -> None:
        self.nbytes = max(nbytes, 1)
        try:
            self.address = self._map()
        except OSError as error:
            raise MemoryError(f"cannot allocate {nbytes} bytes: {error}") from None

    if sys.platform == "win32":

        def _map(self) -> int:
            both = _win32.MEM_RESERVE | _win32.MEM_COMMIT
            address: int = _win32.VirtualAlloc(None, self.nbytes, both, _win32.PAGE_READWRITE)
            return address

        def __del__(self, release: Any = _win32.VirtualFree, how: int = _win32.MEM_RELEASE) -> None:
            if self.address:
                release(self.address, 0, how)

        def revoke(self) -> None:
            """Returns the memory to the system. Any use of its addresses then faults."""
            _win32.VirtualFree(self.address, 0, _win32.MEM_DECOMMIT)

    else:

        def _map(self) -> int:
            self._mapping = mmap.mmap(-1, self.nbytes, mmap.MAP_PRIVATE)
            return ctypes.addressof(ctypes.c_char.from_buffer(self._mapping))

        def revoke(self) -> None:
            """Returns the memory to the system. Any use of its addresses then faults."""
            self._mapping.madvise(mmap.MADV_DONTNEED)
            if _libc.mprotect(self.address, self.nbytes, _PROT_NONE):
                raise OSError(ctypes.get_errno(), "cannot protect released memory")


@contextlib.contextmanager
def bounded_stack() -> Iterator[None]:
    """Meanwhile, the main thread's stack has an end, even under `ulimit -s unlimited`."""
    with contextlib.ExitStack() as restore:
        if sys.platform != "win32":
            soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
            if soft == resource.RLIM_INFINITY or soft > _LARGEST_STACK:
                resource.setrlimit(resource.RLIMIT_STACK, (_LARGEST_STACK, hard))
                restore.callback(resource.setrlimit, resource.RLIMIT_STACK, (soft, hard))
        yield


def trim_heap() -> None:
    """Returns to the system what the C heap has kept of freed blocks."""
    if sys.platform == "win32":
        _libc._heapmin()
    elif sys.platform == "darwin":
        _libc.malloc_zone_pressure_relief(None, ctypes.c_size_t(0))
    else:
        _libc.malloc_trim(ctypes.c_size_t(0))


def resident_bytes() -> int:
    """Returns how much physical memory this process has now."""
    if sys.platform == "win32":
        counters = _win32.MemoryCounters()
        _win32.GetProcessMemoryInfo(_win32.THIS_PROCESS, counters, ctypes.sizeof(counters))
        return int(counters.working_set)
    if sys.platform == "darwin":
        # struct proc_taskinfo is 96 bytes, and begins with the virtual and the resident size.
        info, proc_pidtaskinfo = (ctypes.c_uint64 * 12)(), 4
        _libc.proc_pidinfo(
            _libc.getpid(), proc_pidtaskinfo, ctypes.c_uint64(0), info, ctypes.sizeof(info)
        )
        return int(info[1])
    with open("/proc/self/statm", "rb") as counts:
        return int(counts.read().split()[1]) * mmap.PAGESIZE
