"""Paddle's own predictor in this process: what goes into it, and what comes out."""

import re
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ndbridge.errors import MalformedModelError, ModelError
from ndbridge.kernels.paddle.loader import import_paddle
from ndbridge.memory import context
from ndbridge.memory.dtypes import Array, canonical
from ndbridge.models import inputs
from ndbridge.models.interface import Lod, Output
from ndbridge.models.paddle import reading, thread
from ndbridge.models.paddle.config import Options, configure
from ndbridge.models.paddle.files import ModelFiles
from ndbridge.programs.paddle.program import PaddleProgram, flat
from ndbridge.system.memory import trim_heap

_PADDLE_ERRORS = (RuntimeError, ValueError, OSError, SystemError, LookupError, TypeError)
# Ops that only read an input, and whose result is never its memory. Any other op might write to
# it, or pass it on to one that does, once Paddle's passes have made ops work in place.
_READERS = frozenset(
    "conv2d depthwise_conv2d conv2d_transpose conv3d matmul matmul_v1 mul pool2d pool3d embedding "
    "shape shape64".split()
)


class Predictor:
    """Runs one call at a time, with the GIL. It ends with its last reference."""

    def __init__(self, files: ModelFiles, options: Options, gpu: int | None) -> None:
        create = import_paddle("A Paddle model needs").inference.create_predictor
        program = reading.read_program(files)
        self._inputs, self._gpu = reading.specs(program.inputs.items()), gpu
        self._output_names = [name for name, _ in program.outputs]
        self._only_read = only_read(program)
        self._held: list[Any] = []
        with tempfile.TemporaryDirectory() as scratch:
            config = configure(files, program, options, gpu, Path(scratch))
            try:
                thread.call(lambda: self._held.append(create(config)))
            except _PADDLE_ERRORS as error:
                raise MalformedModelError(
                    f"Paddle cannot read {files.program}: {_summary(error)}\nIf an old Paddle "
                    "saved it, export it again with Paddle 2.6 or later."
                ) from None
        weakref.finalize(self, _free, self._held).atexit = False

    def run(self, arrays: Sequence[Array], lods: Sequence[Lod]) -> list[Output]:
        """Returns outputs that the caller owns. The inputs have the declared dtypes and ranks."""
        inputs.refuse_empty(self._inputs, arrays)
        try:
            return thread.call(lambda: self._run(arrays, lods))
        except _PADDLE_ERRORS as error:
            raise self._failure(_summary(error), arrays) from None

    def _run(self, arrays: Sequence[Array], lods: Sequence[Lod]) -> list[Output]:
        from ndbridge.kernels.paddle import tensors

        (predictor,), fed, shared = self._held, {}, []
        for spec, array, lod in zip(self._inputs, arrays, lods, strict=True):
            if _may_share(spec.name in self._only_read, tensors.is_shareable(array)):
                shared.append(spec.name)
            else:
                array = array.copy()
            tensor = tensors.to_tensor(array)
            fed[spec.name] = tensor if self._gpu is None else tensor.cuda(self._gpu)
            fed[spec.name].get_tensor().set_lod([list(level) for level in lod])
        try:
            results = predictor.run([fed[name] for name in predictor.get_input_names()])
            outputs = []
            for name, result in zip(self._output_names, results, strict=True):
                if result.get_tensor()._layout() == "ONEDNN":  # In one of oneDNN's own orders.
                    array = context.adopt(predictor.get_output_handle(name).copy_to_cpu())
                else:
                    array = _keep(tensors.to_array(result))
                outputs.append(Output(name, array, result.get_tensor().lod()))
            return outputs
        finally:
            for name in shared:
                _let_go(predictor, name, tensors.to_tensor(np.zeros(1, np.float32)))

    def _failure(self, summary: str, arrays: Sequence[Array]) -> Exception:
        if sizes := inputs.undeclared_sizes(self._inputs, arrays):
            return ValueError(f"{sizes}. Paddle failed on it: {summary}")
        kind = ValueError if re.search(r"InvalidArgument|OutOfRange", summary) else ModelError
        return kind(f"Paddle failed on inputs of shape {[x.shape for x in arrays]}: {summary}")


def only_read(program: PaddleProgram) -> frozenset[str]:
    """Returns the inputs that the program is known neither to write nor to return."""
    others = [op for op in program.block.walk() if op.name not in _READERS]
    touched = [*(x for op in others for x in flat(op.operands)), *(x for _, x in program.outputs)]
    touched += [x for op in others for block in op.blocks for x in block.results]
    unsafe = {value.variable for value in touched} | program.block.written().keys()
    return frozenset(name for name, x in program.inputs.items() if x.variable not in unsafe)


def _may_share(is_only_read: bool, is_shareable: bool) -> bool:
    return is_only_read and is_shareable


def _let_go(predictor: Any, name: str, blank: Any) -> None:
    """Replaces a shared input, which the predictor would hold or point at until its next run."""
    predictor.get_input_handle(name).share_external_data(blank)


def _keep(output: Array) -> Array:
    """Returns a copy: the next run overwrites an output, which may also be an input or a weight."""
    return context.copy_of(canonical(output))


def _free(held: list[Any]) -> None:
    thread.call(held.clear)
    trim_heap()


def _summary(error: Exception) -> str:
    """Returns Paddle's message without the stack of the script that exported the model."""
    text = str(error)
    start = re.search(r"\(\w+\) |\w+Error: ", text)
    return text[start.start() if start else 0 :].strip()[:2000]
