"""The rules of the ops that only move elements.

Most share one rule. The op's kernel, run on the elements' positions instead of their values, tells
where each element of the result came from. So forward and backward agree on every form of index.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ndbridge.gradients.graph import Scattered
from ndbridge.gradients.rules.declare import joint_rule, rule, rule_of
from ndbridge.memory.dtypes import FLOAT64, Array
from ndbridge.memory.layout import Ints, Shape, as_ints
from ndbridge.ops.axes import axes_of, axis_of
from ndbridge.ops.registry import kernels


def kernel_of(name: str) -> Callable[..., Any]:
    """Returns the forward kernel of an op."""
    return kernels[name, "numpy"].function


def send_back(g: Array, shapes: Sequence[Shape], move: Callable[..., Any]) -> list[Array]:
    """Returns the gradients of arrays of `shapes`, whose elements `move` rearranges."""
    ends = [0, *itertools.accumulate(map(math.prod, shapes))]
    spans = list(zip(ends, ends[1:], shapes, strict=False))
    sources = [np.arange(start, end).reshape(shape) for start, end, shape in spans]
    moved = move(*sources)
    positions = np.ravel(sources[0] if moved is None else moved)
    # An element may have gone to very many places, so the sums are wide.
    sums = np.zeros(ends[-1], np.promote_types(g.dtype, FLOAT64))
    np.add.at(sums, positions, g.astype(sums.dtype, order="C").ravel())
    return [sums[start:end].reshape(shape).astype(g.dtype) for start, end, shape in spans]


def _moved(name: str, g: Array, shapes: Sequence[Shape], *options: Any) -> Array:
    return send_back(g, shapes, lambda x: kernel_of(name)(x, *options))[0]


rule("reshape", lambda g, shapes: g.reshape(shapes[0]))
rule("broadcast", lambda g: g)
rule("flip", lambda g, axes: kernel_of("flip")(g, axes))
rule("roll", lambda g, shifts, axes: kernel_of("roll")(g, [-n for n in as_ints(shifts)], axes))
rule("tile", lambda g, shapes, repeats, axis: _moved("tile", g, shapes, repeats, axis))
rule("repeat", lambda g, shapes, repeats, axis: _moved("repeat", g, shapes, repeats, axis))
rule("take", lambda g, shapes, index: _moved("take", g, shapes, index))
rule("gather", lambda g, shapes, index, axis: _moved("gather", g, shapes, index, axis))
rule("pick", lambda g, shapes, index, axis: _moved("pick", g, shapes, index, axis))
rule("gather_nd", lambda g, shapes, index: _moved("gather_nd", g, shapes, index))
rule(
    "diagonal",
    lambda g, shapes, offset, axis1, axis2: _moved("diagonal", g, shapes, offset, axis1, axis2),
)
rule("sort", lambda g, x, axis: _moved("gather", g, [x.shape], _order(x, axis), axis))


def _order(x: Array, axis: int) -> Any:
    return kernel_of("arg_sort")(x, axis, True)


@rule_of("transpose")
def _transpose(g: Array, axes: Ints | None) -> Array:
    if axes is None:
        return g.T
    order = axes_of(axes, g.ndim)
    return g.transpose([order.index(axis) for axis in range(g.ndim)])


@rule_of("_index")
def _index(g: Array, shapes: list[Shape], index: tuple[Any, ...]) -> Array | Scattered:
    if not all(map(_gives_view, index)):
        return _moved("_index", g, shapes, index)

    def add_to(total: Array) -> None:
        view = kernel_of("_index")(total, index)
        view += g

    return Scattered(add_to)


def _gives_view(item: Any) -> bool:
    if type(item) is slice:
        return bool((item.step or 1) > 0)
    return item is None or item is ... or type(item) is int


@rule_of("_take_along")
def _take_along(g: Array, index: Array, axis: int) -> Scattered:
    def add_to(total: Array) -> None:
        at = axis_of(axis, total.ndim)
        before, after = total.shape[:at], total.shape[at + 1 :]
        slices = np.moveaxis(g.reshape(*before, index.size, *after), at, 0)
        # Only the slices that were taken get a sum, as few of an embedding's rows are.
        taken, places = np.unique(index.ravel(), return_inverse=True)
        shape = (len(taken), *before, *after)
        (sums,) = send_back(slices, [shape], lambda rows: rows[places])
        np.moveaxis(total, at, 0)[taken] += sums

    return Scattered(add_to)


def _pad_value(g: Array, shapes: list[Shape], padding: Ints) -> Array:
    return send_back(g, shapes, lambda x, value: kernel_of("pad")(x, padding, value))[1]


def _unpad(g: Array, padding: Ints) -> Any:
    return kernel_of("pad")(g, [-count for count in as_ints(padding)], np.zeros((), g.dtype))


rule("pad", _unpad, _pad_value)


@joint_rule("concat")
def _concat(g: Array, shapes: list[Shape], axis: int) -> list[Array]:
    if (0,) in shapes:  # An empty vector joins anything.
        return send_back(g, shapes, lambda x, *others: kernel_of("concat")(x, others, axis))
    return np.split(g, list(itertools.accumulate(shape[axis] for shape in shapes[:-1])), axis)


@joint_rule("put")
def _put(g: Array, shapes: list[Shape], index: Array) -> list[Array]:
    return send_back(g, shapes, lambda x, value: kernel_of("put")(x, index, value))


@joint_rule("scatter")
def _scatter(g: Array, shapes: list[Shape], index: Array, axis: int) -> list[Array]:
    return send_back(g, shapes, lambda x, value: kernel_of("scatter")(x, index, value, axis))


@joint_rule("_assign")
def _assign(g: Array, shapes: list[Shape], index: tuple[Any, ...]) -> list[Array]:
    return send_back(g, shapes, lambda x, value: kernel_of("_assign")(x, index, value))


@joint_rule("_assign_picked")
def _assign_picked(g: Array, shapes: list[Shape], index: Array, axis: int) -> list[Array]:
    return send_back(g, shapes, lambda x, value: kernel_of("_assign_picked")(x, index, axis, value))
