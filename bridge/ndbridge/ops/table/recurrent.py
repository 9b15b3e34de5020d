"""Recurrent layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from ndbridge.memory.dtypes import FLOATS
from ndbridge.ops.rules import SAME
from ndbridge.ops.table.declare import Operand, composite
from ndbridge.ops.table.spatial import SpatialOps

if TYPE_CHECKING:
    from typing_extensions import Self

# A cell takes the projections of the input and of the hidden state, and the states to advance.
_Cell = Callable[[Any, Any, list[Any]], list[Any]]


def _gru_cell(from_input: Any, from_hidden: Any, states: list[Any]) -> list[Any]:
    reset_x, update_x, new_x = from_input.split(3, -1)
    reset_h, update_h, new_h = from_hidden.split(3, -1)
    candidate = (new_x + (reset_x + reset_h).sigmoid() * new_h).tanh()
    return [candidate + (update_x + update_h).sigmoid() * (states[0] - candidate)]


def _lstm_cell(from_input: Any, from_hidden: Any, states: list[Any]) -> list[Any]:
    admit, forget, candidate, emit = (from_input + from_hidden).split(4, -1)
    memory = forget.sigmoid() * states[1] + admit.sigmoid() * candidate.tanh()
    return [emit.sigmoid() * memory.tanh(), memory]


_PLAIN_CELLS: dict[str, _Cell] = {
    "relu": lambda from_input, from_hidden, _: [(from_input + from_hidden).relu()],
    "tanh": lambda from_input, from_hidden, _: [(from_input + from_hidden).tanh()],
}


class RecurrentOps(SpatialOps):
    """Recurrent layers. Each returns the output of every step, and then its final states.

    `params` holds, for each layer and direction, the input and the hidden weight. Their biases
    come in the same order, anywhere among them. A state is (layers * directions, batch, size).
    """

    __slots__ = ()

    @composite(SAME, FLOATS)
    def rnn(
        self,
        state: Operand,
        params: Sequence[Operand],
        has_biases: bool = True,
        num_layers: int = 1,
        activation: Literal["relu", "tanh"] = "tanh",
        drop_rate: float = 0.0,
        training: bool = False,
        bidirectional: bool = False,
        batch_first: bool = False,
    ) -> list[Self]:
        """Runs an Elman network."""
        if activation not in _PLAIN_CELLS:
            raise ValueError(f"the activation is 'relu' or 'tanh', not {activation!r}")
        layout = (has_biases, num_layers, drop_rate * training, bidirectional, batch_first)
        return self._recur(_PLAIN_CELLS[activation], [state], params, *layout)

    @composite(SAME, FLOATS)
    def gru(
        self,
        state: Operand,
        params: Sequence[Operand],
        has_biases: bool = True,
        num_layers: int = 1,
        drop_rate: float = 0.0,
        training: bool = False,
        bidirectional: bool = False,
        batch_first: bool = False,
    ) -> list[Self]:
        """Runs gated recurrent units, with gates in the order reset, update, new."""
        layout = (has_biases, num_layers, drop_rate * training, bidirectional, batch_first)
        return self._recur(_gru_cell, [state], params, *layout)

    @composite(SAME, FLOATS)
    def lstm(
        self,
        states: Sequence[Operand],
        params: Sequence[Operand],
        has_biases: bool = True,
        num_layers: int = 1,
        drop_rate: float = 0.0,
        training: bool = False,
        bidirectional: bool = False,
        batch_first: bool = False,
    ) -> list[Self]:
        """Runs an LSTM from (hidden, cell) states, with gates input, forget, cell, output."""
        if len(states) != 2:
            raise ValueError(f"an LSTM has 2 states, not {len(states)}")
        layout = (has_biases, num_layers, drop_rate * training, bidirectional, batch_first)
        return self._recur(_lstm_cell, states, params, *layout)

    def _recur(
        self,
        cell: _Cell,
        states: Sequence[Operand],
        params: Sequence[Operand],
        has_biases: bool,
        num_layers: int,
        drop_rate: float,
        bidirectional: bool,
        batch_first: bool,
    ) -> list[Self]:
        initial, weights = self._peers(states), self._peers(params)
        directions, each = 1 + bidirectional, 4 if has_biases else 2
        runs = num_layers * directions
        if num_layers < 1 or len(weights) != runs * each:
            raise ValueError(f"{num_layers} layers take {runs * each} arrays, not {len(weights)}")
        if self.ndim != 3 or not self.shape[batch_first]:
            raise ValueError(f"shape {self.shape} is not a batch of sequences")
        sequence = self.swap_axes(0, 1) if batch_first else self
        expected = (runs, sequence.shape[1], *weights[1].shape[1:])
        if any(state.shape != expected for state in initial):
            raise ValueError(f"states must have shape {expected}, not {[s.shape for s in initial]}")
        # DJL's blocks list a layer's weights for both directions before its biases.
        matrices, biases = ([w for w in weights if w.ndim == rank] for rank in (2, 1))
        if len(matrices) != 2 * runs:
            raise ValueError(f"{num_layers} layers take {2 * runs} weights, not {len(matrices)}")
        final = []
        for layer in range(num_layers):
            outputs = []
            for run in range(layer * directions, (layer + 1) * directions):
                own = matrices[2 * run : 2 * run + 2] + biases[2 * run : 2 * run + 2]
                start = [state[run] for state in initial]
                output, end = sequence._scan(cell, start, own, backward=run % directions == 1)
                outputs.append(output)
                final.append(end)
            sequence = outputs[0].concat(outputs[1:], -1) if bidirectional else outputs[0]
            if drop_rate and layer < num_layers - 1:
                sequence = sequence.dropout(drop_rate)
        stacked = [first.stack(rest) for first, *rest in zip(*final, strict=True)]
        return [sequence.swap_axes(0, 1) if batch_first else sequence, *stacked]

    def _scan(
        self, cell: _Cell, states: list[Self], weights: list[Self], backward: bool
    ) -> tuple[Self, list[Self]]:
        projected = self.linear(*weights[0::2])
        hidden = []
        order = -1 if backward else 1
        for step in range(self.shape[0])[::order]:
            states = cell(projected[step], states[0].linear(*weights[1::2]), states)
            hidden.append(states[0])
        first, *rest = hidden[::order]
        return first.stack(rest), states
