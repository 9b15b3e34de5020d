"""Axis arguments, as DJL's PyTorch engine reads them."""

import functools
import operator

from ndbridge.memory.layout import Ints, as_ints


def axis_of(axis: int, ndim: int) -> int:
    """Returns `axis` counted from the front. A 0-d array has the axes 0 and -1."""
    rank, position = ndim or 1, operator.index(axis)
    if not -rank <= position < rank:
        raise IndexError(f"axis {axis} is out of range for an array of {ndim} dimensions")
    return position % rank


def axes_of(axes: Ints, ndim: int) -> tuple[int, ...]:
    """Returns distinct axes counted from the front. Those of a 0-d array are dropped."""
    return _from_front(as_ints(axes), ndim)


def reduced_axes(axes: Ints | None, ndim: int) -> tuple[int, ...]:
    """Returns the axes that a reduction removes: all of them, unless some are given."""
    return (() if axes is None else _from_front(as_ints(axes), ndim)) or tuple(range(ndim))


@functools.lru_cache(maxsize=1024)
def _from_front(axes: tuple[int, ...], ndim: int) -> tuple[int, ...]:
    found = tuple(axis_of(axis, ndim) for axis in axes)
    if len(set(found)) != len(found):
        raise ValueError(f"axes {axes} name an axis twice")
    return found if ndim else ()
