"""A Paddle inference model, and the choice of kernels for each of its runs."""

import functools
import logging
import re
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ndbridge.errors import MalformedModelError, ModelError
from ndbridge.kernels.paddle.loader import import_paddle
from ndbridge.memory.dtypes import Array
from ndbridge.models.interface import Lod, Output, Request, Session, Spec
from ndbridge.models.paddle import inputs, pictures, plan
from ndbridge.models.paddle import program as paddle_program
from ndbridge.models.paddle.config import Options, configure
from ndbridge.models.paddle.files import ModelFiles
from ndbridge.models.paddle.plan import PLAIN, UNCHECKED, Plan
from ndbridge.system.processes import usable_cores

if TYPE_CHECKING:
    from ndbridge.models.paddle.pool import Pool

_log = logging.getLogger("ndbridge")

_REMEMBERED_SHAPES = 256
_PADDLE_ERRORS = (RuntimeError, ValueError, OSError, SystemError, LookupError, TypeError)


class PaddleModel:
    """One model, and the pools of native predictors that all its sessions share."""

    def __init__(self, files: ModelFiles, request: Request) -> None:
        self._version = import_paddle("A Paddle model needs").__version__
        self._options = Options.of(request)
        self._files, self._stamp = files, files.stamp()
        self.program = paddle_program.read(files)
        self.folder = files.program.parent
        self.inputs: Sequence[Spec] = self.program.inputs
        self.outputs: Sequence[Spec] = self.program.outputs
        self.plan = self._choose_plan()
        self._takes_empty_batch = plan.takes_empty_batch(self.program.graph, self._version)
        self._check_sizes = functools.lru_cache(_REMEMBERED_SHAPES)(
            functools.partial(pictures.check_sizes, self.program.graph)
        )
        self._pools: dict[tuple[int | None, Plan], Pool] = {}
        self._lock = threading.Lock()
        try:
            self.open_session(request.gpu)
        except MalformedModelError as error:
            if not self.plan.uses_onednn or request.gpu is not None:
                raise
            self._pool(None, PLAIN)
            self._give_up_onednn(error)

    def open_session(self, gpu: int | None) -> Session:
        """Returns a session, which owns no native memory."""
        self._pool(gpu, self._plan_on(gpu))
        return functools.partial(self._predict, gpu)

    def _choose_plan(self) -> Plan:
        if self._options.onednn is not None:
            return UNCHECKED if self._options.onednn else PLAIN
        if not self._options.optimize:
            return PLAIN
        chosen = plan.checked(self.program.graph, self._files.is_json, self._version)
        if chosen.remark:
            _log.warning("%s %s.", self._files.program, chosen.remark)
        return chosen if chosen.uses_onednn else PLAIN

    def _plan_on(self, gpu: int | None) -> Plan:
        return self.plan if gpu is None else UNCHECKED

    def _predict(
        self, gpu: int | None, arrays: Sequence[Array], lods: Sequence[Lod]
    ) -> list[Output]:
        # An input of the wrong dtype would leave the predictor failing on good ones.
        inputs.check_inputs(self.inputs, arrays, lods, self._takes_empty_batch and gpu is None)
        self._check_sizes(tuple(array.shape for array in arrays))
        chosen = self._plan_on(gpu)
        if gpu is None and chosen.uses_onednn and not inputs.suit_onednn(arrays, lods):
            chosen = PLAIN
        try:
            return self._pool(gpu, chosen).run(arrays, lods)
        except _PADDLE_ERRORS as error:
            if gpu is not None or not chosen.uses_onednn:
                raise self._failure(error, arrays) from None
            return self._predict_plainly(arrays, lods, error)

    def _predict_plainly(
        self, arrays: Sequence[Array], lods: Sequence[Lod], reason: Exception
    ) -> list[Output]:
        """Runs what oneDNN failed on. If the plain kernels fail too, the input is at fault."""
        try:
            outputs = self._pool(None, PLAIN).run(arrays, lods)
        except _PADDLE_ERRORS as error:
            raise self._failure(error, arrays) from None
        if "(Unimplemented)" in str(reason):
            self._give_up_onednn(reason)
        return outputs

    def _give_up_onednn(self, error: Exception) -> None:
        with self._lock:
            if self.plan.uses_onednn:
                self.plan = PLAIN
                message = "oneDNN cannot run %s, which runs without it and slower: %s"
                _log.warning(message, self._files.program, _summary(error))

    def _failure(self, error: Exception, arrays: Sequence[Array]) -> Exception:
        summary = _summary(error)
        if sizes := inputs.undeclared_sizes(self.inputs, arrays):
            return ValueError(f"{sizes}. Paddle failed on it: {summary}")
        kind = ValueError if re.search(r"\((InvalidArgument|OutOfRange)\)", summary) else ModelError
        return kind(f"Paddle failed on inputs of shape {[x.shape for x in arrays]}: {summary}")

    def _pool(self, gpu: int | None, chosen: Plan) -> "Pool":
        if (gpu, chosen) not in self._pools:
            with self._lock:
                if (gpu, chosen) not in self._pools:
                    self._pools[gpu, chosen] = self._new_pool(gpu, chosen)
        return self._pools[gpu, chosen]

    def _new_pool(self, gpu: int | None, chosen: Plan) -> "Pool":
        from ndbridge.models.paddle.pool import Pool
        from ndbridge.models.paddle.predictor import Predictor, can_release_gil

        # These must not hold the model, which holds the pool: a cycle would delay its freeing.
        files, stamp, program, options = self._files, self._stamp, self.program, self._options
        create_predictor = import_paddle("A Paddle model needs").inference.create_predictor

        def load() -> Predictor:
            config = configure(files, program, options, chosen, gpu)
            return Predictor(
                lambda: _explained(lambda: create_predictor(config), files), program, gpu
            )

        def another() -> Predictor | None:
            if not files.is_json:
                return Predictor(first.clone, program, gpu)
            # Paddle reads a .json and its weights anew for each predictor, even for a clone.
            return load() if files.stamp() == stamp else None

        if files.stamp() != stamp:
            raise ModelError(f"{files.program} has changed since it was loaded: load it again")
        first = load()
        limit = options.predictors or max(2, usable_cores() // options.math_threads)
        return Pool(
            first, another, limit if can_release_gil(program, gpu) and not program.has_state else 1
        )


def _explained(create: Callable[[], Any], files: ModelFiles) -> Any:
    try:
        return create()
    except _PADDLE_ERRORS as error:
        raise MalformedModelError(
            f"Paddle cannot read {files.program}: {_summary(error)}\nIf an old Paddle saved it, "
            "export it again with Paddle 2.6 or later, or convert it with paddle2onnx and run that "
            "with runtime=python."
        ) from None


def _summary(error: Exception) -> str:
    """Returns Paddle's message without the stack of the script that exported the model."""
    text = str(error)
    start = re.search(r"\(\w+\) |\w+Error: ", text)
    return text[start.start() if start else 0 :].strip()[:2000]
