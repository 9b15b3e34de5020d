"""Builds the engine's own environment on the Python that runs this, and names its interpreter.

Java runs it from the copy of the package that it has unpacked, with the cache folder as the first
argument. `--paddle` and model folders may follow, whose packages are then installed too.
"""

import logging
import os
import sys
import sysconfig
from pathlib import Path

from ndbridge.environment import cache, requirements
from ndbridge.environment.installer import UnsuitablePythonError
from ndbridge.system import installation

# Java reads this status as a reason to try the next Python.
_UNSUITABLE = 3


def main(folder: str, *wanted: str) -> None:
    """Logs its progress a line at a time, and ends with its answer or its error after a NUL."""
    logging.basicConfig(level=logging.INFO, format="%(message)s", stream=sys.stdout)
    # In a virtual environment this is the Python behind it, which will outlast it.
    base_python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    own = cache.Cache(Path(folder).resolve(), base_python)
    try:
        _check_python()
        interpreter = own.interpreter()
        for item in wanted:
            if item == "--paddle":
                requirements.paddle_layer(own)
            else:
                requirements.model_layer(own, Path(item))
    except OSError as error:
        print(f"\0{error}")
        sys.exit(_UNSUITABLE if isinstance(error, UnsuitablePythonError) else 1)
    print(f"\0{interpreter}")


def _check_python() -> None:
    if sysconfig.get_config_var("Py_GIL_DISABLED") or sys.maxsize < 2**32:
        raise UnsuitablePythonError("it is a free-threaded or 32-bit build")
    try:
        installation.find_libpython()
    except FileNotFoundError as error:
        raise UnsuitablePythonError(error) from None
