"""Builds the engine's own environment on the Python that runs this, and names its interpreter.

Java runs it from the copy of the package that it has unpacked, with the cache folder as the first
argument. `--onnx`, `--paddle` and model folders may follow, whose packages are installed too.
"""

import logging
import os
import sys
from pathlib import Path

from ndbridge.environment import cache, requirements
from ndbridge.environment.installer import UnsuitablePythonError
from ndbridge.system import installation

# Java reads this status as a reason to try the next Python.
_UNSUITABLE = 3


def main(folder: str, *wanted: str) -> None:
    """Logs its progress. Then prints its error, or the interpreter and what that rests on.

    Each of those follows a NUL.
    """
    logging.basicConfig(level=logging.INFO, format="%(message)s", stream=sys.stdout)
    # In a virtual environment this is the Python behind it, which will outlast it.
    base_python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    own = cache.Cache(Path(folder).resolve(), base_python)
    try:
        _check_python()
        interpreter = own.interpreter()
        for item in wanted:
            if item in ("--onnx", "--paddle"):
                requirements.layers(own, item.removeprefix("--"))
            elif Path(item, requirements.FILE).is_file():
                requirements.model_layer(own, Path(item))
            else:
                print(
                    f"{item} has no {requirements.FILE}. For a Paddle or ONNX model, pass --onnx."
                )
    except OSError as error:
        print(f"\0{error}")
        sys.exit(_UNSUITABLE if isinstance(error, UnsuitablePythonError) else 1)
    print("", interpreter, own.pinned_layer("core"), base_python, sep="\0")


def _check_python() -> None:
    try:
        installation.native_library()
        installation.find_libpython()
    except (FileNotFoundError, ImportError) as error:
        raise UnsuitablePythonError(error) from None
