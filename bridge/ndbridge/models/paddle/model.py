"""A Paddle model: compiled for ONNX Runtime, or where that cannot be, run by Paddle in workers."""

import dataclasses
import functools
import logging
import threading
from collections.abc import Sequence

from ndbridge.environment import requirements
from ndbridge.errors import ModelError
from ndbridge.memory import context
from ndbridge.memory.dtypes import Array
from ndbridge.models import files as model_files
from ndbridge.models import inputs, lanes
from ndbridge.models.interface import Call, Lod, Model, Output, Request, Session, Spec
from ndbridge.models.onnx import session
from ndbridge.models.onnx.session import GraphSession, UnrunnableError
from ndbridge.models.paddle import config, reading
from ndbridge.models.paddle.files import ModelFiles
from ndbridge.programs.paddle.program import PaddleProgram
from ndbridge.programs.paddle.rules.declare import NoRuleError
from ndbridge.programs.paddle.translation import translate
from ndbridge.system.processes import usable_cores

_log = logging.getLogger("ndbridge")


class PaddleModel:
    """Chooses the route of each call. A compiled model has read all its files once it is made."""

    def __init__(self, files: ModelFiles, request: Request) -> None:
        request.warn_of_unknown({"kernels", *session.OPTIONS, *config.OPTIONS})
        self._files, self._request, self._options = files, request, config.Options.of(request)
        self.folder = files.program.parent
        self.version = model_files.version_of([files.program, files.parameters])
        program = reading.read_program(files)
        self.inputs: Sequence[Spec] = reading.specs(program.inputs.items())
        self.outputs: Sequence[Spec] = reading.specs(program.outputs)
        self._has_state = program.has_state
        self._lock = threading.Lock()
        self._on_paddle: dict[int | None, Session] = {}
        self.pools: list[Model] = []
        """The workers that it has started."""
        self._compiled = self._compile(program)

    def open_session(self, gpu: int | None) -> Session:
        """Returns a session, which owns no native memory."""
        if gpu is not None:
            self._paddle(gpu, "it is to run on a GPU")
        return functools.partial(self._predict, gpu)

    def _compile(self, program: PaddleProgram) -> GraphSession | None:
        """Returns the compiled program, or else has Paddle load it."""
        parameters = reading.read_parameters(self._files, program)
        kernels, gpu = self._request.options.get("kernels", "onnx").strip(), self._request.gpu
        if kernels not in ("onnx", "paddle"):
            raise ValueError(f"the option kernels must be 'onnx' or 'paddle', not {kernels!r}")
        reason = None
        if kernels == "onnx":
            try:
                if gpu is None:
                    return GraphSession(translate(program, parameters), self.inputs, self._request)
                reason = "it is to run on a GPU"
            except NoRuleError as error:
                reason = str(error)
            except UnrunnableError as error:
                reason = f"ONNX Runtime does not take it: {error}"
        del parameters
        self._paddle(gpu, reason)
        return None

    def _predict(
        self, gpu: int | None, arrays: Sequence[Array], lods: Sequence[Lod]
    ) -> list[Output]:
        inputs.check_inputs(self.inputs, arrays, lods)
        if self._compiled is None or gpu is not None or any(lods):
            reason = "an input has a LoD" if any(lods) else "it was loaded for a GPU"
            return self._paddle(gpu, reason)(arrays, lods)
        pairs = zip(self.outputs, self._compiled.run(arrays), strict=True)
        return [Output(spec.name, context.copy_of(result)) for spec, result in pairs]

    def _paddle(self, gpu: int | None, reason: str | None) -> Session:
        """Has Paddle load the model, the first time. `reason` is None if the user asked for it."""
        with self._lock, lanes.shielded():
            if gpu not in self._on_paddle:
                because = f", because {reason}," if reason else ""
                python = requirements.need("paddle", f"{self._files.program}{because} needs")
                self._on_paddle[gpu] = self._load_paddle(gpu, python)
                if reason:
                    _log.warning(
                        "%s runs on Paddle itself, because %s.", self._files.program, reason
                    )
            return self._on_paddle[gpu]

    def _load_paddle(self, gpu: int | None, python: str | None) -> Session:
        request = self._request
        if model_files.version_of([self._files.program, self._files.parameters]) != self.version:
            raise ModelError(
                f"{self._files.program} has changed since it was loaded: load it again"
            )
        if python is None and (request.is_in_worker or "workers" in request.options):
            from ndbridge.models.paddle.predictor import Predictor

            return Predictor(self._files, self._options, gpu).run
        from ndbridge.models.workers.pool import WorkerPool

        options = {key: value for key, value in request.options.items() if key in config.OPTIONS}
        options |= {"kernels": "paddle", "runtime": "paddle"}
        request = dataclasses.replace(request, path=self._files.program, options=options, gpu=gpu)
        # Each worker would have a state, and on a GPU a copy of the weights, of its own.
        most = self._options.predictors or usable_cores() // self._options.math_threads
        most = 1 if self._has_state or gpu is not None else most
        pool = WorkerPool(request, 1, most=most, python=python, has_state=self._has_state)
        self.pools.append(pool)
        predictor = pool.new_predictor(gpu)
        return lambda arrays, lods: [
            Output(*each) for each in predictor.predict(Call(arrays, (), lods), "arrays")
        ]
