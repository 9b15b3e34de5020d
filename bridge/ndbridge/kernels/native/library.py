"""Loads the build of `bridge/native/kernels` that suits this processor."""

import importlib.machinery
import importlib.util
import os
from types import ModuleType, SimpleNamespace
from typing import Any

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

from ndbridge.system.installation import NATIVE_FOLDER, NATIVE_LIBRARY_NAME
from ndbridge.system.processes import usable_cores

_NEEDS = {"avx512": ["AVX512_SKX", "FMA3"], "avx2": ["AVX2", "FMA3"], "neon": ["ASIMD"]}
"""NumPy's names for what each instruction set needs, the fastest set first."""

compiled: Any = SimpleNamespace()
"""Has a function for each `KERNEL`, which borrows its arrays and returns None."""


def path_of(name: str) -> str:
    """Returns the library for an instruction set."""
    stem, suffix = os.path.splitext(NATIVE_LIBRARY_NAME)
    return os.path.join(NATIVE_FOLDER, f"{stem}-{name}{suffix}")


def instruction_sets() -> list[str]:
    """Returns those that can run here, the fastest first."""
    return [
        name
        for name, features in _NEEDS.items()
        if all(map(__cpu_features__.get, features)) and os.path.isfile(path_of(name))
    ]


def load(path: str) -> ModuleType:
    """Returns a library, which stays loaded."""
    loader = importlib.machinery.ExtensionFileLoader("ndbridge._kernels", path)
    spec = importlib.machinery.ModuleSpec(loader.name, loader, origin=path)
    return importlib.util.module_from_spec(spec)


def use(module: ModuleType, threads: int) -> None:
    """Has the kernels run in a library, each on at most `threads` threads."""
    module.set_threads(threads)
    vars(compiled).update(vars(module))


def thread_count() -> int:
    """Returns the number of threads that the environment asks for, or else that of the cores."""
    if text := os.environ.get("NDBRIDGE_THREADS"):
        if not text.strip().isdecimal() or not int(text):
            raise ValueError(f"NDBRIDGE_THREADS must be a number from 1 up, not {text!r}")
        return int(text)
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return (outermost.isdecimal() and int(outermost)) or usable_cores()


def _chosen() -> str | None:
    usable, wanted = [*instruction_sets(), "numpy"], os.environ.get("NDBRIDGE_KERNELS")
    if wanted and wanted not in usable:
        raise ValueError(f"NDBRIDGE_KERNELS must be one of {usable} here, not {wanted!r}")
    name = wanted or usable[0]
    return None if name == "numpy" else name


instruction_set = _chosen()
"""None where NumPy's kernels do all the work."""

if instruction_set is not None:
    use(load(path_of(instruction_set)), thread_count())
