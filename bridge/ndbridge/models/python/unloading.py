"""Frees what a closed model's modules held, now, and loses nothing that its files buffer."""

import gc
import io
import weakref
from collections.abc import Iterable
from typing import Any

from ndbridge.system.memory import trim_heap

_FILE_LAYERS = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom, io.FileIO)


class Globals:
    """Sits among a module's globals, and so lives as long as they do. The module may go sooner."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names
        names["__model_globals__"] = self


def free(modules: Iterable[weakref.ref[Globals]]) -> None:
    """Collects modules that `sys.modules` has forgotten, and empties those that are still held.

    Libraries hold a model's classes and functions in their caches, and with them its globals.
    """
    _collect()
    if survivors := [found for module in modules if (found := module()) is not None]:
        while survivors:
            survivors.pop().names.clear()
        _collect()
    trim_heap()


def _collect() -> None:
    # The collector closes a file's layers in any order, which loses the upper ones' data. Files
    # that are held meanwhile go afterwards, from the top down.
    files = [each for each in gc.get_objects() if issubclass(type(each), _FILE_LAYERS)]
    gc.collect()
    files.clear()
