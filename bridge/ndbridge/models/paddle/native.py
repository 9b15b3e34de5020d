"""Runs Paddle's predictors without the GIL, through C++ entry points that its wheel exports.

Paddle keeps oneDNN's kernels in a cache that belongs to its device context, of which a process
has one. A run reads that cache in several steps, and counts its entries with no lock. Another run
evicts from it, and loading or freeing any predictor empties it. Side by side, they crash. So here
each predictor has a context of its own, which only its thread ever sees.
"""

import ctypes
import functools
import logging
import os
from ctypes import c_bool, c_int8, c_size_t, c_void_p
from typing import Any

from ndbridge.kernels.paddle.loader import import_paddle
from ndbridge.system.installation import NATIVE_FOLDER, PLATFORM

_log = logging.getLogger("ndbridge")

_CATCH_LIBRARY = os.path.join(NATIVE_FOLDER, "libndbridge_paddle.so")
# The layouts below were read from this release's headers.
_RELEASE = "3.3."
_RUN = "_ZN12paddle_infer9Predictor3RunEv"
_PREDICTOR_VTABLE = "_ZTVN6paddle17AnalysisPredictorE"
_NEW_POOL = "_ZN3phi17DeviceContextPoolC1ERKSt6vectorINS_5PlaceESaIS2_EE"
_GET_CONTEXT = "_ZN3phi17DeviceContextPool3GetERKNS_5PlaceE"
_DELETE_CONTEXT = "_ZN3phi13OneDNNContextD0Ev"
_USE_CONTEXTS = (
    "_ZN3phi17DeviceContextPool17SetDeviceContextsEPKSt3mapINS_5PlaceESt13shared_futureISt10unique"
    "_ptrINS_13DeviceContextESt14default_deleteIS5_EEESt4lessIS2_ESaISt4pairIKS2_S9_EEE"
)
_WORD = ctypes.sizeof(c_void_p)
_MESSAGE_BYTES = 1 << 16


class _Place(ctypes.Structure):
    _fields_ = (("device", c_int8), ("kind", c_int8), ("device_type", c_size_t))


_CPU = _Place(kind=1)


class EntryPoints:
    """Paddle's C++ functions. Making one raises OSError or AttributeError if any is missing."""

    def __init__(self, paddle: Any) -> None:
        if not PLATFORM.startswith("linux"):
            raise OSError("Paddle's entry points are known only on Linux")
        if not paddle.__version__.startswith(_RELEASE):
            raise OSError(f"the entry points of Paddle {paddle.__version__} are not known")
        # The catch links to no C++ runtime. This offers it the one that Paddle has loaded.
        ctypes.CDLL("libstdc++.so.6", ctypes.RTLD_GLOBAL)
        self._call_catching = ctypes.CDLL(_CATCH_LIBRARY).ndbridge_call_catching
        self._call_catching.argtypes = (c_void_p, c_void_p, c_void_p, c_size_t)
        self._call_catching.restype = c_bool
        library = ctypes.CDLL(paddle.base.libpaddle.__file__)
        self._run = library[_RUN]
        self._vtable = ctypes.addressof(c_void_p.in_dll(library, _PREDICTOR_VTABLE)) + 2 * _WORD
        self._new_pool = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)((_NEW_POOL, library))
        self._get = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_void_p)((_GET_CONTEXT, library))
        self._delete = ctypes.CFUNCTYPE(None, c_void_p)((_DELETE_CONTEXT, library))
        self._use = ctypes.CFUNCTYPE(None, c_void_p)((_USE_CONTEXTS, library))

    def enter_context(self) -> object:
        """Gives this thread a new device context. Hold the result until `leave_context`."""
        pool = (c_void_p * 16)()  # A DeviceContextPool, which is one std::map of six words.
        start = ctypes.addressof(_CPU)
        end = start + ctypes.sizeof(_CPU)
        self._new_pool(pool, (c_void_p * 3)(start, end, end))  # A std::vector of one place.
        self._use(pool)
        return pool

    def leave_context(self, pool: object) -> None:
        """Frees this thread's context and its cache. The map's one small node stays behind."""
        context = self._get(pool, ctypes.byref(_CPU))
        self._use(None)
        self._delete(context)

    def address_of(self, predictor: object) -> int | None:
        """Returns the C++ object of a Python predictor, if it is where and what it should be."""
        address = _word_at(id(predictor) + object.__basicsize__)
        return address if _word_at(_word_at(address)) == self._vtable else None

    def run(self, address: int) -> None:
        """Runs a predictor on the inputs that it was fed, while other threads use Python."""
        message = ctypes.create_string_buffer(_MESSAGE_BYTES)
        if not self._call_catching(self._run, address, message, len(message)):
            raise RuntimeError(message.value.decode(errors="replace"))


@functools.cache
def entry_points() -> EntryPoints | None:
    """Returns the entry points, or None after logging why there are none."""
    try:
        return EntryPoints(import_paddle("A Paddle model needs"))
    except (OSError, AttributeError, ValueError) as error:
        _log.warning(
            "Paddle models will hold the GIL, and run in parallel only with workers: %s", error
        )
        return None


def _word_at(address: int) -> int:
    return c_size_t.from_address(address).value
