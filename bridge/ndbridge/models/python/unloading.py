"""Frees what a closed model's modules held, now, and loses nothing that its files buffer."""

import contextlib
import gc
import io
import sys
import weakref
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

from ndbridge.system.memory import trim_heap

_FILE_LAYERS = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom, io.FileIO)


class Globals:
    """Sits among a module's globals, and so lives as long as they do. The module may go sooner."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names
        names["__model_globals__"] = self


@contextlib.contextmanager
def freeing(model: object, modules: Sequence[weakref.ref[Globals]]) -> Iterator[None]:
    """Surrounds the dropping of modules. Collects them, and empties those that are still held.

    Libraries hold a model's classes and functions in their caches, and with them its globals.
    """
    # The collector closes a file's layers in any order, which loses the upper ones' data. Files
    # that are held meanwhile go afterwards, from the top down.
    files = _files_of([model, *(found.names for each in modules if (found := each()))])
    yield
    gc.collect()
    if survivors := [found for module in modules if (found := module()) is not None]:
        while survivors:
            survivors.pop().names.clear()
        gc.collect()
    files.clear()
    trim_heap()


def _files_of(roots: list[Any]) -> list[Any]:
    """Returns the files that `roots` lead to, without going through any other module.

    `gc.get_objects` would also hold the tuple that another thread is filling, which then fails.
    """
    seen = set(map(id, gc.get_referents(*sys.modules.copy().values())))
    files: list[Any] = []
    while roots:
        files += (each for each in roots if issubclass(type(each), _FILE_LAYERS))
        found = {id(each): each for each in filter(gc.is_tracked, gc.get_referents(*roots))}
        roots = [
            each
            for key, each in found.items()
            if key not in seen and not issubclass(type(each), ModuleType)
        ]
        seen.update(found)
    return files
