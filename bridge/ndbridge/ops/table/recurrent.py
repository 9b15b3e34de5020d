"""Recurrent layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from ndbridge.memory.dtypes import FLOATS
from ndbridge.ops.rules import KEEP, SAME
from ndbridge.ops.table.declare import Operand, composite, primitive
from ndbridge.ops.table.spatial import SpatialOps

if TYPE_CHECKING:
    from typing_extensions import Self

_Cell = Literal["relu", "tanh", "gru", "lstm"]
_GATES = {"relu": 1, "tanh": 1, "gru": 3, "lstm": 4}


class RecurrentOps(SpatialOps):
    """Recurrent layers. Each returns the output of every step, and then its final states.

    `params` holds, for each layer and direction, the input and the hidden weight. Their biases
    come in the same order, anywhere among them. A state is (layers * directions, batch, size).
    """

    __slots__ = ()

    @primitive(SAME)
    def _rnn_scan(self, hidden: Operand, weight: Operand, activation: str) -> Self:
        """Returns the state after each step of these projected inputs."""

    @primitive(SAME)
    def _gru_scan(
        self, hidden: Operand, weight: Operand, bias: Operand | None = None
    ) -> list[Self]:
        """Like `_rnn_scan`. Also returns the gates, which carry no gradient."""

    @primitive(SAME)
    def _lstm_scan(self, hidden: Operand, cell: Operand, weight: Operand) -> list[Self]:
        """Like `_rnn_scan`. Also returns the cells, and the gates, which carry no gradient."""

    @primitive(KEEP, differentiable=False)
    def _rnn_scan_gradient(self, states: Operand, weight: Operand, activation: str) -> list[Self]:
        """From this gradient of the states, returns those of the inputs and of `hidden`."""

    @primitive(KEEP, differentiable=False)
    def _gru_scan_gradient(
        self, hidden: Operand, states: Operand, gates: Operand, weight: Operand
    ) -> list[Self]:
        """Like `_rnn_scan_gradient`. Also returns that of each state's product with `weight`."""

    @primitive(KEEP, differentiable=False)
    def _lstm_scan_gradient(
        self, of_cells: Operand, cell: Operand, cells: Operand, gates: Operand, weight: Operand
    ) -> list[Self]:
        """Like `_rnn_scan_gradient`. Also returns that of `cell`."""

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
        if activation not in ("relu", "tanh"):
            raise ValueError(f"the activation is 'relu' or 'tanh', not {activation!r}")
        layout = (has_biases, num_layers, drop_rate * training, bidirectional, batch_first)
        return self._recur(activation, [state], params, *layout)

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
        return self._recur("gru", [state], params, *layout)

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
        return self._recur("lstm", states, params, *layout)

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
        stacked = [first.concat(rest) for first, *rest in zip(*final, strict=True)]
        return [sequence.swap_axes(0, 1) if batch_first else sequence, *stacked]

    def _scan(
        self, cell: _Cell, states: list[Self], weights: list[Self], backward: bool
    ) -> tuple[Self, list[Self]]:
        """Returns the hidden state after each step, and the last states as (1, batch, size)."""
        to_gates, recurrent, *biases = weights
        rows, size = _GATES[cell] * states[0].shape[1], states[0].shape[1]
        expected = [(rows, self.shape[2]), (rows, size), (rows,), (rows,)][: len(weights)]
        if (shapes := [weight.shape for weight in weights]) != expected:
            raise ValueError(f"the parameters must have shapes {expected}, not {shapes}")
        steps = self.flip(0) if backward else self
        if cell == "gru":
            projected = steps.linear(to_gates, *biases[:1])
            found = projected._gru_scan(states[0], recurrent, *biases[1:])[:1]
        else:
            projected = steps.linear(to_gates, biases[0] + biases[1] if biases else None)
            if cell == "lstm":
                found = projected._lstm_scan(states[0], states[1], recurrent)[:2]
            else:
                found = [projected._rnn_scan(states[0], recurrent, cell)]
        return found[0].flip(0) if backward else found[0], [state[-1:] for state in found]
