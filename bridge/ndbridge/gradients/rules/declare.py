"""How a rule is declared, and how it gets what it needs of the forward call.

A rule is a function from `g`, the gradient of an op's result, to that of an operand. Its other
parameters name what it needs, and only that is saved:

- a parameter of the op, with `x` for `self`
- `result`, or `result_1` for only the second of several
- `shapes`, those of the operands.

Arrays come as `Tensor`s, and a rule computes only with their ops, so that any kernel can serve it.
It must write to none of them, and may return any of them. The walk sums what it returns over the
axes that were broadcast, and converts it to the operand's dtype. For an op with several results,
`g` and `result` are lists.
"""

import functools
import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ndbridge.gradients.graph import Pullback, working_dtype
from ndbridge.gradients.watch import Saved
from ndbridge.memory.dtypes import COMPLEX64, FLOAT32, Array, cast
from ndbridge.ops import dispatch
from ndbridge.ops.custom import CustomOp
from ndbridge.ops.dispatch import Op
from ndbridge.ops.operands import as_array
from ndbridge.ops.registry import Function
from ndbridge.ops.table import Tensor
from ndbridge.ops.values import Sparse, Tracked, dense

_Fetch: TypeAlias = Callable[[list[Any], Any], Any]
"""Gets one thing that a rule needs, from a call's arguments and its result."""


class Rule:
    """An op's gradient: a function for each operand, or if `is_joint`, one for them all."""

    def __init__(self, op: Op, functions: Sequence[Callable[..., Any]], is_joint: bool) -> None:
        self._is_joint = is_joint
        self._parts = [(f, list(inspect.signature(f).parameters)[1:]) for f in functions]
        names = ["x" if name == "self" else name for name in op.signature.parameters]
        self._operands = {names[at] for at in op.operand_at + op.list_at}
        self._fetchers: dict[str, _Fetch] = {
            "result": lambda args, result: _save(result),
            "result_1": lambda args, result: _save(result[1]),
            "shapes": lambda args, result: list(map(_shape, operands_of(op, args))),
        }
        for at, name in enumerate(names):
            self._fetchers[name] = _argument(at, _save if name in self._operands else _snapshot)
        self._positions = {names[at] for at in op.index_at}
        self._needs = functools.lru_cache(maxsize=64)(self._find_needs)

    def bind(self, args: list[Any], result: Any, edges: Sequence[object]) -> Pullback:
        """Saves what the gradients of the operands that have an edge will need."""
        wanted = tuple(map(bool, edges))
        saved = {name: fetch(args, result) for name, fetch in self._needs(wanted)}
        return functools.partial(self._pull_back, saved, wanted)

    def _find_needs(self, wanted: tuple[bool, ...]) -> list[tuple[str, _Fetch]]:
        parts = self._parts if self._is_joint else itertools.compress(self._parts, wanted)
        return list({name: self._fetchers[name] for _, needs in parts for name in needs}.items())

    def _pull_back(self, saved: dict[str, Any], wanted: tuple[bool, ...], g: Any) -> Sequence[Any]:
        facts = saved.copy()
        for name, value in saved.items():
            if name in ("result", "result_1"):
                facts[name] = _restore(value)
            elif name in self._operands:
                is_plain = self._is_joint or type(g) is list
                facts[name] = _restore(value) if is_plain else _operand_like(value, g)
            elif name in self._positions:
                facts[name] = Tensor(value)
        g = list(map(Tensor, g)) if type(g) is list else Tensor(g)
        if self._is_joint:
            function, needs = self._parts[0]
            parts: Sequence[Any] = _unwrap(function(g, *map(facts.get, needs)))
            return parts
        return [
            _unwrap(function(g, *map(facts.get, needs))) if is_wanted else None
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
        found = _rules[op.name] = Rule(op, [functools.partial(_ask_user, op)], is_joint=True)
    return found


def _ask_user(op: CustomOp, g: Any, inputs: list[Any], params: Any) -> list[Any]:
    return op.pull_back(_unwrap(g), _unwrap(inputs), params)


def operands_of(op: Op, args: Sequence[Any]) -> list[Any]:
    """Returns the operands in the order of their gradients: the single ones, then the lists."""
    operands = [args[at] for at in op.operand_at]
    for at in op.list_at:
        operands += args[at]
    return operands


def _argument(at: int, keep: Callable[[Any], Any]) -> _Fetch:
    return lambda args, result: keep(args[at])


def _shape(operand: Any) -> Any:
    return getattr(operand, "shape", ())


def _operand_like(saved: Any, g: Array) -> Tensor | None:
    """Converts an operand as its op did, so that an integer or a double does not widen `g`."""
    operand = saved.read() if type(saved) is Saved else saved
    if type(operand) is np.ndarray and operand.dtype is g.dtype:
        return Tensor(operand)
    if operand is None:
        return None
    if np.iscomplexobj(operand):
        return Tensor(as_array(operand, COMPLEX64))
    return Tensor(as_array(operand, FLOAT32 if g.dtype == COMPLEX64 else g.dtype))


def _unwrap(value: Any) -> Any:
    if type(value) is list:
        return list(map(_unwrap, value))
    return dense(value._value) if type(value) is Tensor else value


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
    return Tensor(cast(array, working_dtype(array.dtype)))


def _snapshot(option: Any) -> Any:
    """Returns an index, a mask or another option, as a copy that later writes cannot reach."""
    if isinstance(option, (np.ndarray, Tracked, Sparse)):
        return dense(option).copy()
    if type(option) in (list, tuple):
        return type(option)(map(_snapshot, option))
    return (
        {key: _snapshot(item) for key, item in option.items()} if type(option) is dict else option
    )
