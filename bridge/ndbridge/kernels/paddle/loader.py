"""Importing Paddle without letting it take the JVM's signal handlers.

Paddle's `init_glog` installs handlers for SIGSEGV, which HotSpot raises in normal operation, and
for SIGTERM. `disable_signal_handler` resets them to the default. Either kills a running JVM, and
restoring the handlers afterwards leaves a window that a busy Java thread hits. So both functions
are replaced as Paddle's native module loads.
"""

import functools
import importlib
import importlib.machinery
import importlib.util
import os
import re
import sys
import warnings
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from ndbridge.environment import requirements

_THREAD_LIMIT = "OMP_NUM_THREADS"


def _disarm(module: ModuleType) -> None:
    for name in ("init_glog", "disable_signal_handler"):
        setattr(module, name, lambda *_: None)


class _NativeLoader(importlib.machinery.ExtensionFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _disarm(module)


class _PackageLoader(importlib.machinery.SourceFileLoader):
    """Keeps Paddle in eager mode after the thread that imported it has ended.

    The mode is a context manager in that thread's locals. Collected, it switches every thread off.
    """

    eager_mode: object = None

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _PackageLoader.eager_mode = (
            module.base.framework.global_var._functional_dygraph_context_manager
        )


_LOADERS = {"paddle": _PackageLoader, "paddle.base.libpaddle": _NativeLoader}


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name in _LOADERS else None
        if spec is not None and spec.origin is not None:
            spec.loader = _LOADERS[name](name, spec.origin)
        return spec


@functools.cache
def protect_signals() -> None:
    """Makes any import of Paddle, the user's own too, leave signal handlers alone."""
    sys.meta_path.insert(0, _Finder)
    if "paddle.base.core" in sys.modules:
        _disarm(sys.modules["paddle.base.core"])


def is_installed() -> bool:
    """Tells whether Paddle can be imported, without the cost of importing it."""
    return importlib.util.find_spec("paddle") is not None


def import_paddle(what_needs: str) -> Any:
    """Returns the `paddle` module, or says what to install."""
    if sys.modules.get("paddle") is None:
        requirements.need_here("paddle", what_needs)
    return _import()


@functools.cache
def _import() -> ModuleType:
    protect_signals()
    warnings.filterwarnings("ignore", "No ccache found")
    had_limit = _THREAD_LIMIT in os.environ
    paddle = importlib.import_module("paddle")
    if not had_limit:  # Paddle sets it to 1, for every library that starts later.
        os.environ.pop(_THREAD_LIMIT, None)
    _check_version(paddle.__version__)
    return paddle


def _check_version(version: str) -> None:
    release = tuple(map(int, re.findall(r"\d+", version)[:2]))
    if (0, 0) < release < (3, 3):  # A build from source calls itself 0.0.0.
        raise NotImplementedError(
            f"ndbridge needs PaddlePaddle 3.3 or later, and {sys.executable} has {version}: run "
            "'pip install --upgrade paddlepaddle'. Models that older releases saved still load."
        )


def check_gpu(number: int) -> None:
    """Raises unless Paddle can use the GPU `number`."""
    paddle = import_paddle("A GPU needs")
    if not paddle.is_compiled_with_cuda():
        raise ValueError(
            f"gpu({number}) was asked for, but this PaddlePaddle is a CPU build: use the CPU, or "
            "install paddlepaddle-gpu"
        )
    if not 0 <= number < paddle.device.cuda.device_count():
        raise ValueError(f"there is no gpu({number}) among {paddle.device.cuda.device_count()}")
