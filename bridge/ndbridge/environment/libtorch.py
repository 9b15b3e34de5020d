"""Keeps Python's torch out of a JVM that has DJL's PyTorch engine.

Each brings its own libtorch under the same file names, and whichever loads second fails. The
engine cannot move, and may load at any time. So it is enough that it is on a class path.
"""

import contextlib
import importlib.util
import re
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

_ENGINE = "ai/djl/pytorch/engine/PtEngineProvider.class"
_SEEN_BY_JAVA = "org.ndbridge.internal.hasPyTorchEngine"
"""Interpreter.java sets this property, for the class loaders that only it can see."""
_IMPORT = re.compile(rb"(?m)^\s*(import|from) +(torch\w*|\w*transformers)\b")


class RefusedImport(BaseException):
    """Libraries do not take this for a sign that torch is not installed."""


class Guard:
    """A finder of modules that refuses torch, on the thread that made it."""

    def __init__(self) -> None:
        self.thread, self.has_refused = threading.get_ident(), False

    def find_spec(self, name: str, *_: object) -> None:
        if name == "torch" and threading.get_ident() == self.thread:
            self.has_refused = True
            raise RefusedImport("torch cannot share a process with DJL's PyTorch engine")


def is_barred() -> bool:
    """Tells whether this process must not be the one to import torch."""
    jpype = sys.modules.get("jpype")
    if "torch" in sys.modules or jpype is None or not jpype.isJVMStarted():
        return False
    return (
        jpype.JClass("java.lang.System").getProperty(_SEEN_BY_JAVA) is not None
        or jpype.JClass("java.lang.ClassLoader").getSystemResource(_ENGINE) is not None
    )


def is_named_in(model_folder: Path) -> bool:
    """Tells whether a model's code imports torch, perhaps only once it is called."""
    sources = (file for pattern in ("*.py", "*/*.py") for file in model_folder.glob(pattern))
    return importlib.util.find_spec("torch") is not None and any(
        _IMPORT.search(file.read_bytes()) for file in sources if file.is_file()
    )


@contextlib.contextmanager
def kept_out() -> Iterator[Guard]:
    """Ends the block if it imports torch where it must not, and drops the error of that."""
    guard = Guard()
    if is_barred() and importlib.util.find_spec("torch"):
        sys.meta_path.insert(0, guard)
    try:
        yield guard
    except BaseException:
        if not guard.has_refused:
            raise
    finally:
        with contextlib.suppress(ValueError):
            sys.meta_path.remove(guard)
