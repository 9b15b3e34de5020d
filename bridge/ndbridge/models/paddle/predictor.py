"""One of Paddle's native predictors: what goes into it, and what comes out."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ndbridge.kernels.paddle import tensors
from ndbridge.memory import context
from ndbridge.memory.dtypes import Array, canonical
from ndbridge.models.interface import Lod, Output, Spec
from ndbridge.models.paddle import native, thread
from ndbridge.models.paddle.program import Program

# What Paddle's input and output handles carry. A run without the GIL has only those.
_HANDLE_DTYPES = frozenset(
    map(np.dtype, "bool int8 uint8 int32 int64 float16 float32 float64".split())
)


def can_release_gil(program: Program, gpu: int | None) -> bool:
    """Tells whether a program's runs can be parallel."""
    specs = (*program.inputs, *program.outputs)
    return (
        gpu is None
        and all(spec.dtype in _HANDLE_DTYPES for spec in specs)
        # Handles go by name, and fail on a program that returns its input as it is.
        and len({spec.name for spec in specs}) == len(specs)
        and native.entry_points() is not None
    )


class Predictor:
    """A native predictor, with its thread and its device context. It runs one call at a time."""

    def __init__(self, create: Callable[[], Any], program: Program, gpu: int | None) -> None:
        self._inputs, self._only_read, self._gpu = program.inputs, program.only_read, gpu
        self._kept_as = program.kept_as
        self._native = native.entry_points() if can_release_gil(program, gpu) else None
        self._predictor: Any = None
        self._context: object = None
        self._address: int | None = None
        self._thread = thread.take()
        try:
            self._thread.call(lambda: self._open(create))
        except BaseException:
            self._thread.post(self._close)
            raise

    def clone(self) -> Any:
        """Returns a native predictor that shares this one's weights, if it runs a .pdmodel."""
        return self._predictor.clone()

    def run(self, arrays: Sequence[Array], lods: Sequence[Lod]) -> list[Output]:
        """Returns outputs that the caller owns."""
        return self._thread.call(lambda: self._run(arrays, lods))

    def close(self) -> Callable[[], object]:
        """Starts to free the predictor, and returns a function that waits until it is freed."""
        return self._thread.post(self._close).get

    def _open(self, create: Callable[[], Any]) -> None:
        if self._native is not None:
            self._context = self._native.enter_context()
        self._predictor = create()
        if self._native is not None:
            self._address = self._native.address_of(self._predictor)

    def _close(self) -> None:
        self._predictor = None
        if self._native is not None and self._context is not None:
            self._native.leave_context(self._context)
        thread.give_back(self._thread)

    def _run(self, arrays: Sequence[Array], lods: Sequence[Lod]) -> list[Output]:
        fed, shared = {}, []
        for spec, array in zip(self._inputs, arrays, strict=True):
            if _may_share(spec.name in self._only_read, array):
                shared.append(spec)
            else:
                array = array.copy()
            fed[spec.name] = tensors.to_tensor(array)
        try:
            if self._native is None:
                return self._run_on_tensors(fed, lods)
            return self._run_on_handles(self._native, fed, lods)
        finally:
            for spec in shared:
                _let_go(self._predictor, spec)

    def _run_on_handles(
        self, entry_points: native.EntryPoints, fed: dict[str, Any], lods: Sequence[Lod]
    ) -> list[Output]:
        """Runs without the GIL. A handle holds nothing, so `fed` must outlive the call."""
        predictor = self._predictor
        for (name, tensor), lod in zip(fed.items(), lods, strict=True):
            handle = predictor.get_input_handle(name)
            handle.share_external_data(tensor)
            handle.set_lod([list(level) for level in lod])
        if self._address is None:
            predictor.run()
        else:
            entry_points.run(self._address)
        handles = [
            (name, predictor.get_output_handle(self._kept_as.get(name, name)))
            for name in predictor.get_output_names()
        ]
        return [Output(name, _fetch(handle), handle.lod()) for name, handle in handles]

    def _run_on_tensors(self, fed: dict[str, Any], lods: Sequence[Lod]) -> list[Output]:
        """Runs with the GIL, on any dtype and device."""
        predictor = self._predictor
        if self._gpu is not None:
            fed = {name: tensor.cuda(self._gpu) for name, tensor in fed.items()}
        for tensor, lod in zip(fed.values(), lods, strict=True):
            tensor.get_tensor().set_lod([list(level) for level in lod])
        results = predictor.run([fed[name] for name in predictor.get_input_names()])
        outputs = []
        for name, result in zip(predictor.get_output_names(), results, strict=True):
            if result.get_tensor()._layout() == "ONEDNN":  # In one of oneDNN's own orders.
                array = _fetch(predictor.get_output_handle(name))
            else:
                array = _keep(tensors.to_array(result))
            outputs.append(Output(name, array, result.get_tensor().lod()))
        return outputs


def _may_share(is_only_read: bool, array: Array) -> bool:
    return is_only_read and tensors.is_shareable(array)


def _let_go(predictor: Any, spec: Spec) -> None:
    """Replaces a shared input, which the predictor would hold or point at until its next run."""
    blank = tensors.to_tensor(np.zeros(1, np.float32))
    predictor.get_input_handle(spec.name).share_external_data(blank)


def _fetch(handle: Any) -> Array:
    """Returns a copy of an output, which the caller owns."""
    return context.adopt(handle.copy_to_cpu())


def _keep(output: Array) -> Array:
    """Returns a copy: the next run overwrites an output, which may also be an input or a weight."""
    return context.copy_of(canonical(output))
