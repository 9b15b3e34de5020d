"""Tells a JVM how to start this Python. Java runs it as a script, so it imports no package."""

import os
import runpy
import sys
from collections.abc import Callable

_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_installation = runpy.run_path(os.path.join(_PACKAGE, "system", "installation.py"))

LIBRARY_FOLDER: str = _installation["LIBRARY_FOLDER"]
NATIVE_LIBRARY: str = os.path.join(
    _installation["NATIVE_FOLDER"], _installation["NATIVE_LIBRARY_NAME"]
)
find_libpython: Callable[[], str] = _installation["find_libpython"]


def _report() -> None:
    version = runpy.run_path(os.path.join(_PACKAGE, "_version.py"))["__version__"]
    try:
        library = _installation["native_library"]()
        print("", version, library, find_libpython(), sys.executable, "", sep="\0")
    except (FileNotFoundError, ImportError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _report()
