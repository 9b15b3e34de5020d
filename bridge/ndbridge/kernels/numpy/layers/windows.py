"""The windows of convolution and pooling, a tile at a time, so that scratch memory stays small.

Arrays are (batch, channel, ...). A tile is an index into the result, and its patch is the part of
the padded input that its windows cover.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ndbridge.kernels.numpy.blocks import Block
from ndbridge.memory.dtypes import Array
from ndbridge.memory.layout import Ends, Shape

_CACHED = 1 << 18
"""About how many elements are unrolled at a time."""
_LEAST_WINDOWS = 64
"""Fewer windows of all the channels would not pay for reading a convolution's filters."""


@dataclass(frozen=True)
class Windows:
    """Where the windows lie in an array of `shape`."""

    shape: Shape
    window: Shape
    stride: Shape
    ends: Ends
    dilation: Shape

    @property
    def counts(self) -> Shape:
        """How many windows there are along each spatial axis."""
        axes = zip(self.shape[2:], self.ends, self._reaches(), self.stride, strict=True)
        return tuple((size + sum(ends) - reach) // step + 1 for size, ends, reach, step in axes)

    def tiles(self, all_channels: bool) -> Iterator[Block]:
        """Yields the tiles. With `all_channels`, none cuts the channels."""
        room = _CACHED // max(math.prod(self.window), math.prod(self.stride))
        room = max(room // self.shape[1], _LEAST_WINDOWS) if all_channels else room
        cuts: list[list[slice]] = []
        for size in reversed((self.shape[0], 1 if all_channels else self.shape[1], *self.counts)):
            step = max(1, min(size, room))
            room //= step
            cuts.insert(0, [slice(at, min(at + step, size)) for at in range(0, size, step)])
        if all_channels:
            cuts[1] = [slice(None)]
        return itertools.product(*cuts)

    def patch(self, x: Array, tile: Block, fill: float) -> Array:
        """Returns a view of `x`, or a copy padded with `fill`."""
        sizes, source, target = self._overlap(tile)
        part = x[source]
        if part.shape[2:] == sizes:
            return part
        padded = np.full((*part.shape[:2], *sizes), fill, x.dtype)
        padded[target] = part
        return padded

    def view(self, patch: Array) -> Array:
        """Returns a view of a patch as (batch, channel, *place in window, *window's)."""
        axes = zip(patch.shape[2:], self._reaches(), self.stride, strict=True)
        counts = [(size - reach) // step + 1 for size, reach, step in axes]
        gaps = zip((*self.dilation, *self.stride), patch.strides[2:] * 2, strict=True)
        strides = (*patch.strides[:2], *[gap * stride for gap, stride in gaps])
        shape = (*patch.shape[:2], *self.window, *counts)
        return np.lib.stride_tricks.as_strided(patch, shape, strides)

    def add_back(self, total: Array, tile: Block, terms: Array) -> None:
        """Adds `terms`, which are shaped like the tile's `view`, to the elements that it shows."""
        sizes, source, target = self._overlap(tile)
        rank, part = len(sizes), total[source]
        is_inside = part.shape[2:] == sizes
        patch = part if is_inside else np.zeros((*part.shape[:2], *sizes), total.dtype)
        view = self.view(patch)
        # No elements overlap at one place of all the windows, or in one window.
        first = 2 if math.prod(self.window) <= math.prod(view.shape[-rank:]) else 2 + rank
        for place in np.ndindex(view.shape[first : first + rank]):
            index: tuple[slice | int, ...] = (*[slice(None)] * first, *place)
            elements = view[index]
            elements += terms[index]
        if not is_inside:
            part += patch[target]

    def _reaches(self) -> list[int]:
        return [(size - 1) * gap + 1 for size, gap in zip(self.window, self.dilation, strict=True)]

    def _overlap(self, tile: Block) -> tuple[Shape, Block, Block]:
        """Returns the sizes of a patch, and where the array and the patch have the same part."""
        sizes, source, target = [], list(tile[:2]), [slice(None)] * 2
        axes = zip(tile[2:], self.shape[2:], self.ends, self._reaches(), self.stride, strict=True)
        for cut, size, (before, _), reach, step in axes:
            start, end = cut.start * step - before, (cut.stop - 1) * step + reach - before
            first = max(start, 0)
            last = max(min(end, size), first)
            sizes.append(end - start)
            source.append(slice(first, last))
            target.append(slice(first - start, last - start))
        return tuple(sizes), tuple(source), tuple(target)
