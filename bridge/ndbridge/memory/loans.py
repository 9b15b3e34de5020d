"""Java's direct buffers, which their owner may free at any time. `Loan.java` makes that wait."""

import functools
import os
import sys
import weakref
from typing import Any

from ndbridge.memory.dtypes import Array

_watched: dict[int, weakref.ref[Array]] = {}


def end_with(root: Array, buffer: Any) -> Array:
    """Returns `root`, which is over a borrowed buffer, and ends the loan as its last view goes."""
    key, process, watched, getpid = id(root), os.getpid(), _watched, os.getpid
    give_back, has_jvm = _java_class().end, sys.modules["jpype"].isJVMStarted

    def end(_: object) -> None:  # It uses no global, which an exiting interpreter may have cleared.
        del watched[key]
        if process == getpid() and has_jvm():  # In a forked child, Java would hang.
            give_back(buffer)

    watched[key] = weakref.ref(root, end)
    return root


def begin(source: object) -> bool:
    """Borrows `source` if it is a Java buffer that can be lent. The caller must then end that."""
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
