"""The rules of the ops that only move elements.

Most share one rule. The op, run on the elements' positions instead of their values, tells where
each element of the result came from. So forward and backward agree on every form of index.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ndbridge.gradients.graph import Erased, Scattered
from ndbridge.gradients.rules.declare import joint_rule, rule, rule_of
from ndbridge.gradients.rules.linalg import reshaped
from ndbridge.memory.dtypes import INT64
from ndbridge.memory.layout import Ints, Shape, as_ints
from ndbridge.ops import dispatch
from ndbridge.ops.axes import axes_of
from ndbridge.ops.table import Tensor

_ADD_TO = dispatch.ops["addi"].run_plain
"""The recorder need not see a write to a total, which is the walk's own."""


def _positions(shape: Shape, start: int = 0) -> Tensor:
    count = dispatch.ops["arange"].run(start, start + math.prod(shape), 1, INT64)
    return Tensor(count).reshape(shape)


def _send_back(g: Tensor, shapes: Sequence[Shape], move: Callable[..., Tensor]) -> list[Tensor]:
    """Returns the gradients of arrays of `shapes`, whose elements `move` rearranges."""
    ends = [0, *itertools.accumulate(map(math.prod, shapes))]
    sums = g._sum_at(move(*map(_positions, shapes, ends)), ends[-1])
    parts = sums.split(ends[1:-1]) if len(shapes) > 1 else [sums]
    return list(map(reshaped, parts, shapes))


def _moved(
    g: Tensor, shapes: Sequence[Shape], move: Callable[..., Tensor], *options: Any
) -> Tensor:
    return _send_back(g, shapes, lambda x: move(x, *options))[0]


rule("reshape", lambda g, shapes: g.reshape(shapes[0]))
rule("broadcast", lambda g: g)
rule("flip", lambda g, axes: g.flip(axes))
rule("roll", lambda g, shifts, axes: g.roll([-n for n in as_ints(shifts)], axes))
rule("tile", lambda g, shapes, repeats, axis: _moved(g, shapes, Tensor.tile, repeats, axis))
rule("repeat", lambda g, shapes, repeats, axis: _moved(g, shapes, Tensor.repeat, repeats, axis))
rule("take", lambda g, shapes, index: _taken(g, shapes[0], index))
rule(
    "diagonal",
    lambda g, shapes, offset, axis1, axis2: _moved(
        g, shapes, Tensor.diagonal, offset, axis1, axis2
    ),
)
rule("sort", lambda g, x, axis: _gathered(g, x.arg_sort(axis), axis))


def _taken(g: Tensor, shape: Shape, index: Tensor) -> Tensor:
    size = math.prod(shape)
    return g._sum_at(index % max(size, 1), size).reshape(shape)


def _gathered(g: Tensor, index: Tensor, axis: int) -> Scattered:
    return Scattered(lambda total: total._add_gathered(index, axis, g))


rule("gather", _gathered)
rule("pick", _gathered)


@rule_of("_take_along")
def _take_along(g: Tensor, index: Tensor, axis: int) -> Scattered:
    return Scattered(lambda total: total._add_along(index, axis, g))


@rule_of("gather_nd")
def _gather_nd(g: Tensor, shapes: list[Shape], index: Tensor) -> Tensor | Scattered:
    if index.shape[0] == 1 and shapes[0][0]:  # Whole rows, as of an embedding.
        return _take_along(g, index % shapes[0][0], 0)
    return _moved(g, shapes, Tensor.gather_nd, index)


@rule_of("transpose")
def _transpose(g: Tensor, axes: Ints | None) -> Tensor:
    if axes is None:
        return g.transpose()
    order = axes_of(axes, g.ndim)
    return g.transpose([order.index(axis) for axis in range(g.ndim)])


@rule_of("_index")
def _index(g: Tensor, shapes: list[Shape], index: tuple[Any, ...]) -> Tensor | Scattered:
    if all(map(_gives_view, index)):
        return Scattered(lambda total: _ADD_TO(total._index(index)._value, g._value))
    rows, *rest = index
    if (
        type(rows) is np.ndarray
        and rows.dtype.kind == "i"
        and rows.size
        and all(map(_is_all, rest))
    ):
        return _take_along(g, g._constant(rows).to_type(INT64) % shapes[0][0], 0)
    return _moved(g, shapes, Tensor._index, index)


def _is_all(item: Any) -> bool:
    return item is ... or (type(item) is slice and item == slice(None))


def _gives_view(item: Any) -> bool:
    if type(item) is slice:
        return bool((item.step or 1) > 0)
    return item is None or item is ... or type(item) is int


def _pad_value(g: Tensor, shapes: list[Shape], padding: Ints) -> Tensor:
    return _send_back(g, shapes, lambda x, value: x.pad(padding, value))[1]


rule("pad", lambda g, padding: g.pad([-count for count in as_ints(padding)]), _pad_value)


@joint_rule("concat")
def _concat(g: Tensor, shapes: list[Shape], axis: int) -> list[Tensor]:
    if (0,) in shapes:  # An empty vector joins anything.
        return _send_back(g, shapes, lambda x, *others: x.concat(others, axis))
    return g.split(list(itertools.accumulate(shape[axis] for shape in shapes[:-1])), axis)


@joint_rule("put")
def _put(g: Tensor, shapes: list[Shape], index: Tensor) -> list[Tensor]:
    return _send_back(g, shapes, lambda x, value: x.put(index, value))


@joint_rule("scatter")
def _scatter(g: Tensor, shapes: list[Shape], index: Tensor, axis: int) -> list[Tensor]:
    return _send_back(g, shapes, lambda x, value: x.scatter(index, value, axis))


def _last_written(
    g: Tensor, read: Callable[[Tensor], Tensor], write: Callable[[Tensor, Tensor], object]
) -> Tensor:
    """Returns the part of `g` that a write reached. Of two writes to one element, the last counts.

    It touches no other element, so that setting an array part by part takes linear time.
    """
    part, marks = read(g), Tensor(dispatch.ops["empty"].run(g.shape, INT64))
    order = _positions(part.shape)
    write(marks, order)
    return part._masked(read(marks).eq(order))


@joint_rule("_assign")
def _assign(g: Tensor, shapes: list[Shape], index: tuple[Any, ...]) -> list[Tensor | Erased]:
    if any(isinstance(item, np.ndarray) for item in index):
        part = _last_written(g, lambda x: x._index(index), lambda x, y: x._assign(index, y))
    else:
        part = g._index(index).duplicate()
    # The value may have had more axes of size 1.
    part = reshaped(part, (1,) * (len(shapes[1]) - part.ndim) + part.shape)
    return [Erased(lambda total: total._assign(index, 0)), part]


@joint_rule("_assign_picked")
def _assign_picked(
    g: Tensor, shapes: list[Shape], index: Tensor, axis: int
) -> list[Tensor | Erased]:
    part = _last_written(
        g, lambda x: x.pick(index, axis), lambda x, y: x._assign_picked(index, axis, y)
    )
    rank = (1,) * (len(shapes[1]) - part.ndim) + part.shape
    part = reshaped(part, shapes[1] if math.prod(shapes[1]) == math.prod(rank) else rank)
    return [Erased(lambda total: total._assign_picked(index, axis, 0)), part]
