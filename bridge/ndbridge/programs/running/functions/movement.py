"""Ops that put the same elements in another shape or order, or repeat them."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from ndbridge.ops.axes import axes_of, axis_of
from ndbridge.ops.table import Tensor
from ndbridge.programs.running.functions.declare import (
    Numbers,
    integer,
    ints,
    op,
    padded,
    pick,
    require,
    where,
)

_OPEN_ENDS = (2**31 - 1, 2**63 - 1)


@op("Reshape")
def reshape(x: Tensor, shape: Numbers, *, allowzero: int = 0) -> Tensor:
    """Unless it is allowed as a size, 0 keeps the size that the axis has."""
    sizes = ints(shape)
    return x.reshape(sizes if allowzero else [size or x.shape[at] for at, size in enumerate(sizes)])


@op("Flatten")
def flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    require(abs(axis) <= x.ndim, f"shape {x.shape} has no axis {axis}")
    return x.reshape((math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@op("Squeeze")
def squeeze(x: Tensor, axes: Numbers = ()) -> Tensor:
    return x.squeeze(ints(axes) or None)


@op("Unsqueeze")
def unsqueeze(x: Tensor, axes: Numbers) -> Tensor:
    rank, sizes = x.ndim + len(ints(axes)), iter(x.shape)
    added = axes_of(ints(axes), rank)
    return x.reshape([1 if axis in added else next(sizes) for axis in range(rank)])


@op("Transpose")
def transpose(x: Tensor, *, perm: Sequence[int] | None = None) -> Tensor:
    return x.transpose(perm)


@op("Concat")
def concat(first: Tensor, *others: Tensor, axis: int) -> Tensor:
    return first.concat(others, axis) if others else first


@op("Split")
def split(
    x: Tensor, split: Numbers = (), *, axis: int = 0, num_outputs: int = 0, outputs: int
) -> tuple[Tensor, ...]:
    size, sizes = x.shape[axis], ints(split)
    if not sizes:
        part = -(-size // outputs)
        sizes = [*[part] * (outputs - 1), size - part * (outputs - 1) if num_outputs else part]
    fits = len(sizes) == outputs and sum(sizes) == size and min(sizes) >= 0
    require(fits, f"an axis of size {size} does not split into {sizes}")
    return tuple(x.split(list(itertools.accumulate(sizes[:-1])), axis))


@op("Slice")
def slice_(
    x: Tensor,
    starts: Numbers,
    ends: Numbers,
    axes: Numbers | None = None,
    steps: Numbers | None = None,
) -> Tensor:
    index, firsts = [slice(None)] * x.ndim, ints(starts)
    chosen = range(len(firsts)) if axes is None else axes_of(ints(axes), x.ndim)
    strides = [1] * len(firsts) if steps is None else ints(steps)
    for axis, first, end, step in zip(chosen, firsts, ints(ends), strides, strict=True):
        require(step, "a step is zero")
        # Going backwards, Python would take nothing from a start before the first element.
        index[axis] = slice(max(first, -x.shape[axis]), None if end in _OPEN_ENDS else end, step)
    return x[tuple(index)]


@op("Expand")
def expand(x: Tensor, shape: Tensor) -> Tensor:
    return x.broadcast(np.broadcast_shapes(x.shape, tuple(ints(shape))))


@op("Tile")
def tile(x: Tensor, repeats: Tensor) -> Tensor:
    counts = ints(repeats)
    require(len(counts) == x.ndim, f"{len(counts)} counts do not fit shape {x.shape}")
    return x.tile(counts) if counts else x


@op("Pad")
def pad(
    x: Tensor,
    pads: Numbers,
    value: Tensor | float | None = None,
    axes: Tensor | None = None,
    *,
    mode: str = "constant",
) -> Tensor:
    counts, ends = ints(pads), [(0, 0)] * x.ndim
    chosen = range(x.ndim) if axes is None else axes_of(ints(axes), x.ndim)
    for axis, *pair in zip(chosen, counts[: len(chosen)], counts[len(chosen) :], strict=True):
        ends[axis] = (pair[0], pair[1])
    added = [(max(before, 0), max(after, 0)) for before, after in ends]
    cut = [(min(before, 0), min(after, 0)) for before, after in ends]
    if mode == "constant":  # A cut may reach into what the other end has gained.
        filler = value.reshape(()) if isinstance(value, Tensor) else value
        return padded(padded(x, added, 0 if filler is None else filler), cut)
    x = padded(x, cut)
    for axis, (size, gain) in enumerate(zip(x.shape, added, strict=True)):
        if any(gain):
            require(mode != "reflect" or max(gain) < size, "a padding is as wide as its axis")
            x = pick(x, np.pad(np.arange(size), gain, mode), axis)  # type: ignore[call-overload]
    return x


@op("Trilu")
def triangle(x: Tensor, k: Numbers = 0, *, upper: int = 1) -> Tensor:
    rows, columns = x.shape[-2:]
    diagonals = np.arange(columns) - np.arange(rows)[:, None]
    is_kept = diagonals >= integer(k) if upper else diagonals <= integer(k)
    return where(is_kept, x, False)


@op("DepthToSpace")
def depth_to_space(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    (count, channels, rows, columns), side = x.shape, blocksize
    depth = channels // side**2
    if mode == "DCR":
        cells = x.reshape((count, side, side, depth, rows, columns)).transpose((0, 3, 4, 1, 5, 2))
    else:
        cells = x.reshape((count, depth, side, side, rows, columns)).transpose((0, 1, 4, 2, 5, 3))
    return cells.reshape((count, depth, rows * side, columns * side))


@op("SpaceToDepth")
def space_to_depth(x: Tensor, *, blocksize: int) -> Tensor:
    (count, channels, height, width), side = x.shape, blocksize
    rows, columns = height // side, width // side
    cells = x.reshape((count, channels, rows, side, columns, side)).transpose((0, 3, 5, 1, 2, 4))
    return cells.reshape((count, channels * side**2, rows, columns))


@op("ReverseSequence")
def reverse_sequence(
    x: Tensor, lengths: Tensor, *, batch_axis: int = 1, time_axis: int = 0
) -> Tensor:
    x = x.swap_axes(0, axis_of(batch_axis, x.ndim))
    (count, length), ends = x.shape[:2], np.reshape(ints(lengths), (-1, 1))
    require(len(ends) == count and ((ends >= 0) & (ends <= length)).all(), "a length is wrong")
    steps = np.arange(length)
    places = np.where(steps < ends, ends - 1 - steps, steps) + length * np.arange(count)[:, None]
    return pick(x.flatten(0, 1), places, 0).swap_axes(0, batch_axis)
