"""Asks NVIDIA's driver for its GPUs, which needs none of the libraries that compute on them."""

import ctypes
import functools
import sys


@functools.cache
def count() -> int:
    """Returns how many this process may use."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    found = ctypes.c_int()
    return 0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(found)) else found.value
