"""A model that is a folder's `model.py`."""

import itertools
import threading
import traceback
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ndbridge.errors import MalformedModelError, ModelError
from ndbridge.memory import borrow
from ndbridge.memory.dtypes import Array
from ndbridge.models.interface import Lod, Output, Request, Session, Spec, search_folders
from ndbridge.models.python.isolation import FolderPackage
from ndbridge.ops import dispatch


class PythonModel:
    """The callable that `load(model_dir, options)` returned. It gets one call at a time."""

    inputs: Sequence[Spec] = ()
    outputs: Sequence[Spec] = ()

    def __init__(self, request: Request) -> None:
        path = request.path
        folders = [path.parent] if path.is_file() else search_folders(path)
        found = [folder for folder in folders if (folder / "model.py").is_file()]
        if not found or (path.is_file() and path.suffix == ".py" and path.name != "model.py"):
            raise FileNotFoundError(f"runtime=python needs a model.py, and {path} has none")
        self.folder = found[0]
        self._lock = threading.RLock()
        package = FolderPackage(self.folder)
        weakref.finalize(self, package.unload)
        script = self.folder / "model.py"
        try:
            load = getattr(package.load("model"), "load", None)
            self._predict: Any = load(str(self.folder), dict(request.options)) if load else None
        except (Exception, SystemExit) as error:
            raise MalformedModelError(f"{script} failed to load:\n{_trace(error)}") from None
        if not callable(self._predict):
            raise MalformedModelError(
                f"{script} must define load(model_dir, options), which returns a callable"
            )

    def open_session(self, gpu: int | None) -> Session:
        """Returns a session. All share the one callable."""
        return self._run

    def _run(self, arrays: Sequence[Array], lods: Sequence[Lod]) -> list[Output]:
        with self._lock:
            try:
                results = [self._predict(*map(dispatch.expose, arrays))]
            except (Exception, SystemExit) as error:
                raise ModelError(f"the model failed:\n{_trace(error)}") from None
            names: Iterable[str | None] = itertools.repeat(None)
            if isinstance(results[0], Mapping):
                names = [str(name) for name in results[0]]
                results = list(results.pop().values())
            elif isinstance(results[0], (tuple, list)):
                results = list(results.pop())
            try:
                taken = borrow.take_results(results)
            except (TypeError, BufferError) as error:
                raise ModelError(
                    f"the model must return an array, or a tuple or dict of arrays: {error}"
                ) from None
            return list(map(Output, names, taken))


def _trace(error: BaseException) -> str:
    return "".join(traceback.format_exception(error))
