"""A model that is Python code in a folder: its `load` function, or a djl-serving handler."""

import sys
import weakref
from pathlib import Path
from types import ModuleType
from typing import Any

from ndbridge.errors import MalformedModelError, ModelError
from ndbridge.models.files import search_folders
from ndbridge.models.interface import Description, Predictor, Request
from ndbridge.models.python.callables import CallablePredictor, Parameters, is_generator, method
from ndbridge.models.python.folders import Folder
from ndbridge.models.python.gate import Gate
from ndbridge.models.python.handlers import HandlerPredictor

# Last on the path, so that the real `djl_python` is used where it is installed.
_FALLBACK = str(Path(__file__).with_name("fallback"))


def find_script(request: Request) -> tuple[Path, str]:
    """Returns the model's folder, and the name of its main file there."""
    path, script = request.path, request.options.get("entryPoint", "model.py").strip()
    if script.startswith("djl_python."):
        raise NotImplementedError(f"djl-serving's own handler {script} is not supported")
    script = script if script.endswith(".py") else f"{script}.py"
    folders = [path.parent] if path.is_file() else search_folders(path)
    found = [folder for folder in folders if (folder / script).is_file()]
    if not found or (path.is_file() and path.suffix == ".py" and path.name != script):
        raise FileNotFoundError(f"runtime=python needs a {script}, and {path} has none")
    return found[0].absolute(), script


class PythonModel:
    """Runs a folder's code in this process, on at most `threads` threads at once."""

    def __init__(self, request: Request, threads: int) -> None:
        path, script = find_script(request)
        if _FALLBACK not in sys.path:
            sys.path.append(_FALLBACK)
        folder = Folder(path)
        self._gate = Gate(path, threads)
        # Every predictor and stream holds the gate, and may yet import from the folder.
        weakref.finalize(self._gate, folder.unload).atexit = False
        self._open_session: Any = None
        settings = {**request.arguments, **request.options}
        try:
            with self._gate:
                module = self._gate.run(folder.load, ".".join(Path(script).with_suffix("").parts))
            if handle := _find_handler(module, settings.get("handler", "handle")):
                self._start_handler(handle, str(path), settings)
            else:
                self._load(module, str(path), settings)
        except ModelError as error:
            reason = str(error).removeprefix("the model failed:\n")
            raise MalformedModelError(f"{path / script} failed to load:\n{reason}") from None

    def new_predictor(self, gpu: int | None) -> Predictor:
        """Returns a new session if the model has sessions, and else the one predictor."""
        if self._open_session is None:
            return self._shared
        with self._gate:
            session = self._gate.run(self._open_session)
        if not _is_runnable(session):
            raise ModelError(f"session() must return a callable, not a {type(session).__name__}")
        is_its_own = session is not getattr(self._open_session, "__self__", None)
        return CallablePredictor(session, self._gate.single_file(), is_its_own)

    def _load(self, module: ModuleType, folder: str, settings: dict[str, str]) -> None:
        load = getattr(module, "load", None)
        with self._gate:
            target = self._gate.run(load, folder, settings) if load else None
        session = method(target, "session")
        if session is not None and not Parameters(session).required:
            self._open_session = session
        elif not _is_runnable(target):
            raise MalformedModelError(
                f"{module.__file__} must define load(model_dir, options), which returns a callable,"
                " or a djl-serving handle(inputs)"
            )
        self._shared: Predictor = CallablePredictor(target, self._gate)
        self.description = Description(
            folder,
            [(name, None, None) for name in Parameters(target).names],
            kind="callable",
            streams=is_generator(target),
            has_sessions=self._open_session is not None,
        )

    def _start_handler(self, handle: Any, folder: str, settings: dict[str, str]) -> None:
        if settings.get("rolling_batch", "disable").strip() != "disable":
            raise NotImplementedError("djl-serving's rolling batch is not supported")
        self._shared = handler = HandlerPredictor(handle, self._gate, folder)
        handler.warm_up(settings)
        self.description = Description(folder, [], kind="handler")


def _is_runnable(target: object) -> bool:
    return callable(target) or method(target, "batch") is not None


def _find_handler(module: ModuleType, name: str) -> Any:
    """Returns the module's handler. Beside a `load`, it is one only if it can make an `Output`."""
    uses_api = "djl_python" in vars(module) or getattr(
        getattr(module, "Output", None), "__module__", ""
    ).startswith("djl_python")
    return getattr(module, name, None) if uses_api or not hasattr(module, "load") else None
