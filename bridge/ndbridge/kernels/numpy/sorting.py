"""Kernels that order elements. NaN counts as the largest."""

import math

import numpy as np

from ndbridge.memory.dtypes import INT64, ORDERED, STRING, Array
from ndbridge.ops.axes import axis_of
from ndbridge.ops.registry import kernel

_FEW = 8


@kernel("numpy", ORDERED | {STRING})
def sort(x: Array, axis: int) -> Array:
    return np.sort(np.atleast_1d(x), axis).reshape(x.shape)


@kernel("numpy", ORDERED | {STRING})
def arg_sort(x: Array, axis: int, ascending: bool) -> Array:
    order = np.argsort(np.atleast_1d(x), axis, stable=True)
    return (order if ascending else np.flip(order, axis).copy()).reshape(x.shape)


def _largest_few(x: Array, k: int) -> Array | None:
    """Strikes out the largest float `k` times. Returns None if that leaves only -inf to take."""
    rest, best = x.copy(), []
    for _ in range(k):
        best.append(at := rest.argmax())
        last, rest[at] = rest[at], -math.inf
    return None if last == -math.inf else np.array(best)


def _top_of_vector(x: Array, k: int, largest: bool) -> Array:
    if largest and k <= _FEW and x.dtype.kind == "f" and (few := _largest_few(x, k)) is not None:
        return few
    # Find the last element to be taken, and sort only those that it does not beat.
    ranked, last = x.copy(), len(x) - k if largest else k - 1
    ranked.partition(last)
    is_beaten = x < ranked[last, ...] if largest else x > ranked[last, ...]
    # Sorting the reversed candidates, and reversing that, keeps ties in their first order.
    step = -1 if largest else 1
    chosen = (~is_beaten).nonzero()[0][::step]
    return chosen[x[chosen].argsort(stable=True)[::step][:k]]


def _top_of_rows(x: Array, k: int, largest: bool) -> Array:
    size, step = x.shape[-1], -1 if largest else 1
    split = x.argpartition(size - k if largest else k - 1)
    chosen = np.sort(split[..., size - k :] if largest else split[..., :k])[..., ::step]
    order = np.take_along_axis(x, chosen, -1).argsort(stable=True)[..., ::step]
    return np.take_along_axis(chosen, order, -1)


@kernel("numpy", ORDERED)
def top_k(x: Array, k: int, axis: int, largest: bool, sort: bool) -> list[Array]:
    along, shape = axis_of(axis, x.ndim), list(x.shape or (1,))
    size, shape[along] = shape[along], k
    if not 0 <= k <= size:
        raise ValueError(f"cannot take {k} elements of an axis of size {size}")
    if not k:
        return [np.empty(shape, x.dtype), np.empty(shape, INT64)]
    if x.size == size:
        vector = x.ravel()
        best = _top_of_vector(vector, k, largest)
        if x.ndim != 1:
            best = best.reshape(shape if x.ndim else ())
        return [np.asarray(vector[best]), best]
    best = np.ascontiguousarray(_top_of_rows(x.swapaxes(along, -1), k, largest).swapaxes(along, -1))
    return [np.take_along_axis(x, best, along), best]


@kernel("numpy", ORDERED)
def _top_positions(x: Array, k: int, axis: int, largest: bool) -> Array:
    return top_k(x, k, axis, largest, True)[1]


@kernel("numpy", ORDERED | {STRING})
def unique(
    x: Array, axis: int | None, sort: bool, return_inverse: bool, return_counts: bool
) -> list[Array]:
    values, inverse, counts = np.unique(x, False, True, True, axis, equal_nan=False)
    if axis is not None:
        return [values, inverse.reshape(-1), counts]
    nothing, inverse = np.empty(0, INT64), inverse.reshape(x.shape)
    return [values, inverse if return_inverse else nothing, counts if return_counts else nothing]
