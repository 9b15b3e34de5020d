"""The rules of the recurrent cells, which go back through the steps."""

from typing import Any

import numpy as np

from ndbridge.gradients.rules.declare import joint_rule
from ndbridge.gradients.rules.linalg import as_rows
from ndbridge.kernels.numpy.layers.recurrent import by_gate
from ndbridge.kernels.numpy.summation import matrix_product
from ndbridge.memory.dtypes import Array


def _earlier(first: Array, states: Array) -> Array:
    """Returns the state with which each step began."""
    return np.concatenate([first[None], states[:-1]])


def _of_weight(slopes: Array, hidden: Array, states: Array) -> Any:
    return matrix_product(as_rows(slopes).T, as_rows(_earlier(hidden, states)))


@joint_rule("_rnn_scan")
def _rnn_scan(
    g: Array, hidden: Array, weight: Array, activation: str, result: Array
) -> list[Array]:
    slopes = (result > 0).astype(g.dtype) if activation == "relu" else 1 - result * result
    carried = np.zeros_like(hidden)
    for step in reversed(range(len(g))):
        slopes[step] *= carried + g[step]
        carried = slopes[step] @ weight
    return [slopes, carried, _of_weight(slopes, hidden, result)]


@joint_rule("_gru_scan")
def _gru_scan(g: list[Array], hidden: Array, weight: Array, result: list[Array]) -> list[Array]:
    states, gates = result
    reset, update, recalled, candidate = gates.swapaxes(0, 1)
    to_candidate = (1 - update) * (1 - candidate * candidate)
    to_reset = to_candidate * recalled * reset * (1 - reset)
    to_update = (_earlier(hidden, states) - candidate) * update * (1 - update)
    of_inputs = np.concatenate([to_reset, to_update, to_candidate], 2)
    of_recalled = np.concatenate([to_reset, to_update, to_candidate * reset], 2)
    arrived, by_step = np.empty_like(states), by_gate(of_recalled, 3)
    carried = np.zeros_like(hidden)
    for step in reversed(range(len(states))):
        slope = np.add(carried, g[0][step], out=arrived[step])
        by_step[step] *= slope
        carried = of_recalled[step] @ weight + slope * update[step]
    by_gate(of_inputs, 3)[...] *= arrived[:, None]
    return [of_inputs, carried, _of_weight(of_recalled, hidden, states), of_recalled]


@joint_rule("_lstm_scan")
def _lstm_scan(
    g: list[Array], hidden: Array, cell: Array, weight: Array, result: list[Array]
) -> list[Array]:
    states, cells, gates = result
    admit, forget, candidate, emit = gates.swapaxes(0, 1)
    to_cell = emit - states * np.tanh(cells)
    # The slope of the cell by the input of each of the first three gates, and of the state by
    # that of the last.
    local = 1 - gates
    admitted = admit * candidate
    local[:, 0] *= admitted
    local[:, 1] *= forget * _earlier(cell, cells)
    np.subtract(admit, admitted * candidate, out=local[:, 2])
    local[:, 3] *= states
    slopes = np.empty((*states.shape[:2], len(weight)), states.dtype)
    by_step, of_hidden, of_cell = by_gate(slopes, 4), np.zeros_like(hidden), np.zeros_like(cell)
    for step in reversed(range(len(states))):
        of_hidden += g[0][step]
        of_cell += g[1][step]
        of_cell += of_hidden * to_cell[step]
        local[step, :3] *= of_cell
        local[step, 3] *= of_hidden
        by_step[step] = local[step]
        of_hidden = slopes[step] @ weight
        of_cell *= forget[step]
    return [slopes, of_hidden, of_cell, _of_weight(slopes, hidden, states)]
