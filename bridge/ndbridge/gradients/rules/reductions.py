"""The rules of the ops that reduce or accumulate."""

import math

from ndbridge.gradients.rules.declare import rule, rule_of
from ndbridge.gradients.rules.elementwise import direction
from ndbridge.gradients.rules.linalg import reshaped
from ndbridge.memory.layout import Ints, Shape
from ndbridge.ops.axes import axis_of, reduced_axes
from ndbridge.ops.table import Tensor


def _with_axes(reduced: Tensor, shape: Shape, axes: Ints | None) -> Tensor:
    """Gives a reduction's result back the axes of `shape` that it lost, with size 1."""
    lost = reduced_axes(axes, len(shape))
    return reshaped(reduced, tuple([1 if at in lost else size for at, size in enumerate(shape)]))


@rule_of("sum")
def _sum(g: Tensor, shapes: list[Shape], axes: Ints | None) -> Tensor:
    return _with_axes(g, shapes[0], axes).broadcast(shapes[0])


@rule_of("mean")
def _mean(g: Tensor, shapes: list[Shape], axes: Ints | None) -> Tensor:
    count = math.prod([shapes[0][axis] for axis in reduced_axes(axes, len(shapes[0]))])
    return _sum(g / float(count), shapes, axes)


def _extreme(g: Tensor, x: Tensor, axes: Ints | None, result: Tensor) -> Tensor:
    """Shares the gradient equally among the elements that tie."""
    winners = x.eq(_with_axes(result, x.shape, axes)).logical_or(x.is_nan())
    return (_with_axes(g, x.shape, axes) / winners.sum(axes, True).to_type(g.dtype))._masked(
        winners
    )


rule("max", _extreme)
rule("min", _extreme)


def _product_before(rows: Tensor) -> Tensor:
    return rows.pad((0, 0, 1, 0), 1)[:-1]._cum_prod(0)


@rule_of("prod")
def _prod(g: Tensor, x: Tensor, axes: Ints | None) -> Tensor:
    """Multiplies what lies before and after each element, since dividing by it fails at zero."""
    reduced = reduced_axes(axes, x.ndim)
    order = [*reduced, *(axis for axis in range(x.ndim) if axis not in reduced)]
    moved = x.transpose(order)
    rows = moved.reshape((math.prod(moved.shape[: len(reduced)]), math.prod(g.shape)))
    others = _product_before(rows) * _product_before(rows.flip(0)).flip(0)
    back = [order.index(axis) for axis in range(x.ndim)]
    return others.reshape(moved.shape).transpose(back) * _with_axes(g, x.shape, axes)


def _sum_from_end(g: Tensor, axis: int) -> Tensor:
    return g.flip(axis).cum_sum(axis).flip(axis)


@rule_of("cum_sum")
def _cum_sum(g: Tensor, shapes: list[Shape], axis: int | None) -> Tensor:
    return _sum_from_end(g, axis or 0).reshape(shapes[0]) if g.ndim else g


@rule_of("_cum_prod")
def _cum_prod(g: Tensor, x: Tensor, axis: int, result: Tensor) -> Tensor:
    if not x.ndim:
        return g
    axis = axis_of(axis, x.ndim)
    zeros = x.eq(0).cum_sum(axis)
    before_zero = (_sum_from_end(g * result, axis) / x)._masked(zeros.eq(0))
    # Of the elements from the first zero on, only that zero can change a product.
    is_first = zeros.eq(1).logical_and(x.eq(0))
    without_it = x._select(is_first.logical_not(), 1)._cum_prod(axis)
    return _sum_from_end(g * without_it, axis)._select(is_first, before_zero)


@rule_of("_vector_norm")
def _vector_norm(g: Tensor, x: Tensor, order: float, axes: Ints | None, result: Tensor) -> Tensor:
    """Where the norm or an element is zero, the gradient is taken to be zero."""
    norm, spread = _with_axes(result, x.shape, axes), _with_axes(g, x.shape, axes)
    if order == 0:
        return x._masked(False)
    if order == 2:
        return (spread / norm)._masked(norm.neq(0)) * x.conj()
    sizes = x.abs()
    if math.isinf(order):
        peak = sizes.max(axes) if order > 0 else sizes.min(axes)
        return direction(x) * _extreme(g, sizes, axes, peak)
    slopes = spread * (sizes / norm) ** (float(order) - 1)
    return direction(x) * slopes._masked(sizes.neq(0).logical_and(norm.neq(0)))
