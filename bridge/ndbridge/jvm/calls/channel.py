"""Python's end of a call: the functions that the native library may call, by number."""

import importlib
import threading
from collections.abc import Callable
from contextvars import Context
from typing import Any

import ndbridge.array.manager  # noqa: F401 - fills the op table
from ndbridge import _native, failures
from ndbridge.errors import ClosedError
from ndbridge.jvm.calls import registry, wire
from ndbridge.ops import dispatch, quiet

_numbers: dict[tuple[str, str], int] = {}
_numbering = threading.Lock()


def _equip(channel: int) -> tuple[Any, Context]:
    """Returns the slot of a new channel, and the context in which its calls run."""
    import jpype

    return jpype.JClass("org.ndbridge.host.Host").slotOf(channel), quiet.new_context()


def _resolve(table: str, name: str) -> int:
    """Returns the number of an op, or of a service in the module that `table` names."""
    if table == "ops":
        op = dispatch.ops[name]
        entry = op.run, op.writes
    else:
        importlib.import_module(f"ndbridge.jvm.calls.services.{table}")
        service = registry.services[table, name]
        entry = service.function, service.writes
    with _numbering:
        if (table, name) not in _numbers:
            _functions.append(entry)
            _numbers[table, name] = len(_functions) - 1
        return _numbers[table, name]


_functions: list[tuple[Callable[..., Any], bool]] = [(_resolve, False)]
_native.set_python_side(
    _functions,
    tuple(wire.DTYPES.values()),
    _equip,
    wire.describe_array,
    failures.describe,
    ClosedError,
)
