"""The crash-regression kit. Its pytest plugin adds the marker and the `ndbridge_*` fixtures."""

import contextlib
import gc
import sys
import time
from collections.abc import Iterator

__all__ = ["check_leaks", "collect"]

_SECONDS = 30


def collect() -> None:
    """Runs Python's collector and the JVM's, if there is one, until their cleaners have run."""
    from ndbridge import memory_stats, start_jvm
    from ndbridge.jvm.hosting.connection import collect_java

    jpype = sys.modules.get("jpype")
    gc.collect()
    if jpype is None or not jpype.isJVMStarted():
        return
    start_jvm()  # Joins a JVM that the caller has started with JPype.
    # What one collector frees may have held something of the other's.
    history: list[dict[str, int]] = []
    deadline = time.monotonic() + _SECONDS
    while len(history) < 3 or (history[-1] != history[-3] and time.monotonic() < deadline):
        collect_java()
        gc.collect()
        history.append(memory_stats())


@contextlib.contextmanager
def check_leaks() -> Iterator[None]:
    """Raises AssertionError, with a leak report, if memory made in the block outlives it.

    In guard mode it also reports a write to memory that was borrowed as immutable.
    """
    from ndbridge.array.report import Baseline

    baseline = Baseline.take()
    yield
    collect()
    if leaks := baseline.leaks():
        raise AssertionError(leaks)
