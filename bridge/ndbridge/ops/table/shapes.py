"""Ops that rearrange elements."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ndbridge.memory.dtypes import NUMBERS
from ndbridge.memory.layout import Ints, as_ints
from ndbridge.ops.axes import axes_of, axis_of
from ndbridge.ops.rules import KEEP, PROMOTE
from ndbridge.ops.table.declare import Operand, as_index, composite, primitive
from ndbridge.ops.table.elementwise import ElementwiseOps

if TYPE_CHECKING:
    from typing_extensions import Self

_MAX_SECTIONS = 1 << 24


class ShapeOps(ElementwiseOps):
    """Shape ops."""

    __slots__ = ()

    def __getitem__(self, index: Any) -> Self:
        return self._index(as_index(index))

    @primitive(KEEP, view=True)
    def reshape(self, shape: Ints) -> Self:
        """Gives the elements a new shape, in which one size may be -1. Copies if it must."""

    @primitive(KEEP, view=True)
    def transpose(self, axes: Ints | None = None) -> Self:
        """Puts the axes in the given order, or reverses them."""

    @primitive(KEEP, view=True)
    def broadcast(self, shape: Ints) -> Self:
        """Repeats axes of size 1 to fill `shape`, where -1 keeps a size. The view is read-only."""

    @primitive(KEEP, view=True)
    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Self:
        """Replaces two axes by their diagonal, as the last axis."""

    @primitive(KEEP, view=True)
    def _index(self, index: tuple[Any, ...]) -> Self:
        """Returns `self[index]`."""

    @primitive(KEEP)
    def flip(self, axes: Ints) -> Self:
        """Reverses the order along `axes`."""

    @primitive(KEEP)
    def roll(self, shifts: Ints, axes: Ints | None = None) -> Self:
        """Shifts along `axes`, or along the flattened array, and wraps around."""

    @primitive(KEEP)
    def tile(self, repeats: Ints, axis: int | None = None) -> Self:
        """Repeats the whole array: along `axis`, along every axis, or by one count an axis."""

    @primitive(KEEP)
    def repeat(self, repeats: Ints, axis: int | None = None) -> Self:
        """Repeats each element: along `axis`, along every axis, or by one count an axis."""

    @primitive(KEEP)
    def pad(self, padding: Ints, value: Operand = 0) -> Self:
        """Adds `value` before and after, in pairs from the last axis on. A negative count cuts."""

    @primitive(PROMOTE)
    def concat(self, others: Sequence[Operand], axis: int = 0) -> Self:
        """Joins this array and `others` along `axis`."""

    @composite(PROMOTE)
    def stack(self, others: Sequence[Operand], axis: int = 0) -> Self:
        """Joins this array and `others` along a new axis."""
        rest = [other.expand_dims(axis) for other in self._peers(others)]
        return self.expand_dims(axis).concat(rest, axis)

    @composite(KEEP, view=True, is_kernel=True)
    def flatten(self, start_axis: int = 0, end_axis: int = -1) -> Self:
        """Merges the axes from `start_axis` to `end_axis`. Copies if it must."""
        start, end = axis_of(start_axis, self.ndim), axis_of(end_axis, self.ndim) + 1
        if start >= end:
            raise ValueError(f"start axis {start_axis} comes after end axis {end_axis}")
        shape = self.shape
        return self.reshape((*shape[:start], math.prod(shape[start:end]), *shape[end:]))

    @composite(KEEP, view=True, is_kernel=True)
    def expand_dims(self, axis: int) -> Self:
        """Inserts an axis of size 1."""
        shape = self.shape
        at = axis_of(axis, len(shape) + 1)
        return self.reshape((*shape[:at], 1, *shape[at:]))

    @composite(KEEP, view=True, is_kernel=True)
    def squeeze(self, axes: Ints | None = None) -> Self:
        """Removes `axes`, or all axes of size 1. A lone axis of another size is left as it is."""
        shape = self.shape
        chosen = range(len(shape)) if axes is None else axes_of(axes, len(shape))
        kept = [size for axis, size in enumerate(shape) if size != 1 or axis not in chosen]
        if len(kept) + len(chosen) != len(shape) and isinstance(axes, Sequence):
            raise ValueError(f"axes {as_ints(axes)} of shape {shape} are not all of size 1")
        return self.reshape(kept)

    @composite(KEEP, view=True, is_kernel=True)
    def swap_axes(self, axis1: int, axis2: int) -> Self:
        """Exchanges two axes."""
        rank = self.ndim
        order = list(range(rank or 1))
        first, second = axis_of(axis1, rank), axis_of(axis2, rank)
        order[first], order[second] = second, first
        return self.transpose(order[:rank])

    @composite(KEEP, view=True, is_kernel=True)
    def split(self, sections: Ints, axis: int = 0) -> list[Self]:
        """Cuts along `axis` into a number of equal parts, or at a sequence of positions."""
        if not self.ndim:
            raise ValueError("a 0-d array cannot be split")
        along = axis_of(axis, self.ndim)
        size, before = self.shape[along], (slice(None),) * along
        if isinstance(sections, int) or not isinstance(sections, Sequence):
            if not 0 < sections <= _MAX_SECTIONS or size % sections:
                raise ValueError(f"an axis of {size} does not split into {sections} equal parts")
            cuts = [part * (size // sections) for part in range(sections)]
        else:
            cuts = [0, *as_ints(sections)]
            if cuts != sorted(cuts):
                raise ValueError(f"the positions {cuts[1:]} must be ascending, from 0")
        return [self[(*before, slice(*ends))] for ends in itertools.pairwise([*cuts, size])]

    @composite(KEEP)
    def rotate90(self, times: int = 1, axes: Ints = (0, 1)) -> Self:
        """Turns by `times` right angles, from the first of two `axes` toward the second."""
        plane = axes_of(axes, self.ndim)
        if len(plane) != 2:
            raise ValueError(f"a rotation needs two axes, not {as_ints(axes)}")
        flipped = self.flip([(), plane[1:], plane, plane[:1]][times % 4])
        return flipped.swap_axes(*plane) if times % 2 else flipped

    @composite(KEEP)
    def tile_to(self, shape: Ints) -> Self:
        """Tiles the last axes up to `shape`."""
        return self.tile(self._repeats_to(shape))

    @composite(KEEP)
    def repeat_to(self, shape: Ints) -> Self:
        """Repeats the elements of the last axes up to `shape`."""
        return self.repeat(self._repeats_to(shape))

    @composite(KEEP, NUMBERS)
    def diff(self, n: int = 1, axis: int = -1) -> Self:
        """Takes the difference of neighbours along `axis`, `n` times."""
        if n < 0 or not self.ndim:
            raise ValueError(f"cannot take {n} differences of an array of shape {self.shape}")
        result = self
        for _ in range(min(n, self.shape[axis_of(axis, self.ndim)])):
            after, before = result._along(axis, slice(1, None)), result._along(axis, slice(-1))
            result = after.neq(before) if self.dtype == bool else after - before
        return result

    def _along(self, axis: int, item: Any) -> Self:
        return self._index((slice(None),) * axis_of(axis, self.ndim) + (item,))

    def _peers(self, operands: Any) -> list[Self]:
        """Tells the type checker that a composite's operands have the type of its `self`."""
        return list(operands)

    def _repeats_to(self, shape: Ints) -> list[int]:
        wanted = as_ints(shape)
        if len(wanted) > self.ndim:
            raise ValueError(f"shape {wanted} has more axes than {self.shape}")
        pairs = list(zip(self.shape[: self.ndim - len(wanted)] + wanted, self.shape, strict=True))
        if any(not size or target % size for target, size in pairs):
            raise ValueError(f"shape {wanted} is not a multiple of {self.shape}")
        return [target // size for target, size in pairs]
