"""What Java asks of the copy of the package that it has unpacked, on any Python that will do."""

import contextlib
import logging
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from ndbridge.environment import cache, cleaning, offline, usage
from ndbridge.environment.installer import UnsuitablePythonError
from ndbridge.system import installation

# Java reads these statuses: as a reason to try the next Python, and as no fault of the set-up.
_UNSUITABLE, _BAD_REQUEST = 3, 4


def main(folder: str, task: str, *arguments: str) -> None:
    """Prints its progress. Then it prints its error or its answers, each after a NUL.

    The task `prepare` builds the environment, and adds what models/preparing.py makes of the
    arguments. Its answers are the interpreter and what that rests on. The task `cache` lists the
    cache, and cleans it if `--clean` follows, perhaps with a number of days.
    """
    logging.basicConfig(level=logging.INFO, format="%(message)s", stream=sys.stdout)
    # In a virtual environment this is the Python behind it, which will outlast it.
    base_python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    own = cache.Cache(Path(folder).resolve(), base_python)
    usage.hold_this_python(Path(folder))
    if task == "cache":
        with _failing_with(_BAD_REQUEST):
            days = [*map(float, arguments[1:]), cleaning.USUAL_DAYS][0] if arguments else None
            cleaning.report(own.folder, days)
        print("\0done")
        return
    with _failing_with(1):
        _check_python()
        interpreter = own.interpreter()
    if arguments:
        with _failing_with(_BAD_REQUEST):
            _add(interpreter, own.folder / offline.WEIGHTS, arguments)
    print("", interpreter, own.pinned_layer("core"), base_python, sep="\0")


@contextlib.contextmanager
def _failing_with(status: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        print(f"\0{error}")
        sys.exit(_UNSUITABLE if isinstance(error, UnsuitablePythonError) else status)


def _check_python() -> None:
    try:
        installation.native_library()
        installation.find_libpython()
    except (FileNotFoundError, ImportError) as error:
        raise UnsuitablePythonError(error) from None


def _add(interpreter: str, weights: Path, wanted: Sequence[str]) -> None:
    """The weights go into the engine's cache whatever the client is set to, so that it is whole."""
    usage.hold(weights)
    command = [interpreter, "-I", "-u", "-X", "utf8", "-m", "ndbridge.models.preparing", *wanted]
    variables = {**os.environ, "HF_HUB_CACHE": str(weights)}
    done = subprocess.run(command, env=variables, stderr=subprocess.PIPE, encoding="utf-8")
    with contextlib.suppress(OSError):
        weights.rmdir()  # If it is empty, so that it does not hide the client's usual cache.
    if done.returncode:
        raise OSError(done.stderr.strip())
