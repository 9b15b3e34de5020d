"""Kernels that rearrange elements."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ndbridge.memory.dtypes import ALL, Array
from ndbridge.memory.layout import Ints, Shape, as_ints, checked_shape
from ndbridge.ops.axes import axes_of, axis_of
from ndbridge.ops.registry import kernel

_Copy: TypeAlias = Callable[[Array, Array], None]
"""Fills an array from another, which broadcasts to it."""


@kernel("numpy", ALL)
def reshape(x: Array, shape: Ints) -> Array:
    sizes = as_ints(shape)
    if sizes and min(sizes) < -1:
        raise ValueError(f"shape {sizes} has a negative size other than -1")
    return x.reshape(sizes)


@kernel("numpy", ALL)
def transpose(x: Array, axes: Ints | None) -> Array:
    return x.transpose(None if axes is None else as_ints(axes))


def _stretched(x: Array, own: Shape, sizes: Shape) -> Array:
    """Does `np.broadcast_to`, which costs ten times as much, and so gets only the rare cases."""
    strides = [0] * (len(sizes) - x.ndim) + list(x.strides)
    for axis, size in enumerate(own):
        if size in (-1, 1):
            strides[axis] = 0
        elif size != sizes[axis]:
            return np.broadcast_to(x, sizes)
    if x.dtype.kind not in "biuf" or not x.size or not x.flags.c_contiguous:
        return np.broadcast_to(x, sizes)
    view: Array = np.ndarray(sizes, x.dtype, x, 0, strides)
    view.flags.writeable = False
    return view


@kernel("numpy", ALL)
def broadcast(x: Array, shape: Ints) -> Array:
    sizes = as_ints(shape)
    own = (-1,) * (len(sizes) - x.ndim) + x.shape
    if len(own) != len(sizes):
        raise ValueError(f"cannot broadcast shape {x.shape} to {sizes}")
    if -1 in sizes:
        sizes = tuple([o if s == -1 else s for s, o in zip(sizes, own, strict=True)])
    view = _stretched(x, own, checked_shape(sizes, x.dtype))
    return x.reshape(sizes) if view.size == x.size > 0 else view


@kernel("numpy", ALL)
def diagonal(x: Array, offset: int, axis1: int, axis2: int) -> Array:
    view = x.diagonal(offset, axis1, axis2)
    if not view.size or not x.flags.writeable:
        return view
    # NumPy's diagonal is read-only, so take the same strides from its first element.
    corner = [slice(None)] * x.ndim
    corner[axis2 if offset > 0 else axis1] = slice(abs(offset), None)
    return np.lib.stride_tricks.as_strided(x[tuple(corner)], view.shape, view.strides)


@kernel("numpy", ALL)
def flip(x: Array, axes: Ints) -> Array:
    along = axes_of(axes, x.ndim)
    return (np.flip(x, along) if along else x).copy()


@kernel("numpy", ALL)
def roll(x: Array, shifts: Ints, axes: Ints | None) -> Array:
    steps, along = as_ints(shifts), () if axes is None else as_ints(axes)
    if len(steps) != (len(along) or 1):
        raise ValueError(f"shifts {steps} do not match axes {along}")
    return np.roll(x, steps, along or None)


def _counts(x: Array, repeats: Ints, axis: int | None) -> Shape:
    counts, rank = as_ints(repeats), max(x.ndim, 1)
    if counts and min(counts) < 0:
        raise ValueError(f"repeats {counts} include a negative count")
    if axis is not None:
        (count,) = counts
        return tuple(count if other == axis_of(axis, rank) else 1 for other in range(rank))
    if isinstance(repeats, int | np.integer):
        return (counts if x.size else (1,)) * rank
    return counts


def _repeated(x: Array, counts: Shape, each_element: bool, copy: _Copy) -> Array:
    """Broadcasts a new axis beside each old one, and merges the pairs."""
    pairs = list(zip((1,) * (len(counts) - x.ndim) + x.shape, counts, strict=True))
    result = np.empty(checked_shape([size * count for size, count in pairs], x.dtype), x.dtype)
    order = 1 if each_element else -1
    if result.size:
        source = x.reshape([n for size, _ in pairs for n in (size, 1)[::order]])
        copy(result.reshape([n for pair in pairs for n in pair[::order]]), source)
    return result


@kernel("numpy", ALL)
def tile(x: Array, repeats: Ints, axis: int | None, copy: _Copy = np.copyto) -> Array:
    if axis is not None and axis == x.ndim:
        x = x[None]  # DJL's javadoc tiles axis 1 of a vector.
    counts = _counts(x, repeats, axis)
    return _repeated(x, (1,) * (x.ndim - len(counts)) + counts, each_element=False, copy=copy)


@kernel("numpy", ALL)
def repeat(x: Array, repeats: Ints, axis: int | None, copy: _Copy = np.copyto) -> Array:
    counts = _counts(x, repeats, axis)
    if len(counts) > max(x.ndim, 1):
        raise ValueError(f"repeats {counts} are too many for shape {x.shape}")
    return _repeated(x, counts + (1,) * (x.ndim - len(counts)), each_element=True, copy=copy)


@kernel("numpy", ALL)
def pad(x: Array, padding: Ints, value: Array) -> Array:
    counts = as_ints(padding)
    if len(counts) % 2 or len(counts) > 2 * x.ndim:
        raise ValueError(f"padding {counts} is not a pair for each of the last axes of {x.shape}")
    counts += (0,) * (2 * x.ndim - len(counts))
    shape, source, target = [], [], []
    for size, before, after in zip(x.shape, counts[-2::-2], counts[::-2], strict=True):
        kept = size + min(before, 0) + min(after, 0)
        if kept < 0:
            raise ValueError(f"padding {as_ints(padding)} cuts more than shape {x.shape} has")
        shape.append(before + size + after)
        source.append(slice(max(-before, 0), max(-before, 0) + kept))
        target.append(slice(max(before, 0), max(before, 0) + kept))
    result = np.full(checked_shape(shape, x.dtype), value, x.dtype)
    result[tuple(target)] = x[tuple(source)]
    return result


@kernel("numpy", ALL)
def concat(x: Array, others: list[Array], axis: int) -> Array:
    # As in PyTorch, an empty vector joins anything.
    parts = [part for part in (x, *others) if part.shape != (0,)]
    return np.concatenate(parts, axis) if parts else x.copy()


@kernel("numpy", ALL)
def stack(x: Array, others: list[Array], axis: int) -> Array:
    new_axis = (slice(None),) * axis_of(axis, x.ndim + 1) + (None,)
    return np.concatenate([part[new_axis] for part in (x, *others)], len(new_axis) - 1)
