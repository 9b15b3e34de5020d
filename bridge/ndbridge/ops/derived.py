"""The forms of an op that derive from it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndbridge import _native
from ndbridge.memory.dtypes import Array, DType, cast, name_of
from ndbridge.ops import plans, rules, selection
from ndbridge.ops.dispatch import Op
from ndbridge.ops.plans import Plan, Step
from ndbridge.ops.values import writable


class Derived(Op):
    """The in-place or the reversed form of another op, or both."""

    def __init__(self, base: Op, name: str, *, in_place: bool, reverse: bool) -> None:
        form = "reversed, " * reverse + "in place, " * in_place
        parameters = list(base.signature.parameters.values())
        doc = f"`{base.name}`, {form[:-2]}."
        super().__init__(name, parameters, base.rule, doc, writes=in_place)
        self.base = base
        self._order = -1 if reverse else 1
        if not in_place:
            self.run = self.result

    def result(self, *args: Any) -> Any:
        """Returns the result as a new array."""
        return self.base.run(*args[:: self._order])

    def check_fit(self, args: Sequence[Any]) -> DType:
        """Returns the dtype to compute in, if the result fits the first argument."""
        target, dtype = args[0], self.compute_dtype(args)
        assert dtype is not None
        if rules.category(dtype) > rules.category(target.dtype):
            raise TypeError(
                f"{self.name} gives {name_of(dtype)}, which an array of "
                f"{name_of(target.dtype)} cannot hold"
            )
        self._check_shape(target, args[-1])
        return dtype

    def _check_shape(self, target: Array, operand: Any) -> None:
        other = getattr(operand, "shape", ())
        if other and other != target.shape:
            shape = np.broadcast_shapes(target.shape, other)
            if shape != target.shape:
                raise ValueError(f"{self.name} gives shape {shape}, not {target.shape}")

    def _plan(self, args: list[Any]) -> Plan:
        dtype, order = self.check_fit(args), self._order
        *compiled, kernel = selection.select(self.base.name, dtype, self.operands(args))
        compute = self._converting(kernel, dtype, args[::order])

        def replace(*operands: Any) -> Any:
            target = writable(operands[0])
            self._check_shape(target, operands[-1])
            target[...] = cast(np.asarray(compute(*operands[::order])), target.dtype)
            return target

        def overwrite(*operands: Any) -> Any:
            try:
                return compute(*operands[::order], operands[0])
            except ValueError:
                self._check_shape(writable(operands[0]), operands[-1])
                raise

        # A ufunc takes its target as one more argument, and checks it.
        is_direct = isinstance(kernel.function, np.ufunc) and args[0].dtype in kernel.dtypes
        write: Step = overwrite if is_direct and args[0].ndim else replace
        if compiled and compiled[0].is_ufunc:
            first = self._converting(compiled[0], dtype, args[::order])
            write = _native.either(lambda *given: first(*given[::order], given[0]), 0, write)
        return write, plans.unchanged
