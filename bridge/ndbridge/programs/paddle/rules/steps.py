"""The small steps that rules are made of."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ndbridge.memory.dtypes import INT64
from ndbridge.programs.building import (
    Operand,
    Tensor,
    add_node,
    constant,
    emit,
    placeholder,
    refuse_if,
)
from ndbridge.programs.paddle.rules.declare import NoRuleError

Sizes: TypeAlias = Tensor | Sequence[Tensor | int]
"""Whole numbers as Paddle takes them: in one tensor, or each in its own."""

END = np.iinfo(np.int64).max


def known(x: Tensor | Sequence[Any]) -> list[Any]:
    """Returns the elements of what must be a constant."""
    if not isinstance(x, Tensor):
        return [n for each in x for n in (known(each) if isinstance(each, Tensor) else [each])]
    if x.value is None:
        raise NoRuleError("a setting that is computed as the model runs")
    return list(x.value.ravel().tolist())


def known_axis(axis: Tensor | int) -> int:
    """Returns an axis, which some ops have as an operand."""
    (number,) = known([axis])
    return int(number)


def vector(*parts: Sizes | int) -> Tensor:
    """Returns all these numbers as one tensor of int64."""
    items = [x for part in parts for x in (part if isinstance(part, Sequence) else [part])]
    if all(not isinstance(x, Tensor) or x.value is not None for x in items):
        return constant(known(items), INT64)
    pieces = [reshape(x.astype(INT64), [-1]) if isinstance(x, Tensor) else [x] for x in items]
    return emit("Concat", *pieces, axis=0) if len(pieces) > 1 else emit("Identity", pieces[0])


def scalar(x: Tensor | float, dtype: np.dtype[Any]) -> Tensor:
    """Returns one number as a tensor of no axes."""
    if isinstance(x, Tensor) and x.value is None:
        return reshape(x.astype(dtype), [])
    (number,) = known([x])
    if dtype.kind in "iu":  # An open end of a range is the largest float.
        number = int(min(max(number, np.iinfo(dtype).min), np.iinfo(dtype).max))
    return constant(number, dtype)


def shape_of(x: Tensor, start: int = 0, end: int | None = None) -> Tensor:
    """Returns the sizes of the axes from `start` up to `end`, as they are at run time."""
    return emit("Shape", x, start=start, **({} if end is None else {"end": end}))


def size_of(x: Tensor, axis: int) -> Tensor:
    """Returns the size of one axis, as a tensor of no axes."""
    return pick(emit("Shape", x), axis)


def pick(x: Tensor, index: Operand, axis: int = 0) -> Tensor:
    """Returns the elements at `index` along an axis. A single number drops that axis."""
    index = np.asarray(index) if isinstance(index, int) else index
    return emit("Gather", x, index, axis=axis)


def part(x: Tensor, start: int | Tensor, end: int | Tensor, axis: int = 0) -> Tensor:
    """Returns a slice along an axis."""
    return emit("Slice", x, vector(start), vector(end), [axis])


def reshape(x: Tensor, *sizes: Sizes | int) -> Tensor:
    """Returns `x` in another shape, in which 0 is a size like any other."""
    return emit("Reshape", x, vector(*sizes), allowzero=1)


def unsqueeze(x: Tensor, *axes: int) -> Tensor:
    """Returns `x` with new axes of size 1, at these places of the result."""
    return emit("Unsqueeze", x, axes) if axes else x


def transpose(x: Tensor, *order: int) -> Tensor:
    """Returns `x` with its axes in this order."""
    return x if list(order) == sorted(order) else emit("Transpose", x, perm=order)


def concat(parts: Sequence[Operand], axis: int = 0) -> Tensor:
    """Joins tensors along an axis."""
    return emit("Concat", *parts, axis=axis)


def stack(parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    """Joins tensors along a new axis."""
    return concat([unsqueeze(x, axis) for x in parts], axis)


def count_to(end: Tensor) -> Tensor:
    """Returns 0, 1 and so on, up to but without `end`."""
    return emit("Range", 0, end, 1)


def where(condition: Tensor, x: Operand, y: Operand) -> Tensor:
    """Returns `x` where the condition holds, and `y` elsewhere."""
    return emit("Where", condition, x, y)


def reduce(op: str, x: Tensor, *axes: int, keep: bool = False) -> Tensor:
    """Applies ONNX's `Reduce<op>` over some axes, or over all."""
    return emit(f"Reduce{op}", x, axes or None, keepdims=int(keep))


def below(index: Tensor, end: Tensor, what: str = "an index") -> Tensor:
    """Returns `index`, and refuses one that is negative, which ONNX would count from the end."""
    index = index.astype(INT64)
    return refuse_if((index < 0) | (index >= end), f"{what} is out of range", index)


def matching(x: Tensor, sizes: Tensor, wanted: Operand, reason: str = "") -> Tensor:
    """Returns `x`, and refuses it unless the sizes are the wanted ones."""
    return refuse_if(~sizes.equals(wanted), reason or "the sizes of its operands do not match", x)


def channels_first(x: Tensor, data_format: str) -> Tensor:
    """Returns a batch of pictures with its channels before its rows."""
    return transpose(x, 0, x.rank - 1, *range(1, x.rank - 1)) if data_format[-1] == "C" else x


def channels_back(y: Tensor, rank: int, data_format: str) -> Tensor:
    """Undoes `channels_first`."""
    return transpose(y, 0, *range(2, rank), 1) if data_format[-1] == "C" else y


def per_channel(x: Tensor, rank: int) -> Tensor:
    """Returns a vector in the shape that lines it up with the channels of a tensor of `rank`."""
    return reshape(x, [-1, *[1] * (rank - 2)])


def top(x: Tensor, count: Sizes, axis: int = 0, *, largest: bool = True) -> tuple[Tensor, Tensor]:
    """Returns the largest or smallest elements, sorted, and their places. Ties keep order."""
    values, places = placeholder(x.dtype), placeholder(INT64)
    add_node("TopK", [x, vector(count)], [values, places], axis=axis, largest=int(largest))
    return values, places


def owners(counts: Tensor, total: Tensor) -> Tensor:
    """Returns the picture that each of `total` boxes belongs to, from how many each picture has."""
    counts = counts.astype(INT64)
    is_bad = (counts < 0) | ~reduce("Sum", counts).equals(total)
    ends = emit("CumSum", refuse_if(is_bad, "the counts of boxes do not add up", counts), 0)
    return reduce("Sum", (ends <= unsqueeze(count_to(total), 1)).astype(INT64), 1)
