"""Paddle Inference, and the defences that it needs."""

import logging
import re
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ndbridge.errors import MalformedModelError, ModelError
from ndbridge.kernels.paddle.loader import check_gpu, import_paddle
from ndbridge.memory import context
from ndbridge.memory.dtypes import Array, canonical
from ndbridge.models.interface import Lod, Output, Request, Session, Spec
from ndbridge.models.paddle import program as paddle_program
from ndbridge.models.paddle import thread as paddle_thread
from ndbridge.models.paddle.files import ModelFiles
from ndbridge.models.paddle.inputs import check_inputs

_log = logging.getLogger("ndbridge")

_OPTIONS = {"removePass", "enableMKLDNN", "DisableGlog", "CMLNumThreads", "SwitchIrOptim"}
_IGNORED = {"enableONNXRuntime", "enableOrtOptimization"}
_COMMON = {"runtime", "workers", "modelName"}
_MAX_THREADS = 1024
# oneDNN keeps kernels for each input shape, and without a limit for every shape it has seen.
_CACHED_SHAPES = 16
_ONEDNN_FAULT = re.compile(r"onednn|mkldnn|dnnl|could not create a", re.IGNORECASE)
_PADDLE_ERRORS = (RuntimeError, ValueError, OSError, SystemError, LookupError, TypeError)


class PaddleModel:
    """One model, and the predictors that its sessions run on."""

    def __init__(self, files: ModelFiles, request: Request) -> None:
        self._paddle = import_paddle("A Paddle model needs")
        for key in sorted(request.options.keys() - _OPTIONS - _COMMON):
            reason = "Paddle has no ONNX Runtime built in" if key in _IGNORED else "it is unknown"
            _log.warning("The model option %s has no effect: %s.", key, reason)
        self.program = paddle_program.read(files)
        self.folder = files.program.parent
        self.inputs: Sequence[Spec] = self.program.inputs
        self.outputs: Sequence[Spec] = self.program.outputs
        self.uses_onednn = request.flag("enableMKLDNN", True)
        self._files, self._request = files, request
        self._families: dict[tuple[int | None, bool], _Family] = {}
        self._lock = threading.RLock()
        try:
            self.family(request.gpu, self.uses_onednn)
        except MalformedModelError as error:
            if not self.uses_onednn or request.gpu is not None:
                raise
            self.family(None, onednn=False)
            self.give_up_onednn(error)

    def open_session(self, gpu: int | None) -> Session:
        """Returns a session with a predictor of its own."""
        return _Session(self, gpu)

    def family(self, gpu: int | None, onednn: bool) -> "_Family":
        """Returns the predictors for a device, and loads the first."""
        with self._lock:
            if (gpu, onednn) not in self._families:
                config = self._configure(gpu, onednn)
                try:
                    family = _Family(
                        lambda: self._paddle.inference.create_predictor(config), onednn
                    )
                except _PADDLE_ERRORS as error:
                    raise MalformedModelError(
                        f"Paddle {self._paddle.__version__} cannot read {self._files.program}: "
                        f"{_summary(error)}\nIf an old Paddle saved it, export it again with "
                        "Paddle 2.6 or later, or convert it with paddle2onnx and run that with "
                        "runtime=python."
                    ) from None
                self._families[gpu, onednn] = family
            return self._families[gpu, onednn]

    def give_up_onednn(self, error: Exception) -> None:
        """Makes every session run without oneDNN from now on, and logs that once."""
        with self._lock:
            if self.uses_onednn:
                self.uses_onednn = False
                message = "oneDNN cannot run %s, which runs without it and slower: %s"
                _log.warning(message, self._files.program, _summary(error))

    def _configure(self, gpu: int | None, onednn: bool) -> Any:
        files, request = self._files, self._request
        config = self._paddle.inference.Config()
        if files.parameters.is_file() or files.program.suffix == ".json":
            config.set_model(str(files.program), str(files.parameters))
        else:
            # Paddle 3 no longer reads loose parameter files. Joined by name, they are one file.
            names = sorted(self.program.parameters)
            joined = b"".join((self.folder / name).read_bytes() for name in names)
            program = files.program.read_bytes()
            config.set_model_buffer(program, len(program), joined, len(joined))
        if gpu is not None:
            check_gpu(gpu)
            config.enable_use_gpu(256, gpu)
        elif onednn:
            config.enable_onednn()
            config.set_onednn_cache_capacity(_CACHED_SHAPES)
        else:
            config.disable_onednn()
        if request.flag("DisableGlog", True):
            config.disable_glog_info()
        config.switch_ir_optim(request.flag("SwitchIrOptim", True))
        config.set_cpu_math_library_num_threads(
            request.count("CMLNumThreads", 1, _MAX_THREADS) or 1
        )
        for name in filter(None, map(str.strip, request.options.get("removePass", "").split(","))):
            config.delete_pass(name)
        return config


