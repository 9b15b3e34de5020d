"""Java's direct buffers, which their owner may free at any time. `Loan.java` makes that wait."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np


class Loan:
    """The base of an array over a Java buffer. It takes over one borrower's part in the loan."""

    def __init__(self, buffer: Any) -> None:
        self._buffer, self._process = buffer, os.getpid()
        self._end, self._has_jvm = _java_class().end, sys.modules["jpype"].isJVMStarted
        self.__array_interface__ = np.asarray(memoryview(buffer)).__array_interface__

    # The default binds a global that an exiting interpreter may have cleared.
    def __del__(self, getpid: Callable[[], int] = os.getpid) -> None:
        if self._process == getpid() and self._has_jvm():  # In a forked child, Java would hang.
            self._end(self._buffer)


def begin(source: object) -> bool:
    """Borrows `source` if it is a Java buffer that can be lent. The caller then makes a `Loan`."""
    jpype = sys.modules.get("jpype")
    if jpype is None or not isinstance(source, jpype.JObject):
        return False
    try:
        loans = _java_class()
    except TypeError:  # This JVM does not have the engine.
        return False
    try:
        return isinstance(source, jpype.JClass("java.nio.Buffer")) and bool(loans.begin(source))
    except jpype.JClass("java.lang.IllegalArgumentException") as error:
        raise ValueError(str(error.getMessage())) from None


@functools.cache
def _java_class() -> Any:
    return sys.modules["jpype"].JClass("org.ndbridge.host.Loan")
