"""Branches and loops of the graph that is being built."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from ndbridge.memory.dtypes import BOOL, INT64
from ndbridge.programs.building import Tensor, add_node, constant, emit, placeholder, within
from ndbridge.programs.graph import Graph


def branch(
    condition: Tensor,
    then: Callable[[], Sequence[Tensor]],
    otherwise: Callable[[], Sequence[Tensor]],
) -> list[Tensor]:
    """Returns the results of the function that `condition` picks as the graph runs."""
    graphs = Graph(), Graph()
    for graph, function in zip(graphs, (then, otherwise), strict=True):
        with within(graph):
            results = function()
            _set_outputs(graph, results)
    outputs = list(map(_like, results))
    add_node("If", [condition], outputs, then_branch=graphs[0], else_branch=graphs[1])
    return outputs


def loop(
    start: Sequence[Tensor],
    body: Callable[[Tensor, list[Tensor]], tuple[Tensor | None, Sequence[Tensor]]],
    *,
    limit: Tensor | None = None,
    condition: Tensor | None = None,
) -> list[Tensor]:
    """Returns the last state. `body` gets the round's number and the state.

    It returns whether to go on, or None to leave that to the limit, and the next state.
    """
    graph = Graph()
    number, goes_on, state = placeholder(INT64), placeholder(BOOL), list(map(_like, start))
    graph.inputs = [number.describe([]), goes_on.describe([]), *(x.describe() for x in state)]
    with within(graph):
        again, following = body(number, state)
        _set_outputs(graph, [goes_on if again is None else _scalar(again), *following])
    outputs = list(map(_like, start))
    first = constant(True) if condition is None else _scalar(condition)
    add_node("Loop", [limit, first, *start], outputs, body=graph)
    return outputs


def joined(
    count: Tensor, blanks: Sequence[np.ndarray], rows: Callable[[Tensor], Sequence[Tensor]]
) -> list[Tensor]:
    """Joins the rows that a function gives for each number below `count`, to blanks of no rows."""

    def body(number: Tensor, so_far: list[Tensor]) -> tuple[None, list[Tensor]]:
        pairs = zip(so_far, rows(number), strict=True)
        return None, [emit("Concat", old, new.astype(old.dtype), axis=0) for old, new in pairs]

    return loop(list(map(constant, blanks)), body, limit=count)


def _scalar(x: Tensor) -> Tensor:
    return emit("Reshape", x, [])


def _like(x: Tensor) -> Tensor:
    return placeholder(x.dtype, is_sequence=x.is_sequence)


def _set_outputs(graph: Graph, results: Sequence[Tensor]) -> None:
    """A graph can return only what its own nodes have made."""
    for result in results:
        graph.outputs.append(
            dataclasses.replace(result, name=emit("Identity", result).name).describe()
        )
