"""Ops that choose elements by position."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ndbridge.memory.dtypes import DTypeLike
from ndbridge.ops.axes import axis_of
from ndbridge.ops.rules import INDEX, KEEP, OWN, PROMOTE
from ndbridge.ops.table.declare import Indices, Mask, Operand, as_index, composite, primitive
from ndbridge.ops.table.shapes import ShapeOps

if TYPE_CHECKING:
    from typing_extensions import Self


class IndexingOps(ShapeOps):
    """Indexing. An array of positions may have any real dtype."""

    __slots__ = ()

    def __setitem__(self, index: Any, value: Operand) -> None:
        self._assign(as_index(index), value)

    @primitive(KEEP, writes=True)
    def _assign(self, index: tuple[Any, ...], value: Operand) -> Self:
        """Does `self[index] = value`."""

    @primitive(KEEP, writes=True)
    def _assign_picked(self, index: Indices, axis: int, value: Operand) -> Self:
        """Writes `value` to the elements that `pick` would return."""

    @primitive(KEEP)
    def take(self, index: Indices) -> Self:
        """Returns the elements at positions of the flattened array, in the shape of `index`."""

    @primitive(KEEP)
    def put(self, index: Indices, value: Operand) -> Self:
        """Returns a copy with `value` at positions of the flattened array."""

    @primitive(KEEP)
    def gather(self, index: Indices, axis: int) -> Self:
        """Returns, in the shape of `index`, the elements at its positions along `axis`."""

    @primitive(KEEP)
    def scatter(self, index: Indices, value: Operand, axis: int) -> Self:
        """Returns a copy with `value` at the elements that `gather` would return."""

    @primitive(KEEP)
    def pick(self, index: Indices, axis: int = -1) -> Self:
        """Like `gather`, for an `index` that may leave out axes, which become axes of size 1."""

    @primitive(KEEP)
    def gather_nd(self, index: Indices) -> Self:
        """Returns `self[index[0], index[1], ...]`."""

    @primitive(KEEP)
    def _take_along(self, index: Indices, axis: int) -> Self:
        """Replaces `axis` by the slices at `index`, which must not be negative."""

    @primitive(KEEP, writes=True, differentiable=False)
    def _add_along(self, index: Indices, axis: int, slices: Operand) -> Self:
        """Adds `slices` to those that `_take_along` would return, as often as each occurs."""

    @primitive(KEEP, writes=True, differentiable=False)
    def _add_gathered(self, index: Indices, axis: int, values: Operand) -> Self:
        """Like `_add_along`, for the elements that `gather` or `pick` would return."""

    @primitive(KEEP, differentiable=False)
    def _sum_at(self, positions: Indices, size: int) -> Self:
        """Returns a vector of `size`, with the sum of the elements that have each position."""

    @primitive(KEEP, differentiable=False)
    def _head(self, count: int) -> Self:
        """Returns at most the first `count` elements of the flattened array, and reads no more."""

    @primitive(INDEX)
    def nonzero(self) -> Self:
        """Returns the coordinates of the non-zero elements, one row each."""

    @primitive(OWN, differentiable=False)
    def one_hot(
        self, depth: int, on_value: float = 1, off_value: float = 0, dtype: DTypeLike = "float32"
    ) -> Self:
        """Adds a last axis of size `depth`, with `on_value` at each element's class, in `dtype`."""

    @composite(KEEP)
    def boolean_mask(self, mask: Mask, axis: int = 0) -> Self:
        """Keeps what `mask` selects of the axes from `axis` on, as one axis."""
        (chosen,) = self._peers([mask])
        start = 0 if chosen.shape == self.shape else axis_of(axis, self.ndim)
        return self._along(start, chosen._get())

    @composite(KEEP)
    def sequence_mask(self, lengths: Indices, value: Operand = 0) -> Self:
        """Sets to `value` what lies past each row's length, in a (batch, steps, ...) array."""
        (ends,) = self._peers([lengths])
        if self.ndim < 2 or ends.shape != self.shape[:1]:
            raise ValueError(f"lengths of shape {ends.shape} do not fit sequences {self.shape}")
        inside = ends.expand_dims(1) > np.arange(self.shape[1])
        return self._select(inside.reshape(inside.shape + (1,) * (self.ndim - 2)), value)

    @composite(PROMOTE)
    def where(self, condition: Mask, other: Operand) -> Self:
        """Takes `self` where `condition` holds, else `other`. A 1-d condition may choose rows."""
        (chosen,) = self._peers([condition])
        if chosen.ndim == 1 and chosen.shape == self.shape[:1]:
            chosen = chosen.reshape(chosen.shape + (1,) * (self.ndim - 1))
        return self._select(chosen, other)
