"""Branches, loops, and the lists that a loop fills. The tape records the path that a run takes."""

import itertools
from collections.abc import Callable, Sequence

from ndbridge.memory.dtypes import BOOL, INT64
from ndbridge.ops.table import Tensor
from ndbridge.programs.running.functions import movement
from ndbridge.programs.running.functions.declare import (
    FUNCTIONS,
    Item,
    integer,
    only,
    op,
    require,
    tensor,
)

_Body = Callable[..., list[Item]]


@op("If")
def if_(condition: Tensor, *, then_branch: _Body, else_branch: _Body) -> tuple[Item, ...]:
    return tuple(then_branch() if integer(condition) else else_branch())


@op("Loop")
def loop(
    limit: Tensor | None = None, condition: Tensor | None = None, *start: Item, body: _Body
) -> tuple[Item, ...]:
    """What a round returns after its state is stacked. With no rounds, that has no known shape."""
    goes_on, state = tensor(True, BOOL) if condition is None else condition, list(start)
    rounds: list[list[Item]] = []
    for number in itertools.count() if limit is None else range(integer(limit)):
        if not integer(goes_on):
            break
        goes_on, *made = body(tensor(number, INT64), goes_on, *state)
        state = made[: len(start)]
        rounds.append(made[len(start) :])
    return *state, *(first.stack(rest) for first, *rest in zip(*rounds, strict=True))


@op("Scan")
def scan(
    *operands: Tensor,
    body: _Body,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
    opset: int,
) -> tuple[Item, ...]:
    only(opset >= 9)
    state, rounds = list(operands[:-num_scan_inputs]), []
    layouts = itertools.zip_longest(operands[len(state) :], scan_input_axes, scan_input_directions)
    inputs = [
        [x._along(axis or 0, at) for at in range(x.shape[axis or 0])[:: -1 if is_backward else 1]]
        for x, axis, is_backward in layouts
    ]
    for items in zip(*inputs, strict=True):
        made = body(*state, *items)
        require(all(a.shape == b.shape for a, b in zip(state, made, strict=False)), "a state grows")
        state = made[: len(state)]
        rounds.append(made[len(state) :])
    columns = zip(*rounds, strict=True)
    for items, axis, is_backward in itertools.zip_longest(
        columns, scan_output_axes, scan_output_directions
    ):
        state.append(join(items[::-1] if is_backward else items, axis=axis or 0, new_axis=1))
    return tuple(state)


def _place(items: Sequence[Tensor], position: Tensor | None, spare: int = 0) -> int:
    """Returns a position from the start. `spare` places lie past the last item."""
    count = len(items)
    at = count - 1 + spare if position is None else integer(position)
    require(-count <= at < count + spare, f"a list of {count} has no position {at}")
    return at + count if at < 0 else at


@op("SequenceInsert")
def insert(items: list[Tensor], x: Tensor, position: Tensor | None = None) -> list[Tensor]:
    at = _place(items, position, 1)
    return [*items[:at], x, *items[at:]]


@op("SequenceErase")
def erase(items: list[Tensor], position: Tensor | None = None) -> list[Tensor]:
    at = _place(items, position)
    return [*items[:at], *items[at + 1 :]]


@op("ConcatFromSequence")
def join(items: Sequence[Tensor], *, axis: int, new_axis: int = 0) -> Tensor:
    require(items, "its list is empty")
    return items[0].stack(items[1:], axis) if new_axis else items[0].concat(items[1:], axis)


@op("SplitToSequence")
def split_to_list(
    x: Tensor, sizes: Tensor | None = None, *, axis: int = 0, keepdims: int = 1
) -> list[Tensor]:
    size = x.shape[axis]
    if sizes is None:
        return [x._along(axis, slice(at, at + 1) if keepdims else at) for at in range(size)]
    if not sizes.ndim:
        step = integer(sizes)
        require(step > 0, "a size is not positive")
        return [x._along(axis, slice(at, at + step)) for at in range(0, size, step)]
    return list(movement.split(x, sizes, axis=axis, outputs=sizes.shape[0]))


FUNCTIONS.update(
    Optional=lambda item=None, *, type=None: item,
    OptionalGetElement=lambda item: item,
    OptionalHasElement=lambda item=None: tensor(item is not None),
    SequenceEmpty=lambda *, dtype=0: [],
    SequenceConstruct=lambda *items: list(items),
    SequenceLength=lambda items: tensor(len(items), INT64),
    SequenceAt=lambda items, position: items[_place(items, position)],
)
