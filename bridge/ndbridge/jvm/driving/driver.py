"""DJL models, on any engine, for a script that knows nothing of JPype."""

import contextlib
import os
import re
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ndbridge.errors import ClosedError
from ndbridge.jvm.driving import translation
from ndbridge.jvm.driving.interop import java, python_errors, to_java, values_of
from ndbridge.jvm.hosting.classpath import Entries
from ndbridge.jvm.hosting.startup import start_jvm
from ndbridge.memory.dtypes import Array
from ndbridge.ops import dispatch

if TYPE_CHECKING:
    from typing_extensions import Self

_ENGINES = {".pt": "PyTorch", ".onnx": "OnnxRuntime"}
_OWN_NAMES = ("NDBridge", "PaddlePaddle")
_URL = re.compile(r"[a-z][a-z0-9+]*:/|jar:")


class Model:
    """A loaded DJL model, which `load_model` returns. Threads may share it."""

    def __init__(self, model: Any, translator: Any, arguments: Mapping[str, Any]) -> None:
        self._model = model
        self._input_class = None
        self._lock: contextlib.AbstractContextManager[Any] = threading.RLock()
        if translator is None and model.getNDManager().getEngine().getEngineName() in _OWN_NAMES:
            self._lock = contextlib.nullcontext()  # This engine is safe without, and has workers.
        if translator is None:
            self._predictor = model.newPredictor()
        else:
            chosen, self._input_class = translation.choose(translator, model, arguments)
            self._predictor = model.newPredictor(chosen)

    def predict(self, *inputs: Any) -> Any:
        """Runs the model. Its results are the caller's, and outlive it.

        Without a translator it takes arrays, and returns a NumPy array or a tuple of several.
        With one it takes one value, such as an image or a text, and returns plain Python values.
        """
        if self._input_class is None:
            arrays = tuple(array for _, array in self._predict_arrays(inputs))
            return arrays[0] if len(arrays) == 1 else arrays
        with self._lock, python_errors():
            self._check_open()
            value = inputs[0] if len(inputs) == 1 else inputs
            result = self._predictor.predict(translation.to_input(value, self._input_class))
            return translation.from_output(result)

    def close(self) -> None:
        """Frees the model, which a call that is under way does not suffer from."""
        with self._lock, python_errors():
            model, self._model = self._model, None
            if model is not None:
                self._predictor.close()
                model.close()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _predict_arrays(self, inputs: tuple[Any, ...]) -> list[tuple[str | None, Array]]:
        if not inputs:
            raise ValueError("predict needs at least one array")
        with self._lock, python_errors(), self._new_manager() as manager:
            arrays = java("ai.djl.ndarray.NDList")()
            for array in inputs:
                arrays.add(to_java(array, manager))
            outputs = list(self._predictor.predict(arrays))
            names = [output.getName() for output in outputs]
            results = map(dispatch.expose, values_of(outputs))
            return [(str(n) if n else None, x) for n, x in zip(names, results, strict=True)]

    def _new_manager(self) -> Any:
        return self._check_open().getNDManager().newSubManager()

    def _input_names(self) -> list[str]:
        block = self._model.getBlock()
        described = block.describeInput() if block.isInitialized() else None
        return [] if described is None else [str(name) for name in described.keys()]  # noqa: SIM118

    def _check_open(self) -> Any:
        model = self._model
        if model is None:
            raise ClosedError("this model is closed")
        return model


def load_model(
    path: str | os.PathLike[str],
    engine: str | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    translator: Any = None,
    arguments: Mapping[str, Any] | None = None,
    classpath: Entries = (),
) -> Model:
    """Loads a model from a folder, file, archive or URL, and starts a JVM if none is running.

    `engine` is any DJL engine on the class path: by default NDBridge, or the one for a `.pt` or
    `.onnx` file. `options` go to the engine. `translator` is a Java translator or translator
    factory, or the name of its class, and `arguments` go to a factory. `classpath` is as for
    `start_jvm`.
    """
    start_jvm(classpath)
    location = os.fspath(path)
    engine = engine or _ENGINES.get(Path(location).suffix, "NDBridge")
    engines = sorted(map(str, java("ai.djl.engine.Engine").getAllEngines()))
    if engine not in engines:
        raise ValueError(f"the engine {engine} is not among {engines}: name its jars in classpath")
    translator = translator if translator is None else translation.instantiate(translator)
    arrays = java("ai.djl.ndarray.NDList")
    criteria = java("ai.djl.repository.zoo.Criteria").builder().setTypes(arrays, arrays)
    criteria.optEngine(engine).optTranslator(java("ai.djl.translate.NoopTranslator")())
    for key, value in (options or {}).items():
        criteria.optOption(key, translation.as_text(value))
    with python_errors():
        if _URL.match(location):
            criteria.optModelUrls(location)
        else:
            criteria.optModelPath(java("java.nio.file.Path").of(str(Path(path).resolve(True))))
        model = criteria.build().loadModel()
        try:
            return Model(model, translator, arguments or {})
        except BaseException:
            model.close()
            raise
