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
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any

import numpy as np

from ndbridge.gradients.graph import Pullback
from ndbridge.gradients.watch import Saved
from ndbridge.memory import context
from ndbridge.memory.dtypes import COMPLEX64, FLOAT32, HALVES, Array, cast
from ndbridge.memory.layout import Shape
from ndbridge.ops import dispatch
from ndbridge.ops.custom import CustomOp
from ndbridge.ops.dispatch import Op
from ndbridge.ops.operands import as_array
from ndbridge.ops.registry import Function
from ndbridge.ops.table import Tensor
from ndbridge.ops.values import Sparse, Tracked, dense

_IMMUTABLE = {"int", "float", "bool", "str", "int | None", "Shape", "Ends", "DType"}
"""The annotations of the options that need no copy."""


class Rule:
    """An op's gradient: a function for each operand, or if `is_joint`, one for them all."""

    def __init__(self, op: Op, functions: Sequence[Callable[..., Any]], is_joint: bool) -> None:
        self.op, self.functions, self.is_joint = op, functions, is_joint
        self.plan = functools.lru_cache(maxsize=64)(lambda *wanted: _Plan(self, wanted))
        """Takes, for each operand, whether its gradient is wanted."""


class _Plan:
    """What a rule saves and calls, for one choice of the operands whose gradient is wanted."""

    def __init__(self, rule: Rule, wanted: tuple[bool, ...]) -> None:
        op, self._is_joint = rule.op, rule.is_joint
        names = ["x" if name == "self" else name for name in op.signature.parameters]
        needs: list[str] = []
        self._calls: list[tuple[Callable[..., Any] | None, list[int]]] = []
        """Each function, and the places of its arguments among the facts."""
        for function, is_wanted in zip(
            rule.functions, (True,) if rule.is_joint else wanted, strict=True
        ):
            own = list(inspect.signature(function).parameters)[1:] if is_wanted else []
            needs += [name for name in own if name not in needs]
            self._calls.append((function if is_wanted else None, list(map(needs.index, own))))
        self._sources: list[tuple[int, Callable[[Any], Any] | None]] = []
        """For each fact, its place in [*arguments, result, operands], and how to keep it."""
        self._arrays: list[tuple[int, bool]] = []
        """The facts that are arrays, and whether each is converted as its op converted it."""
        for place, name in enumerate(needs):
            at = -1 if name == "shapes" else -2 if name.startswith("result") else names.index(name)
            is_operand = at in op.operand_at + op.list_at
            keep: Callable[[Any], Any] | None
            if is_operand or at == -2:
                self._arrays.append((place, is_operand and not rule.is_joint))
                keep = _save_second if name == "result_1" else _save
            elif at == -1 or at in op.index_at:
                keep = _shapes if at == -1 else _wrapped_copy
            else:
                kind = list(op.signature.parameters.values())[at].annotation
                keep = None if kind in _IMMUTABLE else _snapshot
            self._sources.append((at, keep))
        # A bound method is the smallest closure, and each object costs the garbage collector time.
        self._with_facts = functools.partial(MethodType, self._pull_back)
        self._without_facts = self._with_facts([])

    def bind(self, args: list[Any], result: Any, operands: list[Any]) -> Pullback:
        """Saves what the gradients will need of a call, whose arrays are plain."""
        if not self._sources:
            return self._without_facts
        facts, call = [], [*args, result, operands]
        for at, keep in self._sources:
            facts.append(call[at] if keep is None else keep(call[at]))
        return self._with_facts(facts)

    def _pull_back(self, facts: list[Any], g: Any) -> Sequence[Any]:
        if self._arrays:
            facts = facts.copy()
            for place, is_converted in self._arrays:
                saved = facts[place]
                facts[place] = _operand_like(saved, g) if is_converted else _restore(saved)
        g = list(map(Tensor, g)) if type(g) is list else Tensor(g)
        parts: list[Any] = []
        fact = facts.__getitem__
        for function, places in self._calls:
            parts.append(None if function is None else function(g, *map(fact, places)))
        return parts[0] if self._is_joint else parts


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


def _shapes(operands: list[Any]) -> list[Shape]:
    return [getattr(operand, "shape", ()) for operand in operands]


def _wrapped_copy(positions: Array) -> Tensor:
    return Tensor(context.adopt(positions.copy()))


def _save_second(results: list[Array]) -> Any:
    return _save(results[1])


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
    return Tensor(
        array if array.dtype is FLOAT32 or array.dtype not in HALVES else cast(array, FLOAT32)
    )


def _snapshot(option: Any) -> Any:
    """Returns an index, a mask or another option, as a copy that later writes cannot reach."""
    if option is None or type(option) in (int, slice):
        return option
    if isinstance(option, (np.ndarray, Tracked, Sparse)):
        return dense(option).copy()
    if type(option) in (list, tuple):
        return type(option)(map(_snapshot, option))
    return (
        {key: _snapshot(item) for key, item in option.items()} if type(option) is dict else option
    )
