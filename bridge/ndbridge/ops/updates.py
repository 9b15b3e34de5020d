"""Ops that change several arrays in place, outside the graph, as optimizers do."""

import inspect
from collections.abc import Sequence
from typing import Any

from ndbridge.memory.dtypes import FLOAT32, HALVES, INEXACT, Array, cast, name_of
from ndbridge.ops import dispatch, plans, rules, selection
from ndbridge.ops.plans import Plan
from ndbridge.ops.values import Tracked, dense, writable


class Update(dispatch.Op):
    """Reads its second operand, and changes the first and the rest, which have one shape.

    Its kernel gets 16-bit floats as float32. If the first operand keeps a gradient, that is zeroed.
    """

    def __init__(self, name: str, parameters: Sequence[inspect.Parameter], doc: str) -> None:
        super().__init__(name, parameters, rules.OWN, doc, writes=True, differentiable=False)
        self._changed_at = (0, *self.operand_at[2:])

    def _run_complete(self, *given: Any) -> Any:
        args, target, recorder = [*given, *self.defaults[len(given) :]], given[0], dispatch.recorder
        shape, narrow = target.shape, []
        for at in self._changed_at:
            if args[at] is None:
                continue
            if getattr(args[at], "shape", None) != shape:
                raise ValueError(f"this update needs states of shape {shape}")
            args[at] = array = writable(args[at])
            if array.dtype is not FLOAT32 and array.dtype not in INEXACT:
                args[at] = _widen(array)
                narrow.append((array, args[at]))
        gradient = target.gradient if type(target) is Tracked else None
        spent = None if gradient is None else gradient.array
        if recorder is not None:
            for value in [spent, *[given[at] for at in self._changed_at if at < len(given)]]:
                if value is not None:
                    recorder.note_write(dense(value))
        args[1] = dense(args[1])
        self.run_plain(*args)
        for array, working in narrow:
            array[...] = cast(working, array.dtype)
        if spent is not None:
            spent.fill(0)
        return target

    def _plan_of_call(self, given: tuple[Any, ...]) -> Plan:
        self._checked(given)
        return self._run_complete, plans.unchanged

    def _plan(self, args: list[Any]) -> Plan:
        found = selection.select(self.name, None, self.operands(args))
        return self._in_turn(found, None, args), plans.unchanged


def _widen(array: Array) -> Array:
    if array.dtype not in HALVES:
        raise TypeError(f"an array of {name_of(array.dtype)} cannot hold the result of an update")
    return cast(array, FLOAT32)
