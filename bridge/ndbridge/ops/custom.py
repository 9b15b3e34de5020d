"""Ops that users register."""

import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from typing import Any, overload

import ndbridge.ops.table.factories  # noqa: F401 - so that no built-in name can be taken
from ndbridge.errors import ModelError
from ndbridge.memory import borrow
from ndbridge.ops import dispatch, rules
from ndbridge.ops.registry import Function
from ndbridge.ops.values import Value, dense

_PARAMETERS = [
    inspect.Parameter("inputs", inspect.Parameter.POSITIONAL_ONLY, annotation="Sequence[Operand]"),
    inspect.Parameter("params", inspect.Parameter.POSITIONAL_ONLY),
]


class _CustomOp(dispatch.Op):
    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        super().__init__(name, _PARAMETERS, rules.OWN, inspect.getdoc(function) or "", deep=True)
        self._function = function

    def invoke(self, inputs: Sequence[Value], params: Mapping[str, Any]) -> list[Value]:
        return list(self.run(inputs, params))

    def execute(self, args: list[Any]) -> Any:
        inputs, params = args
        arrays = [dense(value).view() for value in inputs]
        for array in arrays:
            array.flags.writeable = False
        try:
            results = [self._function(*arrays, **params)]
        except (Exception, SystemExit) as error:
            trace = "".join(traceback.format_exception(error))
            raise ModelError(f"the op {self.name} failed:\n{trace}") from None
        if isinstance(results[0], list | tuple):
            results = list(results.pop())
        return borrow.take_results(results)


@overload
def register_op(target: str, /) -> Callable[[Function], Function]: ...
@overload
def register_op(target: Function, /) -> Function: ...
def register_op(target: str | Function, /) -> Callable[[Function], Function] | Function:
    """Makes a function an op that `NDManager.invoke` reaches, from Java and from Python.

    Use it as `@register_op` or `@register_op("name")`. The function gets the inputs as read-only
    NumPy arrays and the parameters by name, and returns an array or a tuple of them.
    """

    def decorate(function: Function) -> Function:
        _CustomOp(target if isinstance(target, str) else function.__name__, function)
        return function

    return decorate if isinstance(target, str) else decorate(target)
