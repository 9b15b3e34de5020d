"""Adds what a model needs to the engine's own environment. A user's is never changed.

A process holds one version of a package. Where a model's would clash with what is loaded, these
functions return another Python, in which the model must run as a worker.
"""

import functools
import importlib
import importlib.util
import logging
import pickle
import site
import sys
import tempfile
import threading
from collections.abc import Callable
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, TypeVar

from ndbridge.environment import cache, commands, extras, installer, layers, libtorch
from ndbridge.environment import requirements_file as listed
from ndbridge.system import shell

_T = TypeVar("_T")
_ERRAND = "from ndbridge.environment import requirements; requirements._run_errand()"
_KNOWN_TO_BOTH = ("builtins", "ndbridge.errors")

_log = logging.getLogger("ndbridge.environment")
_path_lock = threading.Lock()


def need(extra: str, what_needs: str, gpu: bool = False) -> str | None:
    """Makes the packages of an extra of ndbridge importable, or says what to install."""
    return _provide(extras.EXTRAS[extra], extra, what_needs, gpu)


def need_here(extra: str, what_needs: str) -> None:
    """Like `need`, for work that cannot move to a worker."""
    if need(extra, what_needs) is not None:
        raise OSError(
            f"{what_needs} {extras.EXTRAS[extra].title} in this process, where an earlier model "
            "has loaded other versions of its packages: give that model a JVM of its own"
        )


def fetch(what_needs: str, function: Callable[..., _T], *args: Any) -> _T:
    """Calls a function of a module that uses the hub's client, in a process that can import it."""
    python = _provide(extras.CLIENT, "hub", what_needs, False)
    if python is None:
        return function(*args)
    with tempfile.TemporaryDirectory(prefix="ndbridge-") as scratch:
        (errand := Path(scratch, "errand")).write_bytes(pickle.dumps((function, args)))
        commands.run([python, "-I", "-X", "utf8", "-c", _ERRAND, str(errand)], "downloading")
        result: _T
        result, error = pickle.loads(errand.read_bytes())
    if error is not None:
        raise error
    return result


def satisfy(model_folder: Path, gpu: bool = False) -> str | None:
    """Makes what the folder's requirements.txt lists importable, in the engine's own environment.

    In a user's, it warns of what is amiss.
    """
    own, file = cache.current(), model_folder.absolute() / listed.FILE
    if own is None:
        if file.is_file():
            _check(file)
        return _without_libtorch(libtorch.is_barred() and libtorch.is_named_in(model_folder))
    layer = listed.layer_for(own, model_folder, gpu) if file.is_file() else None
    return None if layer is None else _enter(own, [layer], extras.reserved_by(layer))


def advice(model_folder: Path) -> str:
    """Returns what to tell a user whose model lacks a module, to follow the error's own text."""
    file = model_folder / listed.FILE
    if cache.current() is not None:
        return f"\nList the package that has this module in {file}."
    if not file.is_file():
        return ""
    return f"\nThe model lists what it needs in {file}. To install that, run: {_command(file)}"


def _provide(extra: extras.Extra, name: str, what_needs: str, gpu: bool) -> str | None:
    if (own := cache.current()) is not None:
        return _enter(own, extras.stack(own, extra, gpu))
    if not all(map(importlib.util.find_spec, extra.modules)):
        raise NotImplementedError(
            f"{what_needs} {extra.title}, which is not installed in {sys.executable}: install "
            f"ndbridge with its extra '{name}'"
        )
    return _without_libtorch("torch" in extra.modules and libtorch.is_barred())


def _enter(own: cache.Cache, stack: list[Path], clash: str | None = None) -> str | None:
    """Puts the layers last on the path, so that no module that may be loaded changes."""
    if all(layer in layers.active() for layer in stack):
        return None
    names = {package.name for layer in stack for package in layers.packages_of(layer)}
    if "torch" in names and libtorch.is_barred():
        clash = "torch"
    with _path_lock:
        present = layers.active()
        added = [layer for layer in stack if layer not in present]
        if (clash := clash or layers.clash(added, present)) is None:
            for layer in added:
                site.addsitedir(str(layer / layers.SITE))
            importlib.invalidate_caches()
            return None
    _log.info("A model gets a worker process, as this one cannot have its version of %s", clash)
    return own.interpreter(*stack)


def _without_libtorch(must_move: bool) -> str | None:
    if not must_move:
        return None
    _log.info("A model gets a worker process, as its torch would clash with DJL's PyTorch engine")
    return sys.executable


def _check(file: Path) -> None:
    try:
        for pip in installer.pips()[:1]:
            if unmet := listed.read(file, sys.executable, pip, is_isolated=False).unmet:
                _warn(f"{file} asks {sys.executable} for {'; '.join(unmet)}. Run: {_command(file)}")
    except OSError as error:
        _warn(str(error))


@functools.cache
def _warn(message: str) -> None:
    _log.warning("%s", message)


def _command(file: Path) -> str:
    install = [sys.executable, "-m", "pip", "install"]
    # Asking every finder for pip makes setuptools drop its distutils, without which Paddle fails.
    if PathFinder.find_spec("pip") is None:  # As in the environments that uv makes.
        install = ["uv", "pip", "install", "--python", sys.executable]
    return shell.quote([*install, *listed.sources(file.parent), "-r", str(file)])


def _run_errand() -> None:
    """The other side of `fetch`. An error goes back as the nearest class that both know."""
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    errand = Path(sys.argv[1])
    function, args = pickle.loads(errand.read_bytes())
    try:
        errand.write_bytes(pickle.dumps((function(*args), None)))
    except Exception as error:
        kind = next(kind for kind in type(error).__mro__ if kind.__module__ in _KNOWN_TO_BOTH)
        errand.write_bytes(pickle.dumps((None, kind(str(error)))))
