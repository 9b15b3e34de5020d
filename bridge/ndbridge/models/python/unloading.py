"""Frees what a closed model's modules held, now, and loses nothing that its files buffer."""

import contextlib
import gc
import io
import itertools
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

from ndbridge.system.memory import trim_heap

_FILE_LAYERS = frozenset({io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom, io.FileIO})


class Globals:
    """Sits among a module's globals, and so lives as long as they do. The module may go sooner."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names
        names["__model_globals__"] = self


@contextlib.contextmanager
def freeing(modules: Iterable[weakref.ref[Globals]]) -> Iterator[None]:
    """Surrounds the dropping of modules. Collects them, and empties those that are still held.

    Libraries hold a model's classes and functions in their caches, and with them its globals.
    """
    # The collector closes a file's layers in any order, which loses the upper ones' data. Files
    # that are held meanwhile go afterwards, from the top down.
    files = _open_files()
    yield
    gc.collect()
    if survivors := [found for module in modules if (found := module()) is not None]:
        while survivors:
            survivors.pop().names.clear()
        gc.collect()
    files.clear()
    trim_heap()


def _open_files() -> list[Any]:
    """Runs no bytecode while it holds every object: another thread's half-made tuple would fail."""
    everything = itertools.chain.from_iterable(itertools.starmap(gc.get_objects, [()]))
    objects, twins = itertools.tee(everything)
    return list(itertools.compress(objects, map(_FILE_LAYERS.__contains__, map(type, twins))))
