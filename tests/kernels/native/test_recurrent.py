"""The compiled recurrent cells against NumPy's."""

import numpy as np
import pytest

from ndbridge.ops.registry import kernels
from support.kernels import TAILS, compare, floats, needs_kernels

pytestmark = needs_kernels

SIZES = [*((3, 1 + at, size) for at, size in enumerate(TAILS)), (2, 0, 4), (12, 37, 48)]
GATES = {"relu": 1, "tanh": 1, "gru": 3, "lstm": 4}


@pytest.mark.parametrize("cell", GATES)
def test_a_cell_and_its_gradient_agree_with_numpy(cell):
    rng = np.random.default_rng(0)
    for at, (steps, batch, size) in enumerate(SIZES):
        rows = GATES[cell] * size
        x = floats(rng, (steps, batch, rows), special=at % 3 == 0)
        hidden, memory = floats(rng, (batch, size)), floats(rng, (batch, size))
        weight, g = floats(rng, (rows, size), scale=0.05), floats(rng, (steps, batch, size))
        op, args = {
            "gru": ("_gru_scan", (x, hidden, weight, floats(rng, rows) if at % 2 else None)),
            "lstm": ("_lstm_scan", (x, hidden, memory, weight)),
        }.get(cell, ("_rnn_scan", (x, hidden, weight, cell)))
        compare(op, *args, atol=1e-5, may_decline=not x.size)
        with np.errstate(all="ignore"):
            saved = kernels[op, "numpy"].function(*args)
        if cell == "gru":
            back = (hidden, *saved, weight)
        elif cell == "lstm":
            of_cells = floats(rng, g.shape) if at % 2 else np.broadcast_to(np.float32(0), g.shape)
            back = (of_cells, memory, *saved[1:], weight)
        else:
            back = (saved, weight, cell)
        compare(f"{op}_gradient", g, *back, atol=1e-5, may_decline=not x.size)
