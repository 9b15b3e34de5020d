"""Recurrent layers."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ndbridge.memory.dtypes import Array
from ndbridge.ops.table import Tensor
from ndbridge.programs.running.functions.declare import (
    elements,
    only,
    op,
    pick,
    require,
    tensor,
    where,
)

_Scan = Callable[[Tensor, list[Tensor], list[Tensor]], Sequence[Tensor]]
"""From steps, states and weights as the engine's ops take them, to outputs and the last states."""


class _Cell(NamedTuple):
    scan: _Scan
    gates: Sequence[int]
    """The place among ONNX's gates of each of the engine's."""


def _reset_first(x: Tensor, states: list[Tensor], weights: list[Tensor]) -> list[Tensor]:
    """A GRU that resets its state before it multiplies it, as the engine's own does not."""
    to_gates, recurrent, *biases = weights
    state, outputs = states[0][0], []
    of_gates, of_new = recurrent.split([2 * state.shape[1]])
    for step in x.linear(to_gates, biases[0] + biases[1]).split(x.shape[0]):
        gates, new = step[0].split([2 * state.shape[1]], 1)
        reset, update = (gates + state.linear(of_gates)).sigmoid().split(2, 1)
        candidate = (new + (reset * state).linear(of_new)).tanh()
        state = candidate + update * (state - candidate)
        outputs.append(state)
    return [outputs[0].stack(outputs[1:]), state.expand_dims(0)]


def _has_only(activations: Sequence[str], *usual: str) -> bool:
    return all(a.lower() == b for a, b in zip(activations, itertools.cycle(usual)))


@op("RNN")
def rnn(
    *operands: Any, activations: Sequence[str] = ("Tanh",), **layout: Any
) -> tuple[Tensor, ...]:
    kind: Any = activations[0].lower()
    only(kind in ("tanh", "relu") and _has_only(activations, kind))
    cell = _Cell(lambda x, states, weights: x.rnn(states[0], weights, activation=kind), [0])
    return _layer(cell, 1, *operands, **layout)


@op("GRU")
def gru(
    *operands: Any, activations: Sequence[str] = (), linear_before_reset: int = 0, **layout: Any
) -> tuple[Tensor, ...]:
    only(_has_only(activations, "sigmoid", "tanh"))
    if not linear_before_reset:
        return _layer(_Cell(_reset_first, [1, 0, 2]), 1, *operands, **layout)
    cell = _Cell(lambda x, states, weights: x.gru(states[0], weights), [1, 0, 2])
    return _layer(cell, 1, *operands, **layout)


@op("LSTM")
def lstm(
    *operands: Any, activations: Sequence[str] = (), input_forget: int = 0, **layout: Any
) -> tuple[Tensor, ...]:
    only(_has_only(activations, "sigmoid", "tanh", "tanh") and not input_forget)
    return _layer(_Cell(Tensor.lstm, [0, 2, 3, 1]), 2, *operands, **layout)


def _layer(
    cell: _Cell,
    count: int,
    x: Tensor,
    to_gates: Tensor,
    recurrent: Tensor,
    biases: Tensor | None = None,
    lengths: Tensor | None = None,
    *starts: Tensor | None,
    direction: str = "forward",
    hidden_size: int = 0,
    layout: int = 0,
    **others: Any,
) -> tuple[Tensor, ...]:
    """Runs a cell that has `count` states in each direction."""
    only(len(starts) <= count and not layout and "clip" not in others)
    require(x.ndim == 3 and x.shape[0], f"shape {x.shape} is not that of a sequence")
    (steps, rows, depth), size = x.shape, recurrent.shape[-1]
    ways, width = 1 + (direction == "bidirectional"), len(cell.gates) * size
    biases = tensor(np.zeros((ways, 2 * width)), x.dtype) if biases is None else biases
    shapes = (ways, width, depth), (ways, width, hidden_size or size), (ways, 2 * width)
    require((to_gates.shape, recurrent.shape, biases.shape) == shapes, "a step has the wrong size")
    zeros = tensor(np.zeros((ways, rows, size)), x.dtype)
    states = [zeros if each is None else each for each in [*starts, None, None][:count]]
    require(all(each.shape == zeros.shape for each in states), f"a state needs shape {zeros.shape}")
    ends = np.full(rows, steps) if lengths is None else elements(lengths)
    require(ends.shape == (rows,) and ((ends >= 0) & (ends <= steps)).all(), "a length is wrong")
    order = np.add.outer(np.multiply(cell.gates, size), np.arange(size)).ravel()
    results = []
    for way in range(ways):
        weights = [
            pick(w, order, 0) for w in (to_gates[way], recurrent[way], *biases[way].split(2))
        ]
        own = [state[way : way + 1] for state in states]
        results.append(_run(cell.scan, x, own, weights, ends, way == 1 or direction == "reverse"))
    outputs, *finals = zip(*results, strict=True)
    has_steps = (ends > 0)[:, None]
    lasts = (where(has_steps, first.concat(rest), 0) for first, *rest in finals)
    return outputs[0].stack(outputs[1:], 1), *lasts


def _run(
    scan: _Scan,
    x: Tensor,
    states: list[Tensor],
    weights: list[Tensor],
    lengths: Array,
    is_backward: bool,
) -> list[Tensor]:
    """Scans from each length to the next. Rows that end before such a span keep their states."""
    spans = list(itertools.pairwise(sorted({0, x.shape[0], *lengths.tolist()})))
    outputs = []
    for start, end in reversed(spans) if is_backward else spans:
        is_open = (lengths >= end)[:, None]
        part = x[start:end] if is_open.all() else where(is_open, x[start:end], 0)
        output, *after = scan(part.flip(0) if is_backward else part, states, weights)
        if not is_open.all():
            output = where(is_open, output, 0)
            after = [where(is_open, *pair) for pair in zip(after, states, strict=True)]
        outputs.append(output)
        states = after
    whole = outputs[0].concat(outputs[1:])
    return [whole.flip(0) if is_backward else whole, *states]
