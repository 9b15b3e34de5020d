"""Ops that reduce, accumulate or order the elements along axes."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ndbridge.memory.dtypes import BOOL, FLOATS, HALVES, INEXACT, NUMBERS, ORDERED, DTypeLike
from ndbridge.memory.layout import Ints, as_ints
from ndbridge.ops.axes import axes_of, axis_of
from ndbridge.ops.rules import INDEX, KEEP, OWN, SUM, TEST
from ndbridge.ops.table.declare import composite, primitive
from ndbridge.ops.table.indexing import IndexingOps

if TYPE_CHECKING:
    from typing_extensions import Self


class ReductionOps(IndexingOps):
    """Reductions. Without `axes` they take in the whole array."""

    __slots__ = ()

    @primitive(SUM)
    def sum(self, axes: Ints | None = None, keep_dims: bool = False) -> Self:
        """Adds up."""

    @primitive(SUM)
    def prod(self, axes: Ints | None = None, keep_dims: bool = False) -> Self:
        """Multiplies up."""

    @primitive(KEEP)
    def mean(self, axes: Ints | None = None, keep_dims: bool = False) -> Self:
        """Averages. Integers must be converted first."""

    @primitive(KEEP)
    def max(self, axes: Ints | None = None, keep_dims: bool = False) -> Self:
        """Returns the largest element. NaN wins."""

    @primitive(KEEP)
    def min(self, axes: Ints | None = None, keep_dims: bool = False) -> Self:
        """Returns the smallest element. NaN wins."""

    @primitive(INDEX)
    def arg_max(self, axis: int | None = None) -> Self:
        """Returns the first position of the largest element."""

    @primitive(INDEX)
    def arg_min(self, axis: int | None = None) -> Self:
        """Returns the first position of the smallest element."""

    @primitive(TEST)
    def all(self) -> Self:
        """Tests that every element is non-zero."""

    @primitive(TEST)
    def any(self) -> Self:
        """Tests that some element is non-zero."""

    @primitive(SUM)
    def cum_sum(self, axis: int | None = None) -> Self:
        """Returns the running sum along `axis`, or of the flattened array."""

    @primitive(SUM)
    def _cum_prod(self, axis: int) -> Self:
        """Returns the running product along `axis`."""

    @primitive(KEEP)
    def _vector_norm(self, order: float, axes: Ints | None, keep_dims: bool) -> Self:
        """Returns the `order`-norm of the elements along `axes`."""

    @primitive(KEEP)
    def sort(self, axis: int = -1) -> Self:
        """Sorts along `axis`, with NaN last."""

    @primitive(INDEX)
    def arg_sort(self, axis: int = -1, ascending: bool = True) -> Self:
        """Returns the positions that sort `axis`. Descending is the ascending order reversed."""

    @primitive(INDEX)
    def _top_positions(self, k: int, axis: int, largest: bool) -> Self:
        """Returns the positions of the `k` largest or smallest elements, best first."""

    @primitive(KEEP)
    def unique(
        self,
        axis: int | None = None,
        sort: bool = True,
        return_inverse: bool = False,
        return_counts: bool = False,
    ) -> list[Self]:
        """Returns the sorted distinct elements or slices, their inverse and their counts.

        Without an axis, what was not asked for comes back empty.
        """

    @composite(TEST, NUMBERS)
    def none(self) -> Self:
        """Tests that every element is zero."""
        return self.any().logical_not()

    @composite(INDEX, NUMBERS)
    def count_nonzero(self, axis: int | None = None) -> Self:
        """Counts the non-zero elements."""
        return self.to_type(BOOL).sum(axis)

    @composite(OWN)
    def cum_prod(self, axis: int, dtype: DTypeLike | None = None) -> Self:
        """Returns the running product along `axis`, in `dtype`, or else by the rule `sum`."""
        if dtype is None:
            return self._cum_prod(axis)
        return self.to_type(dtype)._cum_prod(axis).to_type(dtype)

    @composite(SUM, NUMBERS)
    def trace(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Self:
        """Adds up a diagonal."""
        return self.diagonal(offset, axis1, axis2).sum(-1)

    @composite(KEEP, ORDERED)
    def top_k(self, k: int, axis: int = -1, largest: bool = True, sort: bool = True) -> list[Self]:
        """Returns the `k` largest or smallest elements, best first, and their int64 positions."""
        positions = self._top_positions(k, axis, largest)
        return [self.gather(positions, axis), positions]

    @composite(KEEP, ORDERED)
    def median(self, axes: Ints = -1) -> Self:
        """Returns the middle element, or the lower of two, along the last axis or `axes`."""
        ordered = self._sorted_over(axes)
        return ordered._spread_nan(ordered[..., (ordered.shape[-1] - 1) // 2])

    @composite(KEEP, FLOATS)
    def percentile(self, percent: float, axes: Ints = -1) -> Self:
        """Interpolates the value below which `percent` of the last axis, or of `axes`, lies."""
        if not 0 <= percent <= 100:
            raise ValueError(f"a percentile lies between 0 and 100, not at {percent}")
        ordered = self._sorted_over(axes)
        rank = float(percent) / 100 * (ordered.shape[-1] - 1)
        low, high = ordered[..., math.floor(rank)], ordered[..., math.ceil(rank)]
        return ordered._spread_nan(low + (high - low) * (rank % 1))

    @composite(KEEP, INEXACT | HALVES)
    def norm(self, order: float = 2, axes: Ints | None = None, keep_dims: bool = False) -> Self:
        """Returns the `order`-norm of the elements along `axes`, taken as one vector."""
        return self._vector_norm(order, axes, keep_dims)

    @composite(KEEP, INEXACT)
    def normalize(self, exponent: float = 2, axis: int = 1, eps: float = 1e-12) -> Self:
        """Divides by the `exponent`-norm along `axis`, or by `eps` if that is larger."""
        return self / self._vector_norm(exponent, axis_of(axis, self.ndim), True).maximum(eps)

    def _sorted_over(self, axes: Ints) -> Self:
        """Returns the array with `axes` merged into its last axis, and that sorted."""
        merged = axes_of(axes, self.ndim)
        kept = [axis for axis in range(self.ndim) if axis not in merged]
        count = math.prod(self.shape[axis] for axis in merged)
        if not count or not as_ints(axes):
            raise ValueError(f"axes {as_ints(axes)} of shape {self.shape} hold no element")
        shape = [self.shape[axis] for axis in kept]
        return self.transpose([*kept, *merged]).reshape([*shape, count]).sort()

    def _spread_nan(self, statistic: Self) -> Self:
        last = self[..., -1]
        return last._select(last.is_nan(), statistic)
