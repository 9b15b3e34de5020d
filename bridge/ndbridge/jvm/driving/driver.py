"""DJL models, on any engine, for a script that knows nothing of JPype."""

import contextlib
import os
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ndbridge.array import frames
from ndbridge.errors import ClosedError
from ndbridge.jvm.driving import codecs, signature, translation
from ndbridge.jvm.driving.documents import DocumentCodec
from ndbridge.jvm.driving.exceptions import python_errors
from ndbridge.jvm.driving.hub import HubCodec
from ndbridge.jvm.driving.interop import java
from ndbridge.jvm.driving.signature import TensorSpec
from ndbridge.jvm.driving.streams import Stream, is_stream
from ndbridge.jvm.hosting.classpath import Entries
from ndbridge.jvm.hosting.startup import start_jvm

if TYPE_CHECKING:
    from typing_extensions import Self

_OWN_NAMES = ("NDBridge", "PaddlePaddle")
_URL = re.compile(r"[a-z][a-z0-9+]*:/|jar:")


class Model:
    """A loaded DJL model, which `load_model` returns. Threads may share it."""

    inputs: list[TensorSpec]
    """The name, shape and dtype of each input. It is empty if the model declares none."""
    outputs: list[TensorSpec]
    """The same of each output."""

    def __init__(self, model: Any, translator: codecs.TranslatorCodec | None) -> None:
        self._model = model
        block = model.getBlock()
        self.inputs, self.outputs = signature.describe(block)
        self._lock: contextlib.AbstractContextManager[Any] = threading.RLock()
        if translator is None and model.getNDManager().getEngine().getEngineName() in _OWN_NAMES:
            self._lock = contextlib.nullcontext()  # This engine is safe without, and has workers.
        self._codec: codecs.Codec
        if translator is not None:
            self._codec = translator
        elif hasattr(block, "takesValues") and block.readsPages():
            self._codec = DocumentCodec(model)
        elif hasattr(block, "takesValues") and len(block.task()):
            self._codec = HubCodec(model)
        elif hasattr(block, "takesValues") and block.takesValues():
            self._codec = codecs.ValueCodec(model, self.inputs)
        else:
            self._codec = codecs.ArrayCodec(self.inputs)
        self._predictor = model.newPredictor(self._codec.translator)

    def predict(self, /, *inputs: Any, **named: Any) -> Any:
        """Runs the model. Its results are the caller's, and outlive it.

        Without a translator it takes arrays by position or by keyword, or a dict or a DataFrame of
        them, and returns a NumPy array or a tuple of several. A Python model also takes and
        returns plain values, and one that is a generator gives a `Stream`.
        With a translator it takes one value, such as an image or a text, and returns plain values.
        OCR takes a file or a picture, and returns a `Document`.
        """
        return _by_position(self._run(inputs, named))

    def predict_named(self, /, *inputs: Any, **named: Any) -> dict[str, Any]:
        """Like `predict`, but returns a dict. Outputs without a name are `output0` and so on."""
        result = self._run(inputs, named)
        if isinstance(result, codecs.Arrays):
            return result.by_name
        return result if isinstance(result, dict) else {"output0": result}

    def batch_predict(self, items: Iterable[Any]) -> list[Any]:
        """Returns what `predict` would for each item, where a tuple is several inputs.

        The items run together if the translator batches, or a Python model has a `batch` method.
        """
        if isinstance(items, str | bytes | Mapping) or frames.is_frame(items):
            raise TypeError(f"batch_predict takes a list of inputs, not a {type(items).__name__}")
        with self._lock, python_errors(), contextlib.ExitStack() as resources:
            manager, requests = self._new_manager(resources), java("java.util.ArrayList")()
            for item in items:
                inputs = item if isinstance(item, tuple) else (item,)
                requests.add(self._codec.encode(inputs, {}, manager))
            outputs = [] if requests.isEmpty() else self._predictor.batchPredict(requests)
            return [self._whole(output) for output in outputs]

    def stream(self, /, *inputs: Any, **named: Any) -> Stream:
        """Like `predict`, but gives each result as it is made. Most models make only one."""
        if isinstance(self._codec, HubCodec):
            named = dict(self._codec.streaming(named))
        with self._lock, python_errors(), contextlib.ExitStack() as resources:
            request = self._codec.encode(inputs, named, self._new_manager(resources))
            if isinstance(self._codec, DocumentCodec):
                output = self._codec.pages(request)
            elif (
                isinstance(self._codec, codecs.TranslatorCodec)
                and self._predictor.supportsStreaming()
            ):
                output = self._predictor.streamingPredict(request).getIterativeOutput()
                output = (
                    output.iterator() if isinstance(output, java("java.lang.Iterable")) else output
                )
            else:
                output = self._predictor.predict(request)
            if not is_stream(output):
                output = java("java.util.Collections").singleton(output).iterator()
            return self._stream_of(output, resources)

    def counts(self) -> dict[str, Any]:
        """Returns what a model of this engine is doing and has done, and whether it is healthy."""
        if self._model is None:
            raise ClosedError("this model is closed")
        with python_errors():
            counts = java("org.ndbridge.NDBridgeModels").countsOf(self._model)
            sizes = counts.getBatchSizes()
            return {
                "waiting": int(counts.getWaiting()),
                "running": int(counts.getRunning()),
                "done": int(counts.getDone()),
                "failed": int(counts.getFailed()),
                "timed_out": int(counts.getTimedOut()),
                "cancelled": int(counts.getCancelled()),
                "rejected": int(counts.getRejected()),
                "batch_sizes": {int(size): int(sizes[size]) for size in sizes},
                "worker_restarts": int(counts.getWorkerRestarts()),
                "worker_memory_bytes": int(counts.getWorkerMemoryBytes()),
                "healthy": bool(counts.isHealthy()),
            }

    def close(self) -> None:
        """Frees the model. A call that is running still gets its answer, and waiting ones fail."""
        with self._lock, python_errors():
            model, self._model = self._model, None
            if model is not None:
                self._predictor.close()
                model.close()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run(self, inputs: Sequence[Any], named: Mapping[str, Any]) -> Any:
        with self._lock, python_errors(), contextlib.ExitStack() as resources:
            request = self._codec.encode(inputs, named, self._new_manager(resources))
            output = self._predictor.predict(request)
            if is_stream(output):
                return self._stream_of(output, resources)
            return self._codec.decode(output)

    def _whole(self, output: Any) -> Any:
        """Returns one result of a batch, in which a stream is read to its end."""
        if is_stream(output):
            return list(self._stream_of(output, contextlib.ExitStack()))
        return _by_position(self._codec.decode(output))

    def _stream_of(self, output: Any, resources: contextlib.ExitStack) -> Stream:
        def convert(item: Any) -> Any:
            return _by_position(self._codec.decode(item))

        return Stream(output, convert, self._lock, resources.pop_all())

    def _new_manager(self, resources: contextlib.ExitStack) -> Any:
        model = self._model
        if model is None:
            raise ClosedError("this model is closed")
        return resources.enter_context(model.getNDManager().newSubManager())