class _Family:
    """A predictor and its clones, which share its weights.

    Freeing any one predictor of a .pdmodel frees the weights of all. So none is freed before the
    family, and a clone that a session is done with waits for the next session.
    """

    def __init__(self, load: Callable[[], Any], onednn: bool) -> None:
        self.onednn = onednn
        # Nothing else holds a predictor, so that clearing this list is what frees them.
        self.predictors: list[Any] = []
        self.idle: list[int] = []
        weakref.finalize(self, paddle_thread.post, self.predictors.clear).atexit = False
        paddle_thread.call(lambda: self.predictors.append(load()))

    def take(self) -> int:
        """Returns the position of a clone that no session has. Call it on Paddle's thread."""
        if self.idle:
            return self.idle.pop()
        self.predictors.append(self.predictors[0].clone())
        return len(self.predictors) - 1


class _Clone:
    """One session's turn with a predictor."""

    def __init__(self, family: _Family) -> None:
        self.family = family
        self._position = paddle_thread.call(family.take)
        weakref.finalize(self, family.idle.append, self._position).atexit = False

    def run(self, tensors: dict[str, Any], shared: Sequence[Spec]) -> list[Output]:
        """Returns outputs that are still the predictor's. Call it on Paddle's thread."""
        predictor = self.family.predictors[self._position]
        try:
            results = predictor.run([tensors[name] for name in predictor.get_input_names()])
        finally:
            for spec in shared:
                _let_go(predictor, spec)
        return [
            Output(name, _read(predictor, name, result), result.get_tensor().lod())
            for name, result in zip(predictor.get_output_names(), results, strict=True)
        ]


class _Session:
    def __init__(self, model: PaddleModel, gpu: int | None) -> None:
        self._model, self._gpu = model, gpu
        self._lock = threading.Lock()
        self._clone = _Clone(model.family(gpu, model.uses_onednn))

    def __call__(self, arrays: Sequence[Array], lods: Sequence[Lod]) -> list[Output]:
        model = self._model
        # An input of the wrong dtype would leave the predictor failing on good ones.
        check_inputs(model.inputs, arrays, lods)
        with self._lock:
            if self._clone.family.onednn and not model.uses_onednn:
                self._clone = _Clone(model.family(self._gpu, onednn=False))
            try:
                return self._run(self._clone, arrays, lods)
            except _PADDLE_ERRORS as error:
                is_gap = isinstance(error, NotImplementedError) or _ONEDNN_FAULT.search(str(error))
                if self._clone.family.onednn and self._gpu is None and is_gap:
                    return self._run_without_onednn(arrays, lods, error)
                raise _failure(error, arrays) from None

    def _run_without_onednn(
        self, arrays: Sequence[Array], lods: Sequence[Lod], reason: Exception
    ) -> list[Output]:
        plain = _Clone(self._model.family(self._gpu, onednn=False))
        try:
            outputs = self._run(plain, arrays, lods)
        except _PADDLE_ERRORS as error:
            raise _failure(error, arrays) from None
        self._model.give_up_onednn(reason)
        self._clone = plain
        return outputs

    def _run(self, clone: _Clone, arrays: Sequence[Array], lods: Sequence[Lod]) -> list[Output]:
        from ndbridge.kernels.paddle.tensors import to_tensor

        model = self._model
        tensors, shared = {}, []
        for spec, array, lod in zip(model.inputs, arrays, lods, strict=True):
            if _may_share(model.program, spec, array):
                shared.append(spec)
            else:
                array = array.copy()
            # The tensor holds the array, which `share_external_data` would not.
            tensor = to_tensor(array)
            tensor = tensors[spec.name] = tensor if self._gpu is None else tensor.cuda(self._gpu)
            if lod:
                tensor.get_tensor().set_lod([list(level) for level in lod])
        outputs = paddle_thread.call(lambda: clone.run(tensors, shared))
        return [Output(name, _keep(array), lod) for name, array, lod in outputs]


def _may_share(program: paddle_program.Program, spec: Spec, array: Array) -> bool:
    from ndbridge.kernels.paddle.tensors import is_shareable

    return spec.name in program.only_read and is_shareable(array)


def _let_go(predictor: Any, spec: Spec) -> None:
    """Replaces a shared input, which the predictor would hold until its next run."""
    from ndbridge.kernels.paddle.tensors import to_tensor

    predictor.get_input_handle(spec.name).share_external_data(to_tensor(np.zeros(1, spec.dtype)))


def _read(predictor: Any, name: str, result: Any) -> Array:
    """Returns an output's elements, which `run` may have left in one of oneDNN's own orders."""
    from ndbridge.kernels.paddle.tensors import to_array

    if result.get_tensor()._layout() == "ONEDNN":
        return np.asarray(predictor.get_output_handle(name).copy_to_cpu())
    return to_array(result)


def _keep(output: Array) -> Array:
    """Returns a copy: the next run overwrites an output, which may also be an input or a weight."""
    return context.copy_of(canonical(output))


def _failure(error: Exception, arrays: Sequence[Array]) -> Exception:
    kind = ValueError if isinstance(error, ValueError | IndexError) else ModelError
    return kind(f"Paddle failed on inputs of shape {[x.shape for x in arrays]}: {_summary(error)}")


def _summary(error: Exception) -> str:
    """Returns Paddle's message without the stack of the script that exported the model."""
    text = str(error)
    start = re.search(r"\(\w+\) |\w+Error: ", text)
    return text[start.start() if start else 0 :].strip()[:2000]
