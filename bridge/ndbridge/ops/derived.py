"""The forms of an op that derive from it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndbridge.memory.dtypes import DType, cast, name_of
from ndbridge.ops import rules
from ndbridge.ops.dispatch import Op
from ndbridge.ops.operands import is_numeric_array
from ndbridge.ops.registry import kernels
from ndbridge.ops.values import dense, writable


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
        other = getattr(args[-1], "shape", ())
        if other and other != target.shape:
            shape = np.broadcast_shapes(target.shape, other)
            if shape != target.shape:
                raise ValueError(f"{self.name} gives shape {shape}, not {target.shape}")
        return dtype

    def write(self, args: list[Any]) -> None:
        target = writable(args[0])
        dtype = self.check_fit(args)
        operands = [dense(x) for x in args[:: self._order]]
        kernel = kernels[self.base.name, "numpy"]
        working = kernel.working_dtype(dtype)
        if isinstance(kernel.function, np.ufunc) and is_numeric_array(target):
            self._call(kernel, operands, working, out=target)
        else:
            target[...] = cast(np.asarray(self._call(kernel, operands, working)), target.dtype)
