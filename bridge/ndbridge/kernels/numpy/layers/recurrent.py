"""Kernels that run a recurrent cell over a sequence.

Each takes the inputs' projections as (step, batch, gates * size), and returns the hidden state
after every step. Further results are what the gradient needs, with the gates as
(step, gate, batch, size), so that each gate of a step is contiguous.
"""

import numpy as np

from ndbridge.memory.dtypes import FLOATS, Array
from ndbridge.ops.registry import kernel


def by_gate(x: Array, count: int) -> Array:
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
    for inputs, state, step in zip(by_gate(x, 3), states, gates, strict=True):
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
    for inputs, state, memory, step in zip(by_gate(x, 4), states, cells, gates, strict=True):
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
