"""What Java calls that is not an op. A service's name in Java is `$` and its name here."""

import itertools
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ndbridge.array import comparison, gradients, handles, report
from ndbridge.errors import ClosedError
from ndbridge.jvm import transfer
from ndbridge.kernels.numpy import creation
from ndbridge.kernels.paddle import loader
from ndbridge.memory import context, guard
from ndbridge.memory.dtypes import STRING
from ndbridge.models.interface import Lod, Request, Spec
from ndbridge.ops import dispatch, sparse
from ndbridge.ops.values import Tracked, Value, dense

_objects: dict[int, Any] = {}
"""The models, sessions, collectors and leak checks that Java holds."""
_numbers = itertools.count(1)


def _hold(target: object) -> int:
    number = next(_numbers)
    _objects[number] = target
    return number


def _held(number: int, what: str) -> Any:
    try:
        return _objects[number]
    except KeyError:
        raise ClosedError(f"this {what} is closed") from None


def close_object(number: int) -> None:
    target = _objects.pop(number, None)
    if isinstance(target, gradients.GradientCollector):
        target.close()


def release(numbers: Sequence[int]) -> None:
    for handle in numbers:
        handles.table.pop(handle, None)


def claim(handle: int) -> Value:
    value: Value = handles.table[handle]
    return value


def lend(values: Sequence[Value]) -> list[int]:
    return [handles.register(value, handles.PYTHON) for value in values]


def invoke(name: str, inputs: Sequence[Value], params: dict[str, Any]) -> list[Value]:
    op = dispatch.find(name)
    if op.writes and dispatch.recorder is not None:
        raise ValueError(f"{name} changes its input, and cannot be invoked while ops are recorded")
    return op.invoke(inputs, params)


def to_strings(value: Value) -> list[str]:
    if value.dtype != STRING:
        raise ValueError(f"the array holds {value.dtype}, not strings")
    return list(dense(value).flat)


def from_strings(strings: list[str | None], shape: tuple[int, ...]) -> Value:
    if None in strings or len(strings) != math.prod(shape):
        raise ValueError(f"shape {shape} needs {math.prod(shape)} strings, none of them null")
    array = context.alloc(shape, STRING)
    array.reshape(-1)[:] = strings
    return array


def read_numpy(path: str) -> tuple[list[Any], list[str | None]] | None:
    from ndbridge.array import files

    if not files.is_numpy_file(Path(path)):
        return None
    arrays = files.read(Path(path))
    return [context.adopt(array) for array in arrays.values()], [name or None for name in arrays]


def check_device(kind: str, number: int) -> None:
    if kind != "gpu":
        raise ValueError(f"ndbridge has no device of type {kind!r}")
    loader.check_gpu(number)


def has_cuda() -> bool:
    """Tells from the installed packages, because importing Paddle to ask takes a second."""
    import importlib.metadata

    return any(True for _ in importlib.metadata.distributions(name="paddlepaddle-gpu"))


def load_model(
    path: str, prefix: str | None, name: str | None, options: dict[str, str], gpu: int | None
) -> list[Any]:
    from ndbridge.models import loading

    model = loading.load(Request(Path(path), prefix, name, options, gpu))
    return [_hold(model), str(model.folder), _declared(model.inputs), _declared(model.outputs)]


def _declared(specs: Sequence[Spec]) -> list[Any]:
    return [(spec.name, spec.shape) for spec in specs]


def predict(session: int, inputs: Sequence[Value], lods: Sequence[Lod]) -> list[Any]:
    outputs = _held(session, "predictor or its model")(list(map(dense, inputs)), lods)
    return [[o.array for o in outputs], [o.name for o in outputs], [o.lod for o in outputs]]


_SERVICES: dict[str, Callable[..., Any]] = {
    **{
        function.__name__: function
        for function in (
            *(close_object, release, claim, lend, invoke, to_strings, from_strings, read_numpy),
            *(check_device, has_cuda, load_model, predict, creation.seed, handles.note_origin),
            *(transfer.borrow, transfer.reimport, transfer.from_bytes, transfer.to_bytes),
            *(transfer.lease, transfer.lease_new, transfer.export),
            *(sparse.create_coo, sparse.create_csr, sparse.create_row_sparse, sparse.to_sparse),
            *(comparison.content_equals, comparison.all_close),
            *(gradients.require_gradient, gradients.get_gradient, gradients.stop_gradient),
            *(gradients.zero_gradients, report.leak_report, context.set_memory_limit),
        )
    },
    "guard_enabled": lambda: guard.ENABLED,
    "has_gradient": lambda value: isinstance(value, Tracked),
    "open_collector": lambda: _hold(gradients.GradientCollector()),
    "backward": lambda number, target: _held(number, "GradientCollector").backward(target),
    "open_session": lambda number, gpu: _hold(_held(number, "model").open_session(gpu)),
    "memory_stats": lambda: list(report.memory_stats().items()),
    "start_leak_check": lambda: _hold(report.Baseline.take()),
    # An export is not a leak: only a collection can release it, and the test cannot force one.
    "finish_leak_check": lambda n: (
        _objects.pop(n).leaks(count_exports=False) if n in _objects else ""
    ),
}


def find(name: str) -> tuple[Callable[..., Any], bool]:
    """Returns a service, and whether it returns what its first argument has become."""
    return _SERVICES[name], name == "require_gradient"
