"""Ordering. NumPy sorts integers with vector code, so a float and its position become one."""

from typing import Any

import numpy as np

from ndbridge.kernels.native.library import compiled
from ndbridge.kernels.native.movement import in_order
from ndbridge.memory.dtypes import FLOAT32, INT64, Array
from ndbridge.ops.axes import axis_of
from ndbridge.ops.registry import kernel

_LONGEST = 1 << 30
_POSITION_BITS = np.int64(2**32 - 1)
_FEW, _SMALL_SHARE = 16, 64
"""A heap is quicker than sorting for so many elements, or for one in so many."""


def _keys(x: Array, axis: int, rank_flip: int, position_flip: int) -> Array:
    """Returns new keys, in whose shape `axis` has changed places with the last."""
    lines = in_order(x.swapaxes(axis, -1))
    keys = np.empty(lines.shape, INT64)
    compiled.sorting_keys(lines.reshape(-1, lines.shape[-1]), keys, rank_flip, position_flip)
    return keys


def _positions(keys: Array, axis: int) -> Array:
    return in_order(np.bitwise_and(keys, _POSITION_BITS, keys).swapaxes(axis, -1))


@kernel("native", {FLOAT32}, least=128)
def arg_sort(x: Array, axis: int, ascending: bool) -> Any:
    along, flip = axis_of(axis, x.ndim), 0 if ascending else -1
    if not x.ndim or not x.size or x.shape[along] > _LONGEST:
        return NotImplemented
    keys = _keys(x, along, flip, flip)
    keys.sort()
    return _positions(keys if ascending else np.invert(keys, keys), along)


@kernel("native", {FLOAT32})
def top_k(x: Array, k: int, axis: int, largest: bool, sort: bool) -> Any:
    along, shape = axis_of(axis, x.ndim), list(x.shape)
    if not x.ndim or not x.size or not 0 < k <= shape[along] <= _LONGEST:
        return NotImplemented
    length, shape[along] = shape[along], k
    values = np.empty(shape, FLOAT32)
    if k <= _FEW or k * _SMALL_SHARE <= length:
        positions = np.empty(shape, INT64)
        if compiled.top_few(x, values, positions, along, bool(largest)) is not NotImplemented:
            return [values, positions]
    keys = _keys(x, along, -bool(largest), 0)
    keys.partition(k - 1)
    positions = _positions(np.sort(keys[..., :k]), along)
    compiled.gather_along(x, positions, along, values)
    return [values, positions]


@kernel("native", {FLOAT32})
def _top_positions(x: Array, k: int, axis: int, largest: bool) -> Any:
    found = top_k(x, k, axis, largest, True)
    return found if found is NotImplemented else found[1]
