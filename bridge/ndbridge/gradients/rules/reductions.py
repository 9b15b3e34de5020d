"""The rules of the ops that reduce or accumulate."""

import math
from typing import Any

import numpy as np

from ndbridge.gradients.rules.declare import masked, rule, rule_of
from ndbridge.gradients.rules.movement import kernel_of
from ndbridge.memory.dtypes import Array
from ndbridge.memory.layout import Ints, Shape
from ndbridge.ops.axes import axis_of, reduced_axes


def _with_axes(reduced: Array, shape: Shape, axes: Ints | None) -> Array:
    """Gives a reduction's result back the axes of `shape` that it lost, with size 1."""
    lost = reduced_axes(axes, len(shape))
    return reduced.reshape([1 if axis in lost else size for axis, size in enumerate(shape)])


@rule_of("sum")
def _sum(g: Array, shapes: list[Shape], axes: Ints | None) -> Array:
    return np.broadcast_to(_with_axes(g, shapes[0], axes), shapes[0])


@rule_of("mean")
def _mean(g: Array, shapes: list[Shape], axes: Ints | None) -> Array:
    count = math.prod(shapes[0][axis] for axis in reduced_axes(axes, len(shapes[0])))
    return _sum(np.asarray(g / count), shapes, axes)


def _extreme(g: Array, x: Array, axes: Ints | None, result: Array) -> Array:
    """Shares the gradient equally among the elements that tie."""
    winners = (x == _with_axes(result, x.shape, axes)) | np.isnan(x)
    counts = winners.sum(reduced_axes(axes, x.ndim), keepdims=True).astype(g.dtype)
    return masked(_with_axes(g, x.shape, axes) / counts, winners)


rule("max", _extreme)
rule("min", _extreme)


@rule_of("prod")
def _prod(g: Array, x: Array, axes: Ints | None) -> Any:
    """Multiplies what lies before and after each element, since dividing by it fails at zero."""
    reduced = reduced_axes(axes, x.ndim)
    front = range(len(reduced))
    moved = np.moveaxis(x, reduced, front)
    rows = moved.reshape(math.prod(moved.shape[: len(reduced)]), g.size)
    others = np.ones_like(rows)
    others[1:] = rows[:-1].cumprod(0)
    others[:-1] *= rows[:0:-1].cumprod(0)[::-1]
    return np.moveaxis(others.reshape(moved.shape), front, reduced) * _with_axes(g, x.shape, axes)


def _sum_from_end(g: Array, axis: int) -> Array:
    sums: Array = kernel_of("cum_sum")(np.flip(g, axis), axis)
    return np.flip(sums, axis)


@rule_of("cum_sum")
def _cum_sum(g: Array, shapes: list[Shape], axis: int | None) -> Array:
    return _sum_from_end(g, axis or 0).reshape(shapes[0]) if g.ndim else g


@rule_of("_cum_prod")
def _cum_prod(g: Array, x: Array, axis: int, result: Array) -> Array:
    if not x.ndim:
        return g
    axis = axis_of(axis, x.ndim)
    zeros = (x == 0).cumsum(axis)
    before_zero = masked(_sum_from_end(g * result, axis) / x, zeros == 0)
    # Of the elements from the first zero on, only that zero can change a product.
    is_first = (zeros == 1) & (x == 0)
    without_it = np.where(is_first, x.dtype.type(1), x).cumprod(axis)
    return np.where(is_first, _sum_from_end(g * without_it, axis), before_zero)


@rule_of("_vector_norm")
def _vector_norm(g: Array, x: Array, order: float, axes: Ints | None, result: Array) -> Any:
    """Where the norm or an element is zero, the gradient is taken to be zero."""
    norm, spread = _with_axes(result, x.shape, axes), _with_axes(g, x.shape, axes)
    if order == 0:
        return np.zeros_like(x)
    if order == 2:
        return masked(spread / norm, norm != 0) * x.conj()
    sizes, direction = np.asarray(np.abs(x)), np.sign(x).conj()
    if math.isinf(order):
        peak = (np.max if order > 0 else np.min)(sizes, reduced_axes(axes, x.ndim))
        return direction * _extreme(g, sizes, axes, np.asarray(peak))
    slopes = spread * (sizes / norm) ** (float(order) - 1)
    return direction * masked(slopes, (sizes != 0) & (norm != 0))
