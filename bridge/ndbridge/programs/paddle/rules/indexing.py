"""Ops that read or write at indices. ONNX refuses one that is past either end."""

from ndbridge.memory.dtypes import BOOL, FLOAT32, INT64, DType
from ndbridge.programs.building import Tensor, constant, emit
from ndbridge.programs.paddle.rules import steps
from ndbridge.programs.paddle.rules.declare import only, rule
from ndbridge.programs.paddle.rules.steps import (
    below,
    count_to,
    matching,
    pick,
    reshape,
    scalar,
    shape_of,
    size_of,
    unsqueeze,
    where,
)

_REDUCTIONS = {"assign": "none", "add": "add", "mul": "mul", "multiply": "mul"}


@rule()
def embedding(ids: Tensor, table: Tensor, *, padding_idx: int = -1) -> Tensor:
    rows = pick(table, below(ids, size_of(table, 0), "an id"))
    if padding_idx == -1 or (table.value is not None and not table.value[padding_idx].any()):
        return rows
    return where(unsqueeze(ids.equals(padding_idx), -1), 0, rows)


@rule()
def one_hot(ids: Tensor, count: Tensor) -> Tensor:
    count = scalar(count, INT64)
    return unsqueeze(below(ids, count, "an id"), -1).equals(count_to(count)).astype(FLOAT32)


@rule()
def sequence_mask(lengths: Tensor, width: Tensor, *, dtype: DType) -> Tensor:
    lengths, width = lengths.astype(INT64), scalar(width, INT64)
    width = where(width < 0, steps.reduce("Max", lengths), width)
    return (count_to(width) < unsqueeze(lengths, -1)).astype(dtype)


@rule("gather index_select")
def gather(x: Tensor, index: Tensor, axis: Tensor | int = 0) -> Tensor:
    return pick(
        x, emit("Squeeze", index, [1]) if index.rank == 2 else index, steps.known_axis(axis)
    )


@rule()
def gather_nd(x: Tensor, index: Tensor) -> Tensor:
    return emit("GatherND", x, index.astype(INT64))


@rule()
def index_sample(x: Tensor, index: Tensor) -> Tensor:
    index = matching(below(index, size_of(x, 1)), size_of(index, 0), size_of(x, 0))
    return emit("GatherElements", x, index, axis=1)


@rule()
def take_along_axis(x: Tensor, index: Tensor, *, axis: int) -> Tensor:
    return emit("GatherElements", x, index, axis=axis)


@rule()
def put_along_axis(
    x: Tensor, index: Tensor, values: Tensor, *, axis: int, reduce: str, include_self: bool = True
) -> Tensor:
    only(reduce == "assign" or (reduce in _REDUCTIONS and include_self), f"reduce={reduce}")
    return emit("ScatterElements", x, index, values, axis=axis, reduction=_REDUCTIONS[reduce])


@rule()
def scatter(x: Tensor, index: Tensor, rows: Tensor, *, overwrite: bool = True) -> Tensor:
    rows = unsqueeze(rows, 0) if index.rank == 0 else rows
    index = reshape(index.astype(INT64), [-1])
    rows = steps.part(rows, 0, size_of(index, 0))
    # Of two rows for one place the last counts, and only this op writes in order.
    places = emit("Expand", reshape(index, [-1, *[1] * (x.rank - 1)]), shape_of(rows))
    rows = matching(rows, shape_of(rows, 1), shape_of(x, 1))
    if overwrite:
        return emit("ScatterElements", x, places, rows)
    cleared = emit(
        "ScatterElements", x, places, emit("Expand", constant(0, x.dtype), shape_of(rows))
    )
    return emit("ScatterElements", cleared, places, rows, reduction="add")


@rule()
def scatter_nd_add(x: Tensor, index: Tensor, updates: Tensor) -> Tensor:
    return _put(x, index.astype(INT64), updates, "add", broadcasts=False)


@rule()
def index_put(x: Tensor, indices: list[Tensor], value: Tensor, *, accumulate: bool) -> Tensor:
    lines: list[Tensor] = []
    for index in indices:
        if index.dtype == BOOL:
            index = matching(
                index, shape_of(index), shape_of(x, len(lines), len(lines) + index.rank)
            )
            lines += [pick(emit("NonZero", index), axis) for axis in range(index.rank)]
        else:
            lines.append(index.astype(INT64))
    sizes = shape_of(sum(lines[1:], lines[0]))
    index = steps.stack([emit("Expand", line, sizes) for line in lines], -1)
    return _put(x, index, value.astype(x.dtype), "add" if accumulate else "none", broadcasts=True)


def _put(x: Tensor, index: Tensor, values: Tensor, reduction: str, *, broadcasts: bool) -> Tensor:
    """Writes element by element, because threads of ONNX Runtime race for a place named twice."""
    places = emit("GatherND", reshape(count_to(emit("Size", x)), shape_of(x)), index)
    if broadcasts:
        values = emit("Expand", values, shape_of(places))
    else:
        values = matching(values, shape_of(values), shape_of(places))
    flat = (reshape(each, [-1]) for each in (x, places, values))
    return reshape(emit("ScatterElements", *flat, reduction=reduction), shape_of(x))


@rule()
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    x, mask = emit("Expand", x, shape_of(mask)), emit("Expand", mask, shape_of(x))
    return emit("Compress", reshape(x, [-1]), reshape(mask, [-1]), axis=0)


@rule()
def nonzero(x: Tensor) -> Tensor:
    only(x.rank, "a tensor of no axes")
    return steps.transpose(emit("NonZero", x.astype(BOOL)), 1, 0)