def _by_position(result: Any) -> Any:
    if not isinstance(result, codecs.Arrays):
        return result
    arrays = tuple(result.by_name.values())
    return arrays[0] if len(arrays) == 1 else arrays


def _default_engine(suffix: str, engines: Sequence[str]) -> str:
    if suffix == ".onnx" and "OnnxRuntime" in engines:
        return "OnnxRuntime"
    return "PyTorch" if suffix == ".pt" else "NDBridge"


def _device(name: str) -> Any:
    if not (parts := re.fullmatch(r"cpu|(?:gpu|cuda):?(\d*)", name)):
        raise ValueError(f"a device is cpu, gpu, or one such as gpu1, not {name!r}")
    devices = java("ai.djl.Device")
    return devices.cpu() if name == "cpu" else devices.gpu(int(parts[1] or 0))


def load_model(
    path: str | os.PathLike[str],
    engine: str | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    translator: Any = None,
    arguments: Mapping[str, Any] | None = None,
    types: Sequence[Any] | None = None,
    device: str | None = None,
    classpath: Entries = (),
) -> Model:
    """Loads a model from a folder, file, archive or URL, such as hf://owner/name.

    It starts a JVM if none is running.

    `engine` is any DJL engine on the class path: by default NDBridge, PyTorch for a `.pt` file, and
    for an `.onnx` file DJL's own ONNX engine if it is there. `options` go to the engine.
    `translator` is a Java translator or translator factory, or the name of its class. A factory
    gets the `arguments`, and `types` picks among its own, as ("StringPair", "float[]") does.
    `device` is "cpu", "gpu", or one such as "gpu1". `classpath` is as for `start_jvm`.
    """
    start_jvm(classpath)
    location = os.fspath(path)
    engines = sorted(map(str, java("ai.djl.engine.Engine").getAllEngines()))
    suffix = "" if location.startswith("hf:") else Path(location).suffix
    engine = engine or _default_engine(suffix, engines)
    if engine not in engines:
        raise ValueError(f"the engine {engine} is not among {engines}: name its jars in classpath")
    if translator is None and types is not None:
        raise TypeError("types are for a translator factory, and none was given")
    translator = translator if translator is None else translation.instantiate(translator)
    arrays = java("ai.djl.ndarray.NDList")
    criteria = java("ai.djl.repository.zoo.Criteria").builder().setTypes(arrays, arrays)
    criteria.optEngine(engine).optTranslator(java("ai.djl.translate.NoopTranslator")())
    for key, value in (options or {}).items():
        criteria.optOption(key, translation.as_text(value))
    for key, value in (arguments or {}).items() if engine in _OWN_NAMES else ():
        criteria.optArgument(key, translation.as_text(value))
    with python_errors():
        if device is not None:
            criteria.optDevice(_device(device))
        if _URL.match(location):
            criteria.optModelUrls(location)
        else:
            criteria.optModelPath(java("java.nio.file.Path").of(str(Path(path).resolve(True))))
        model = criteria.build().loadModel()
        try:
            if translator is None:
                return Model(model, None)
            chosen = translation.choose(translator, model, arguments or {}, types)
            return Model(model, codecs.TranslatorCodec(*chosen))
        except BaseException:
            model.close()
            raise
