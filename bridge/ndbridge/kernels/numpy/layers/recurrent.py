"""Kernels that run a recurrent cell over a sequence.

Each takes the inputs' projections as (step, batch, gates * size), and returns the hidden state
after every step. Further results are what the gradient needs, with the gates as
(step, gate, batch, size), so that each gate of a step is contiguous.
"""

import numpy as np

from ndbridge.memory.dtypes import FLOATS, Array
from ndbridge.ops.registry import kernel


def _by_gate(x: Array, count: int) -> Array:
    """Returns a view of (step, batch, gates * size) as (step, gate, batch, size)."""
    return x.reshape(*x.shape[:2], count, x.shape[2] // count).swapaxes(1, 2)


def _gate_weights(weight: Array, count: int) -> Array:
    """Returns the matrices by which a hidden state is multiplied, one for each gate."""
    size = weight.shape[1]
    return weight.reshape(count, size, size).mT.copy()


def _squash(x: Array) -> None:
    """Replaces `x` by its sigmoid."""
    np.exp(np.negative(x, out=x), out=x)
    x += 1
    np.divide(1, x, out=x)


@kernel("numpy", FLOATS)
def _rnn_scan(x: Array, hidden: Array, weight: Array, activation: str) -> Array:
    states, matrix = np.empty(x.shape, x.dtype), weight.T.copy()
    for inputs, state in zip(x, states, strict=True):
        hidden = np.matmul(hidden, matrix, out=state)
        hidden += inputs
        if activation == "relu":
            np.maximum(hidden, 0, out=hidden)
        else:
            np.tanh(hidden, out=hidden)
    return states


@kernel("numpy", FLOATS)
def _gru_scan(x: Array, hidden: Array, weight: Array, bias: Array | None) -> list[Array]:
    matrices = _gate_weights(weight, 3)
    states = np.empty((len(x), *hidden.shape), x.dtype)
    gates = np.empty((len(x), 4, *hidden.shape), x.dtype)
    for inputs, state, step in zip(_by_gate(x, 3), states, gates, strict=True):
        reset, update, recalled, candidate = step
        np.matmul(hidden, matrices, out=step[:3])
        if bias is not None:
            step[:3] += bias.reshape(3, 1, -1)
        step[:2] += inputs[:2]
        _squash(step[:2])
        np.tanh(reset * recalled + inputs[2], out=candidate)
        hidden = np.add(candidate, update * (hidden - candidate), out=state)
    return [states, gates]


@kernel("numpy", FLOATS)
def _lstm_scan(x: Array, hidden: Array, cell: Array, weight: Array) -> list[Array]:
    matrices = _gate_weights(weight, 4)
    states, cells = (np.empty((len(x), *hidden.shape), x.dtype) for _ in range(2))
    gates = np.empty((len(x), 4, *hidden.shape), x.dtype)
    for inputs, state, memory, step in zip(_by_gate(x, 4), states, cells, gates, strict=True):
        admit, forget, candidate, emit = np.matmul(hidden, matrices, out=step)
        step += inputs
        _squash(step[:2])
        _squash(emit)
        np.tanh(candidate, out=candidate)
        cell = np.multiply(forget, cell, out=memory)
        cell += admit * candidate
        hidden = np.tanh(cell, out=state)
        hidden *= emit
    return [states, cells, gates]


@kernel("numpy", FLOATS)
def _rnn_scan_gradient(g: Array, states: Array, weight: Array, activation: str) -> list[Array]:
    slopes = (states > 0).astype(g.dtype) if activation == "relu" else 1 - states * states
    carried = np.zeros(g.shape[1:], g.dtype)
    for step in reversed(range(len(g))):
        slopes[step] *= carried + g[step]
        carried = slopes[step] @ weight
    return [slopes, carried]


@kernel("numpy", FLOATS)
def _gru_scan_gradient(
    g: Array, hidden: Array, states: Array, gates: Array, weight: Array
) -> list[Array]:
    of_inputs, of_product = (np.empty((*g.shape[:2], len(weight)), g.dtype) for _ in range(2))
    carried = np.zeros(g.shape[1:], g.dtype)
    for step in reversed(range(len(g))):
        reset, update, recalled, candidate = gates[step]
        slope, earlier = carried + g[step], states[step - 1] if step else hidden
        to_candidate = slope * (1 - update) * (1 - candidate * candidate)
        to_reset = to_candidate * recalled * reset * (1 - reset)
        to_update = slope * (earlier - candidate) * update * (1 - update)
        np.concatenate([to_reset, to_update, to_candidate], 1, of_inputs[step])
        np.concatenate([to_reset, to_update, to_candidate * reset], 1, of_product[step])
        carried = of_product[step] @ weight + slope * update
    return [of_inputs, carried, of_product]


@kernel("numpy", FLOATS)
def _lstm_scan_gradient(
    g: Array, of_cells: Array, cell: Array, cells: Array, gates: Array, weight: Array
) -> list[Array]:
    slopes = np.empty((*g.shape[:2], len(weight)), g.dtype)
    of_hidden, of_cell = (np.zeros(g.shape[1:], g.dtype) for _ in range(2))
    for step in reversed(range(len(g))):
        admit, forget, candidate, emit = gates[step]
        shown, earlier = np.tanh(cells[step]), cells[step - 1] if step else cell
        of_hidden += g[step]
        of_cell += of_cells[step] + of_hidden * emit * (1 - shown * shown)
        parts = [
            of_cell * candidate * admit * (1 - admit),
            of_cell * earlier * forget * (1 - forget),
            of_cell * admit * (1 - candidate * candidate),
            of_hidden * shown * emit * (1 - emit),
        ]
        of_hidden = np.concatenate(parts, 1, slopes[step]) @ weight
        of_cell *= forget
    return [slopes, of_hidden, of_cell]
