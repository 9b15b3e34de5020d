"""Ops that users register."""

import inspect
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, overload

import numpy as np

import ndbridge.ops.table.factories  # noqa: F401 - so that no built-in name can be taken
from ndbridge.errors import ModelError
from ndbridge.memory import borrow
from ndbridge.memory.dtypes import Array
from ndbridge.ops import dispatch, rules, stacks
from ndbridge.ops.registry import Function
from ndbridge.ops.values import Value, dense

_PARAMETERS = [
    inspect.Parameter("inputs", inspect.Parameter.POSITIONAL_ONLY, annotation="Sequence[Operand]"),
    inspect.Parameter("params", inspect.Parameter.POSITIONAL_ONLY),
]


class CustomOp(dispatch.Op):
    """An op that a user's function computes."""

    def __init__(
        self, name: str, function: Callable[..., Any], gradient: Callable[..., Any] | None
    ) -> None:
        super().__init__(name, _PARAMETERS, rules.OWN, inspect.getdoc(function) or "", deep=True)
        self._function, self.gradient = function, gradient

    def invoke(self, inputs: Sequence[Value], params: Mapping[str, Any]) -> list[Value]:
        return list(self.run(inputs, params))

    def execute(self, args: list[Any]) -> Any:
        inputs, params = args
        results = _call(f"the op {self.name}", self._function, map(_read_only, inputs), params)
        return borrow.take_results(results)

    def pull_back(
        self, g: Array | list[Array], inputs: list[Array], params: Mapping[str, Any]
    ) -> list[Array | None]:
        """Returns the gradient of each input, from that of the result or of each of several."""
        assert self.gradient is not None
        what = f"the gradient of the op {self.name}"
        given = dispatch.each(g, _read_only)
        parts = _call(what, self.gradient, [given, *map(_read_only, inputs)], params)
        # They are copied, because the function may keep them and write to them again.
        found = [None if part is None else np.array(part) for part in parts]
        if len(found) != len(inputs) or any(
            part is not None and part.shape != x.shape
            for part, x in zip(found, inputs, strict=True)
        ):
            raise ModelError(
                f"{what} must return arrays of shapes {[x.shape for x in inputs]}, not "
                f"{[getattr(part, 'shape', None) for part in found]}"
            )
        return found


def _read_only(value: Value) -> Array:
    array: Array = dense(value).view()
    array.flags.writeable = False
    return array


def _call(
    what: str, function: Callable[..., Any], args: Iterable[Any], params: Mapping[str, Any]
) -> list[Any]:
    """Returns a list of what a user's function returns, which nothing else of ours refers to."""
    try:
        results = [stacks.run_deep(function, *args, **params)]
    except (Exception, SystemExit) as error:
        trace = "".join(traceback.format_exception(error))
        raise ModelError(f"{what} failed:\n{trace}") from None
    return list(results.pop()) if isinstance(results[0], list | tuple) else results


@overload
def register_op(
    target: str | None = None, /, *, gradient: Callable[..., Any] | None = None
) -> Callable[[Function], Function]: ...
@overload
def register_op(target: Function, /, *, gradient: Callable[..., Any] | None = None) -> Function: ...
def register_op(
    target: str | Function | None = None, /, *, gradient: Callable[..., Any] | None = None
) -> Callable[[Function], Function] | Function:
    """Makes a function an op that `NDManager.invoke` reaches, from Java and from Python.

    Use it as `@register_op` or `@register_op("name")`. The function gets the inputs as read-only
    NumPy arrays and the parameters by name, and returns an array or a tuple of them.

    `gradient` lets backward passes go through the op. It gets the gradient of the result, or a
    list of those of several, and then the same arguments. It returns the gradient of each input,
    or None for one that has none.
    """
    if gradient is not None and not callable(gradient):
        raise TypeError(f"gradient must be a function, not {type(gradient).__name__}")

    def decorate(function: Function) -> Function:
        CustomOp(target if isinstance(target, str) else function.__name__, function, gradient)
        return function

    return decorate if target is None or isinstance(target, str) else decorate(target)
