"""NumPy's spelling of the ops, for the Python NDArray."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ndbridge.memory import context
from ndbridge.memory.dtypes import (
    BFLOAT16,
    BOOL,
    FLOAT32,
    FLOAT64,
    HALVES,
    Array,
    DTypeLike,
    cast,
    name_of,
)
from ndbridge.memory.layout import Ints, as_ints
from ndbridge.ops import quiet, rules
from ndbridge.ops.axes import reduced_axes
from ndbridge.ops.table import AllOps
from ndbridge.ops.table.declare import Operand, as_value
from ndbridge.ops.values import dense

if TYPE_CHECKING:
    from typing_extensions import Self


def _numpy_keywords(method: Callable[..., Any]) -> Callable[..., Any]:
    """Lets an op that has `axes` and `keep_dims` take `axis`, `keepdims` and `dtype` too."""

    @functools.wraps(method)
    def forward(self: AllOps, *args: Any, dtype: DTypeLike | None = None, **named: Any) -> Any:
        if named.get("axis") == ():  # To NumPy that is no axis, and to DJL every axis.
            self, named = self.expand_dims(-1), {"axis": -1}
        for theirs, ours in ("axis", "axes"), ("keepdims", "keep_dims"):
            if theirs in named and ours not in named:
                named[ours] = named.pop(theirs)
        if dtype is None:
            return method(self, *args, **named)
        return method(self.to_type(dtype), *args, **named).to_type(dtype)

    return forward


class NumPyMethods(AllOps):
    """The methods and operators of a NumPy array. They are made of ops, so gradients flow."""

    __slots__ = ()

    sum = _numpy_keywords(AllOps.sum)
    prod = _numpy_keywords(AllOps.prod)
    max = _numpy_keywords(AllOps.max)
    min = _numpy_keywords(AllOps.min)
    norm = _numpy_keywords(AllOps.norm)

    @_numpy_keywords
    def mean(self, axes: Ints | None = None, keep_dims: bool = False) -> Self:
        """Averages. The mean of integers or booleans is float64."""
        return AllOps.mean(self._inexact(), axes, keep_dims)

    def var(self, axis: Ints | None = None, *, ddof: float = 0, keepdims: bool = False) -> Self:
        """Returns the variance: the sum of squared deviations over their count less `ddof`."""
        values = self.to_type(FLOAT32) if self.dtype in HALVES else self._inexact()
        squares = (values - values.mean(axis=axis, keepdims=True)).abs().square()
        variance: Self = squares.mean(axis=axis, keepdims=keepdims)
        if ddof and variance.size:
            count = self.size // variance.size
            variance = variance * (count / (count - ddof) if count > ddof else math.inf)
        return variance.to_type(self.dtype) if self.dtype in HALVES else variance

    def std(self, axis: Ints | None = None, *, ddof: float = 0, keepdims: bool = False) -> Self:
        """Returns the root of `var`."""
        return self.var(axis, ddof=ddof, keepdims=keepdims).sqrt()

    def any(self, axis: Ints | None = None, *, keepdims: bool = False) -> Self:
        """Tests that some element is non-zero."""
        if axis is None and not keepdims:
            return super().any()
        count: Self = self.to_type(BOOL).sum(axis=axis, keepdims=keepdims)
        return count > 0

    def all(self, axis: Ints | None = None, *, keepdims: bool = False) -> Self:
        """Tests that every element is non-zero."""
        if axis is None and not keepdims:
            return super().all()
        return self.logical_not().any(axis, keepdims=keepdims).logical_not()

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> Self:
        """Returns the first position of the largest element."""
        return self._with_kept_axes(self.arg_max(axis), axis, keepdims)

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> Self:
        """Returns the first position of the smallest element."""
        return self._with_kept_axes(self.arg_min(axis), axis, keepdims)

    def argsort(self, axis: int | None = -1) -> Self:
        """Returns the positions that sort `axis`, or the flattened array."""
        return self.ravel().arg_sort() if axis is None else self.arg_sort(axis)

    def cumsum(self, axis: int | None = None) -> Self:
        """Returns the running sum along `axis`, or of the flattened array."""
        return self.cum_sum(axis)

    def cumprod(self, axis: int | None = None) -> Self:
        """Returns the running product along `axis`, or of the flattened array."""
        return self.ravel().cum_prod(0) if axis is None else self.cum_prod(axis)

    def reshape(self, shape: Ints, *more: int) -> Self:
        """Gives the elements a new shape, in which one size may be -1. Copies if it must."""
        return super().reshape((*as_ints(shape), *more) if more else shape)

    def transpose(self, axes: Ints | None = None, *more: int) -> Self:
        """Puts the axes in the given order, or reverses them."""
        return super().transpose((*as_ints(axes), *more) if axes is not None else None)

    def swapaxes(self, axis1: int, axis2: int) -> Self:
        """Exchanges two axes."""
        return self.swap_axes(axis1, axis2)

    def squeeze(self, axes: Ints | None = None, *, axis: Ints | None = None) -> Self:
        """Removes `axes`, or all axes of size 1."""
        return super().squeeze(axes if axis is None else as_ints(axis))

    def ravel(self) -> Self:
        """Returns the elements along one axis. Copies if it must."""
        return self.reshape(self.size)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Self:
        """Converts to `dtype`. Without `copy`, an array that has it already is not copied."""
        return self.to_type(dtype, copy)

    def copy(self) -> Self:
        """Returns a copy."""
        return self.duplicate()

    def fill(self, value: Operand) -> None:
        """Sets every element to `value`."""
        self[...] = value

    def clip(
        self,
        low: Operand | None = None,
        high: Operand | None = None,
        *,
        min: Operand | None = None,
        max: Operand | None = None,
    ) -> Self:
        """Limits each element to the range from `low` to `high`, of which one may be left out."""
        low, high = low if min is None else min, high if max is None else max
        if low is None:
            return self.copy() if high is None else self.minimum(high)
        return self.maximum(low) if high is None else super().clip(low, high)

    def round(self, decimals: int = 0) -> Self:
        """Rounds to `decimals` places, and a half to the even digit."""
        if not decimals:
            return super().round()
        rounded = quiet.new_context().run(np.round, self._readable(), decimals)
        return self._wrap(context.adopt(cast(np.asarray(rounded), self.dtype)))

    @property
    def T(self) -> Self:  # noqa: N802
        """A view with the axes reversed."""
        return self.transpose()

    @property
    def mT(self) -> Self:  # noqa: N802
        """A view with the last two axes exchanged."""
        return self.swap_axes(-2, -1)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        """The bytes of one element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes of a dense copy."""
        return self.size * self.itemsize

    def item(self, *index: Any) -> Any:
        """Returns the only element, or the one at `index`, as a Python scalar."""
        return self._readable().item(*index)

    def tolist(self) -> Any:
        """Returns the elements as nested lists."""
        return self._readable().tolist()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            kind = f"{name_of(self.dtype)} of shape {self.shape}"
            raise TypeError(f"only a 0-d integer array is an index, not {kind}")
        return operator.index(self.item())

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self.item(), ndigits)

    def __format__(self, spec: str) -> str:
        return super().__format__(spec) if self.ndim else format(self._readable()[()], spec)

    def __contains__(self, value: Operand) -> bool:
        return bool(self.eq(value).any())

    def __pos__(self) -> Self:
        return self.copy()

    def __floordiv__(self, other: Operand) -> Self:
        return self._floor_divide(self, other)

    def __rfloordiv__(self, other: Operand) -> Self:
        return self._floor_divide(other, self)

    def __ifloordiv__(self, other: Operand) -> Self:
        quotient = self // other
        if rules.category(quotient.dtype) > rules.category(self.dtype):
            raise TypeError(f"an array of {name_of(self.dtype)} cannot hold {quotient.dtype}")
        self[...] = quotient
        return self

    def __divmod__(self, other: Operand) -> tuple[Self, Self]:
        return self // other, self % other

    def __rdivmod__(self, other: Operand) -> tuple[Self, Self]:
        return self.__rfloordiv__(other), self.rmod(other)

    def _floor_divide(self, *operands: Operand) -> Self:
        """DJL has no such op. The result is a constant, as the quotient's slope is zero."""
        values = [dense(as_value(operand)) for operand in operands]
        dtype = rules.common(values)
        working = FLOAT32 if dtype == BFLOAT16 else dtype
        if dtype.kind in "iu":
            # NumPy refuses a Python int that does not fit, where a cast would wrap it around.
            values = [int(value) if rules.tier(value) else value for value in values]
            if np.size(values[0]) and not np.all(values[1]):
                raise ValueError("integer division by zero")
        x, y = (value if rules.is_scalar(value) else cast(value, working) for value in values)
        quotient = quiet.new_context().run(lambda: np.floor_divide(x, y, dtype=working))
        return self._wrap(context.adopt(cast(np.asarray(quotient), dtype)))

    def _with_kept_axes(self, result: Self, axis: int | None, keepdims: bool) -> Self:
        if not keepdims:
            return result
        gone = reduced_axes(axis, self.ndim)
        return result.reshape([1 if at in gone else size for at, size in enumerate(self.shape)])

    def _inexact(self) -> Self:
        return self.to_type(FLOAT64) if self.dtype.kind in "biu" else self

    def _readable(self) -> Array:
        """Returns the elements in one of NumPy's own dtypes."""
        array: Array = dense(self._get())
        return cast(array, FLOAT32) if array.dtype == BFLOAT16 else array
