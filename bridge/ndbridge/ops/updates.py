"""Ops that change several arrays in place, outside the graph, as optimizers do."""

import inspect
from collections.abc import Sequence
from typing import Any

from ndbridge.memory.dtypes import FLOAT32, HALVES, INEXACT, Array, cast, name_of
from ndbridge.ops import dispatch, plans, rules
from ndbridge.ops.plans import Plan
from ndbridge.ops.values import Tracked, dense, writable


class Update(dispatch.Op):
    """Reads its second operand, and changes the first and the rest, which have one shape.

    Its kernel gets 16-bit floats as float32. If the first operand keeps a gradient, that is zeroed.
    """

    def __init__(self, name: str, parameters: Sequence[inspect.Parameter], doc: str) -> None:
        super().__init__(name, parameters, rules.OWN, doc, writes=True, differentiable=False)
        self._changed_at = (0, *self.operand_at[2:])

    def _plan_of_call(self, given: tuple[Any, ...]) -> Plan:
        return self._run_checked, plans.unchanged

    def _run_checked(self, *given: Any) -> Any:
        args, target = self._checked(given), given[0]
        changed, narrow = [], []
        for at in self._changed_at:
            if args[at] is None:
                continue
            if getattr(args[at], "shape", None) != target.shape:
                raise ValueError(f"this update needs states of shape {target.shape}")
            args[at] = array = writable(args[at])
            changed.append(array)
            if array.dtype not in INEXACT:
                args[at] = _widen(array)
                narrow.append((array, args[at]))
        gradient = target.gradient if type(target) is Tracked else None
        spent = None if gradient is None else gradient.array
        if (recorder := dispatch.recorder) is not None:
            for array in changed if spent is None else (*changed, spent):
                recorder.note_write(array)
        args[1] = dense(args[1])
        self._follow_plan(args)
        for array, working in narrow:
            array[...] = cast(working, array.dtype)
        if spent is not None:
            spent.fill(0)
        return target


def _widen(array: Array) -> Array:
    if array.dtype not in HALVES:
        raise TypeError(f"an array of {name_of(array.dtype)} cannot hold the result of an update")
    return cast(array, FLOAT32)
