"""The rules of the recurrent cells."""

from ndbridge.gradients.rules.declare import joint_rule
from ndbridge.gradients.rules.linalg import as_rows
from ndbridge.ops.table import Tensor


def _of_weight(slopes: Tensor, hidden: Tensor, states: Tensor) -> Tensor:
    """Multiplies the gradient of each step's product by the state with which that step began."""
    earlier = hidden.expand_dims(0).concat([states[:-1]])
    return as_rows(slopes).transpose() @ as_rows(earlier)


@joint_rule("_rnn_scan")
def _rnn_scan(
    g: Tensor, hidden: Tensor, weight: Tensor, activation: str, result: Tensor
) -> list[Tensor]:
    slopes, of_hidden = g._rnn_scan_gradient(result, weight, activation)
    return [slopes, of_hidden, _of_weight(slopes, hidden, result)]


@joint_rule("_gru_scan")
def _gru_scan(
    g: list[Tensor], hidden: Tensor, weight: Tensor, result: list[Tensor]
) -> list[Tensor]:
    states, gates = result
    of_inputs, of_hidden, of_product = g[0]._gru_scan_gradient(hidden, states, gates, weight)
    return [of_inputs, of_hidden, _of_weight(of_product, hidden, states), of_product]


@joint_rule("_lstm_scan")
def _lstm_scan(
    g: list[Tensor], hidden: Tensor, cell: Tensor, weight: Tensor, result: list[Tensor]
) -> list[Tensor]:
    states, cells, gates = result
    slopes, of_hidden, of_cell = g[0]._lstm_scan_gradient(g[1], cell, cells, gates, weight)
    return [slopes, of_hidden, of_cell, _of_weight(slopes, hidden, states)]
