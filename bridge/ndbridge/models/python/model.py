"""A model that is Python code in a folder: its `load` function, or a djl-serving handler."""

import logging
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from ndbridge.errors import MalformedModelError, ModelError
from ndbridge.models.interface import Description, Model, Predictor, Request
from ndbridge.models.python import serving_settings, unloading
from ndbridge.models.python.callables import CallablePredictor, Parameters, is_generator, method
from ndbridge.models.python.folders import Folder
from ndbridge.models.python.gate import Gate
from ndbridge.models.python.handlers import HandlerPredictor
from ndbridge.models.python.scripts import find_script

_log = logging.getLogger("ndbridge")

# Last on the path, so that the real `djl_python` is used where it is installed.
_FALLBACK = str(Path(__file__).with_name("fallback"))


class PythonModel(Model):
    """Runs a folder's code in this process."""

    def __init__(self, request: Request) -> None:
        path, script = find_script(request)
        if _FALLBACK not in sys.path:
            sys.path.append(_FALLBACK)
        self._threads = request.threads
        self._folder, self._gate = Folder(path), Gate(path, self._threads)
        self._shared: Any = None
        self._open_session: Any = None
        self._close: Callable[[], object] | None = None
        try:
            self._start(script, {**request.arguments, **request.options}, request.gpu)
        except Exception as error:
            failure = error.with_traceback(None)  # Its frames hold the modules.
        else:
            self._folder.freeze()
            self._gate.note_loaded()
            return
        self.close()
        if isinstance(failure, ModelError):
            reason = str(failure).removeprefix("the model failed: ")
            raise MalformedModelError(f"{path / script} failed to load: {reason}")
        raise failure

    def new_predictor(self, gpu: int | None) -> Predictor:
        if self._open_session is None:
            shared: Predictor = self._shared
            return shared
        with self._gate:
            session = self._gate.run(self._open_session)
        if not _is_runnable(session):
            raise ModelError(f"session() must return a callable, not a {type(session).__name__}")
        is_its_own = session is not getattr(self._open_session, "__self__", None)
        return CallablePredictor(session, self._gate, is_its_own)

    @property
    def needs_idling(self) -> bool:
        return self._gate.events.needs_idling

    def idle(self) -> None:
        self._gate.events.idle()

    @property
    def may_end_threads(self) -> bool:
        """A thread that has run Paddle's predictor empties a cache of the process as it ends."""
        return not any("paddle" in name for name in self._folder.libraries)

    def close(self) -> None:
        """Ends the model as a script ends: its `close`, its exit hooks, its tasks, its modules."""
        self._run_closers()
        with unloading.freeing(self, self._folder.modules):
            self._gate.close()
            self._shared = self._open_session = None
            self._folder.unload()

    def _run_closers(self) -> None:
        closers, self._close = [self._close] if self._close else [], None
        while closers or self._folder.exit_hooks:
            try:
                with self._gate:
                    self._gate.run((closers or self._folder.exit_hooks).pop())
            except ModelError as error:
                _log.warning("%s failed as it closed: %s", self._folder.path, str(error))

    def _start(self, script: str, settings: dict[str, str], gpu: int | None) -> None:
        folder = self._folder
        folder.script = serving_settings.module_of(script)
        with self._gate:
            module = self._gate.run(folder.load, folder.script)
        if _find_handler(module, settings.get("handler", "handle")):
            self._shared = HandlerPredictor(module, self._gate, str(folder.path), gpu)
            self._shared.warm_up(settings)
            self.description = Description(str(folder.path), [], kind="handler")
        else:
            self._load(module, str(folder.path), settings)
        self.description = self.description._replace(calls_at_once=self._threads)

    def _load(self, module: ModuleType, folder: str, settings: dict[str, str]) -> None:
        load = getattr(module, "load", None)
        with self._gate:
            target = self._gate.run(load, folder, settings) if load else None
        session, close = method(target, "session"), method(target, "close")
        if close is not None and not Parameters(close).required:
            self._close = close
        if session is not None and not Parameters(session).required:
            self._open_session = session
        elif not _is_runnable(target):
            raise MalformedModelError(
                f"{module.__file__} must define load(model_dir, options), which returns a callable,"
                " or a djl-serving handle(inputs)"
            )
        self._shared = CallablePredictor(target, self._gate)
        self.description = Description(
            folder,
            [(name, None, None) for name in Parameters(target).names],
            kind="callable",
            streams=is_generator(target),
            has_sessions=self._open_session is not None,
            merges=method(target, "batch") is not None
            and self._open_session is None
            and not is_generator(target),
        )


def _is_runnable(target: object) -> bool:
    return callable(target) or method(target, "batch") is not None


def _find_handler(module: ModuleType, name: str) -> Any:
    """Returns the module's handler. Beside a `load`, it is one only if it can make an `Output`."""
    uses_api = "djl_python" in vars(module) or getattr(
        getattr(module, "Output", None), "__module__", ""
    ).startswith("djl_python")
    return getattr(module, name, None) if uses_api or not hasattr(module, "load") else None
