"""How a rule is declared, and how it gets what it needs of the forward call.

A rule is a function from `g`, the gradient of an op's result, to that of an operand. Its other
parameters name what it needs, and only that is saved:

- a parameter of the op, with `x` for `self`
- `result`
- `shapes`, those of the operands
- `wanted`, which tells for each operand whether its gradient is needed.

It must write to none of them, and may return any of them. The walk sums what it returns over the
axes that were broadcast, and converts it to the operand's dtype. For an op with several results,
`g` and `result` are lists.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import ndbridge.ops.table  # noqa: F401 - declares the ops that the rules are for
from ndbridge.gradients.graph import Pullback, working_dtype
from ndbridge.gradients.watch import Saved
from ndbridge.memory.dtypes import COMPLEX64, FLOAT32, Array, cast
from ndbridge.ops import dispatch
from ndbridge.ops.custom import CustomOp
from ndbridge.ops.dispatch import Op
from ndbridge.ops.operands import as_array
from ndbridge.ops.registry import Function
from ndbridge.ops.values import Sparse, Tracked, dense

_FACTS = ("result", "shapes", "wanted")


class Rule:
    """An op's gradient: a function for each operand, or if `is_joint`, one for them all."""

    def __init__(self, op: Op, functions: Sequence[Callable[..., Any]], is_joint: bool) -> None:
        self._op, self._is_joint = op, is_joint
        self._positions = {
            "x" if name == "self" else name: at for at, name in enumerate(op.signature.parameters)
        }
        self._parts = [(f, list(inspect.signature(f).parameters)[1:]) for f in functions]
        unknown = {name for _, needs in self._parts for name in needs} - {*self._positions, *_FACTS}
        if unknown:
            raise TypeError(f"the rule of {op.name} asks for {unknown}, which it does not have")

    def bind(self, args: list[Any], result: Any, edges: Sequence[object]) -> Pullback:
        """Saves what the gradients of the operands that have an edge will need."""
        op, saved = self._op, dict[str, Any]()
        wanted = [edge is not None for edge in edges]
        for at, (_, needs) in enumerate(self._parts):
            for name in needs if self._is_joint or wanted[at] else ():
                if name in saved:
                    continue
                position = self._positions.get(name)
                if name == "result":
                    saved[name] = _save(result)
                elif name == "shapes":
                    saved[name] = [getattr(x, "shape", ()) for x in operands_of(op, args)]
                elif position is None:
                    saved[name] = wanted
                elif position in op.operand_at or position in op.list_at:
                    saved[name] = _save(args[position])
                else:
                    saved[name] = _snapshot(args[position])
        return functools.partial(self._pull_back, saved, wanted)

    def _pull_back(self, saved: dict[str, Any], wanted: list[bool], g: Any) -> Sequence[Any]:
        facts = {name: _restore(value) for name, value in saved.items()}
        if self._is_joint:
            function, needs = self._parts[0]
            parts: Sequence[Any] = function(g, *[facts[name] for name in needs])
            return parts
        # The op converted its operands, so an integer or a float64 scalar must not widen `g`.
        dtype = FLOAT32 if g.dtype == COMPLEX64 else g.dtype
        for name, value in facts.items():
            is_operand = self._positions.get(name) in self._op.operand_at and value is not None
            if is_operand and getattr(value, "dtype", None) is not dtype:
                facts[name] = as_array(value, COMPLEX64 if np.iscomplexobj(value) else dtype)
        return [
            function(g, *[facts[name] for name in needs]) if is_wanted else None
            for (function, needs), is_wanted in zip(self._parts, wanted, strict=True)
        ]


_rules: dict[str, Rule] = {}


def rule(name: str, *partials: Callable[..., Any]) -> None:
    """Declares the gradient of the op `name`, as one function for each of its operands."""
    _rules[name] = Rule(dispatch.find(name), partials, is_joint=False)


def rule_of(name: str) -> Callable[[Function], Function]:
    """Like `rule`, as a decorator, for an op of one operand."""

    def decorate(function: Function) -> Function:
        rule(name, function)
        return function

    return decorate


def joint_rule(name: str) -> Callable[[Function], Function]:
    """Declares a function that returns the gradients of all the operands of the op `name`."""

    def decorate(function: Function) -> Function:
        _rules[name] = Rule(dispatch.find(name), [function], is_joint=True)
        return function

    return decorate


def find(op: Op) -> Rule | None:
    """Returns the rule of `op`. A composite needs none."""
    found = _rules.get(op.name)
    if found is None and isinstance(op, CustomOp) and op.gradient is not None:
        found = _rules[op.name] = Rule(op, [op.pull_back], is_joint=True)
    return found


def operands_of(op: Op, args: Sequence[Any]) -> list[Any]:
    """Returns the operands in the order of their gradients: the single ones, then the lists."""
    operands = [args[at] for at in op.operand_at]
    for at in op.list_at:
        operands += args[at]
    return operands


def masked(g: Array, mask: Any) -> Array:
    """Returns `g` where `mask` holds, and zero elsewhere, even where `g` is infinite or NaN."""
    # Multiplying the bits as integers does that, and several times faster than `np.where`.
    bits = np.asarray(g).view(f"i{g.itemsize}")
    return np.asarray(bits * mask).view(g.dtype)


def _save(value: Any) -> Any:
    if type(value) is list:
        return list(map(_save, value))
    return Saved(value) if type(value) is np.ndarray else value


def _restore(value: Any) -> Any:
    if type(value) is list:
        return list(map(_restore, value))
    if type(value) is not Saved:
        return value
    array = value.read()
    return cast(array, working_dtype(array.dtype))


def _snapshot(option: Any) -> Any:
    """Returns an index, a mask or another option, as a copy that later writes cannot reach."""
    if isinstance(option, np.ndarray | Tracked | Sparse):
        return dense(option).copy()
    if type(option) in (list, tuple):
        return type(option)(map(_snapshot, option))
    return option
