"""Sharing the process's signals with a JVM."""

import ctypes
import faulthandler
import os
import signal
import sys
import threading
from collections.abc import Callable

_SIGACTION_WORDS = 32
"""More than a `struct sigaction` has on any system. Its first is the handler."""


def leave_faults_to_jvm() -> None:
    """Prepares for a JVM to start, so that a crash gives its log and no false alarm is printed."""
    if not faulthandler.is_enabled():
        return
    if sys.platform == "win32":
        faulthandler.disable()  # It would report each fault that the JVM makes on purpose.
    else:
        # The JVM would pass a fault on to an older handler, and write no log. SIGABRT stays
        # faulthandler's, which so adds the Python stack as the JVM aborts.
        for number in (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL):
            ctypes.CDLL(None).signal(number, None)


def give_faults_back_to_jvm() -> None:
    """Undoes what a library did to the handlers of faults, which a running JVM cannot do without.

    HotSpot has one handler for those and for SIGXFSZ, which other libraries leave alone.
    """
    if sys.platform != "win32":
        libc, action = ctypes.CDLL(None), (ctypes.c_void_p * _SIGACTION_WORDS)()
        libc.sigaction(signal.SIGXFSZ, None, action)
        place = (ctypes.c_char_p * 4)()  # A Dl_info, which starts with the library's path.
        if libc.dladdr(ctypes.c_void_p(action[0]), place) and b"libjvm" in (place[0] or b""):
            for number in (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL):
                libc.sigaction(number, action, None)


def after_fork(function: Callable[[], object]) -> None:
    """Calls `function` in each forked child. Windows has none."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=function)


def reclaim_in_forked_children() -> None:
    """Gives a forked child Python's handlers back. The JVM's only wake a thread that it lacks."""
    if sys.platform != "win32":
        taken = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
        forking = threading.local()

        def block() -> None:  # Or a signal that comes before `reclaim` is lost.
            forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, taken)

        def unblock() -> None:
            signal.pthread_sigmask(signal.SIG_SETMASK, forking.mask)

        def reclaim() -> None:
            for number in taken:
                usual = signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
                handler = signal.getsignal(number)
                signal.signal(number, usual if handler is None else handler)
            unblock()

        os.register_at_fork(before=block, after_in_parent=unblock, after_in_child=reclaim)
