"""Sharing the process's signals with a JVM."""

import ctypes
import faulthandler
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import IO

from ndbridge.system.installation import native_library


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


def dump_stacks_on_signal(file: IO[str]) -> None:
    """Writes Python's stacks to `file` on SIGUSR1 or an abort. Windows has no such signals."""
    if sys.platform != "win32":
        faulthandler.register(signal.SIGUSR1, file)
        ctypes.CDLL(native_library()).ndbridge_raise_usr1_on_abort()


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
