"""What Java calls that is not an op. A service's name in Java is `$` and its name here."""

import itertools
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ndbridge.array import comparison, gradients, handles, report
from ndbridge.errors import ClosedError
from ndbridge.jvm.calls import transfer
from ndbridge.kernels.numpy import creation
from ndbridge.kernels.paddle import loader
from ndbridge.memory import context, guard
from ndbridge.memory.dtypes import STRING
from ndbridge.models.interface import Lod, Request, Spec
from ndbridge.ops import dispatch, sparse
from ndbridge.ops.registry import Function
from ndbridge.ops.values import Tracked, Value, dense

_objects: dict[int, Any] = {}
"""The models, sessions, collectors and leak checks that Java holds."""
_numbers = itertools.count(1)


_SERVICES: dict[str, Callable[..., Any]] = {}


def _service(function: Function) -> Function:
    _SERVICES[function.__name__] = function
    return function


for _functions in (
    (transfer.borrow, transfer.reimport, transfer.from_bytes, transfer.lease_new),
    (transfer.to_bytes, transfer.lease, transfer.export),
    (sparse.create_coo, sparse.create_csr, sparse.create_row_sparse, sparse.to_sparse),
    (gradients.require_gradient, gradients.get_gradient, gradients.stop_gradient),
    (gradients.zero_gradients, comparison.content_equals, comparison.all_close),
    (creation.seed, handles.note_origin, report.leak_report, context.set_memory_limit),
):
    _SERVICES.update({function.__name__: function for function in _functions})


def _hold(target: object) -> int:
    number = next(_numbers)
    _objects[number] = target
    return number


def _held(number: int, what: str) -> Any:
    try:
        return _objects[number]
    except KeyError:
        raise ClosedError(f"this {what} is closed") from None


@_service
def close_object(number: int) -> None:
    target = _objects.pop(number, None)
    if isinstance(target, gradients.GradientCollector):
        target.close()


@_service
def release(numbers: Sequence[int]) -> None:
    for handle in numbers:
        handles.table.pop(handle, None)


@_service
def claim(handle: int) -> Value:
    value: Value = handles.table[handle]
    return value


@_service
def lend(values: Sequence[Value]) -> list[int]:
    return [handles.register(value, handles.PYTHON) for value in values]


@_service
def invoke(name: str, inputs: Sequence[Value], params: dict[str, Any]) -> list[Value]:
    op = dispatch.find(name)
    if op.writes and dispatch.recorder is not None:
        raise ValueError(f"{name} changes its input, and cannot be invoked while ops are recorded")
    return op.invoke(inputs, params)


@_service
def to_strings(value: Value) -> list[str]:
    if value.dtype != STRING:
        raise ValueError(f"the array holds {value.dtype}, not strings")
    return list(dense(value).flat)


@_service
def from_strings(strings: list[str | None], shape: tuple[int, ...]) -> Value:
    if None in strings or len(strings) != math.prod(shape):
        raise ValueError(f"shape {shape} needs {math.prod(shape)} strings, none of them null")
    array = context.alloc(shape, STRING)
    array.reshape(-1)[:] = strings
    return array


@_service
def read_numpy(path: str) -> tuple[list[Any], list[str | None]] | None:
    from ndbridge.array import files

    if not files.is_numpy_file(Path(path)):
        return None
    arrays = files.read(Path(path))
    return [context.adopt(array) for array in arrays.values()], [name or None for name in arrays]


@_service
def check_device(kind: str, number: int) -> None:
    if kind != "gpu":
        raise ValueError(f"ndbridge has no device of type {kind!r}")
    loader.check_gpu(number)


@_service
def has_cuda() -> bool:
    """Tells from the installed packages, because importing Paddle to ask takes a second."""
    import importlib.metadata

    return any(True for _ in importlib.metadata.distributions(name="paddlepaddle-gpu"))


@_service
def load_model(
    path: str, prefix: str | None, name: str | None, options: dict[str, str], gpu: int | None
) -> list[Any]:
    from ndbridge.models import loading

    model = loading.load(Request(Path(path), prefix, name, options, gpu))
    return [_hold(model), str(model.folder), _declared(model.inputs), _declared(model.outputs)]


def _declared(specs: Sequence[Spec]) -> list[Any]:
    return [(spec.name, spec.shape) for spec in specs]


@_service
def predict(session: int, inputs: Sequence[Value], lods: Sequence[Lod]) -> list[Any]:
    """Returns the name, the array and the LoD of each output, in one flat list."""
    outputs = _held(session, "predictor or its model")(list(map(dense, inputs)), lods)
    return [field for output in outputs for field in output]


@_service
def open_session(model: int, gpu: int | None) -> int:
    return _hold(_held(model, "model").open_session(gpu))


@_service
def has_gradient(value: Value) -> bool:
    return isinstance(value, Tracked)


@_service
def open_collector() -> int:
    return _hold(gradients.GradientCollector())


@_service
def backward(collector: int, target: Value) -> None:
    _held(collector, "GradientCollector").backward(target)


@_service
def guard_enabled() -> bool:
    return guard.ENABLED


@_service
def memory_stats() -> list[tuple[str, int]]:
    return list(report.memory_stats().items())


@_service
def start_leak_check() -> int:
    return _hold(report.Baseline.take())


@_service
def finish_leak_check(number: int) -> str:
    """An export is no leak here: only a collection releases it, which a test need not force."""
    baseline: report.Baseline | None = _objects.pop(number, None)
    return "" if baseline is None else baseline.leaks(count_exports=False)


def find(name: str) -> tuple[Callable[..., Any], bool]:
    """Returns a service, and whether it returns what its first argument has become."""
    return _SERVICES[name], name == "require_gradient"
