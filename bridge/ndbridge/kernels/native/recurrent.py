"""Recurrent cells over whole sequences."""

from typing import Any

import numpy as np

from ndbridge.kernels.native.library import compiled
from ndbridge.memory.dtypes import FLOAT32, Array
from ndbridge.ops.registry import kernel

_KINDS = {"relu": 0, "tanh": 1, "gru": 2, "lstm": 3}
_WIDEST_PANEL = 32


def _empty(*shape: int) -> Array:
    return np.empty(shape, FLOAT32)


def _room(matrix: Array, batch: int) -> Array:
    """Returns memory for a copy of `matrix` in panels, and for one step's products."""
    return _empty(len(matrix) + batch + 1, matrix.shape[1] + _WIDEST_PANEL)


def _scan(
    kind: str, x: Array, hidden: Array, cell: Array | None, weight: Array, bias: Array | None
) -> Any:
    if not x.size:
        return NotImplemented
    states = _empty(len(x), *hidden.shape)
    cells = _empty(*states.shape) if kind == "lstm" else None
    gates = _empty(len(x), 4, *hidden.shape) if kind in ("gru", "lstm") else None
    room = _room(weight.T, len(hidden))
    compiled.scan(_KINDS[kind], x, hidden, cell, weight.T, bias, room, states, cells, gates)
    return states if gates is None else [x for x in (states, cells, gates) if x is not None]


def _scan_back(kind: str, g: Array, saved: tuple[Array | None, ...], weight: Array) -> Any:
    if not g.size:
        return NotImplemented
    of_inputs, of_hidden = _empty(*g.shape[:2], len(weight)), _empty(*g.shape[1:])
    of_cell = _empty(*of_hidden.shape) if kind == "lstm" else None
    of_products = _empty(*of_inputs.shape) if kind == "gru" else None
    results = (of_inputs, of_hidden, of_cell, of_products)
    compiled.scan_back(_KINDS[kind], g, *saved, weight, _room(weight, len(of_hidden)), *results)
    return [x for x in results if x is not None]


@kernel("native", {FLOAT32})
def _rnn_scan(x: Array, hidden: Array, weight: Array, activation: str) -> Any:
    return _scan(activation, x, hidden, None, weight, None)


@kernel("native", {FLOAT32})
def _gru_scan(x: Array, hidden: Array, weight: Array, bias: Array | None) -> Any:
    return _scan("gru", x, hidden, None, weight, bias)


@kernel("native", {FLOAT32})
def _lstm_scan(x: Array, hidden: Array, cell: Array, weight: Array) -> Any:
    return _scan("lstm", x, hidden, cell, weight, None)


@kernel("native", {FLOAT32})
def _rnn_scan_gradient(g: Array, states: Array, weight: Array, activation: str) -> Any:
    return _scan_back(activation, g, (None, None, states, None), weight)


@kernel("native", {FLOAT32})
def _gru_scan_gradient(g: Array, hidden: Array, states: Array, gates: Array, weight: Array) -> Any:
    return _scan_back("gru", g, (None, hidden, states, gates), weight)


@kernel("native", {FLOAT32})
def _lstm_scan_gradient(
    g: Array, of_cells: Array, cell: Array, cells: Array, gates: Array, weight: Array
) -> Any:
    is_zero = of_cells.size and not any(of_cells.strides) and not of_cells.item(0)
    return _scan_back("lstm", g, (None if is_zero else of_cells, cell, cells, gates), weight)
