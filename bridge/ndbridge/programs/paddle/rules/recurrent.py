"""Recurrent layers."""

from ndbridge.memory.dtypes import as_dtype
from ndbridge.programs.building import Tensor, emit, emit_several, refuse_if
from ndbridge.programs.paddle.rules import steps
from ndbridge.programs.paddle.rules.declare import rule
from ndbridge.programs.paddle.rules.steps import concat, part, shape_of, size_of

# The op, the place among Paddle's gates of each of ONNX's, and the activation.
_CELLS = {
    "LSTM": ("LSTM", (0, 3, 1, 2), None),
    "GRU": ("GRU", (1, 0, 2), None),
    "RNN_TANH": ("RNN", (0,), "Tanh"),
    "RNN_RELU": ("RNN", (0,), "Relu"),
}


@rule()
def rnn(
    x: Tensor,
    states: list[Tensor],
    weights: list[Tensor],
    lengths: Tensor | None,
    dropout_state: Tensor | None = None,
    *,
    mode: str,
    hidden_size: int,
    num_layers: int = 1,
    is_bidirec: bool = False,
    is_test: bool = True,
) -> tuple[Tensor, None, list[Tensor]]:
    """`x` has the steps first. The weights are each cell's two matrices, and then the biases."""
    (op, gates, activation), ways = _CELLS[mode], 1 + is_bidirec
    options: dict[str, object] = {
        "hidden_size": hidden_size,
        "direction": "bidirectional" if is_bidirec else "forward",
    }
    options |= {"linear_before_reset": 1} if op == "GRU" else {}
    options |= {"activations": [activation] * ways} if activation else {}
    order = [gate * hidden_size + unit for gate in gates for unit in range(hidden_size)]
    weights = [steps.pick(each, order) for each in weights]
    states = [steps.matching(each, size_of(each, 0), num_layers * ways) for each in states]
    if lengths is not None:
        is_bad = (lengths < 0) | (lengths > size_of(x, 0).astype(lengths.dtype))
        lengths = refuse_if(is_bad, "a length is out of range", lengths).astype(as_dtype("int32"))
    # ONNX Runtime crashes on a batch of no rows, so that gets a row for the while.
    rows = size_of(x, 1)
    filler = steps.vector(0, rows.equals(0))
    x, *states = (emit("Pad", each, filler, None, [1]) for each in (x, *states))
    lengths = None if lengths is None else emit("Pad", lengths, filler)
    finals = []
    for first in range(0, num_layers * ways, ways):
        cells = range(2 * first, 2 * (first + ways), 2)
        biases = weights[len(weights) // 2 :]
        starts = [part(each, first, first + ways) for each in states]
        y, *ends = emit_several(
            *(op, 1 + len(states), x),
            steps.stack([weights[at] for at in cells]),
            steps.stack([weights[at + 1] for at in cells]),
            steps.stack([concat(biases[at : at + 2]) for at in cells]),
            *(lengths, *starts),
            **options,
        )
        if lengths is not None:  # With no steps the state stays, where ONNX gives zeros.
            is_idle = steps.unsqueeze(lengths.equals(0), 1)
            ends = [steps.where(is_idle, *pair) for pair in zip(starts, ends, strict=True)]
        finals.append(ends)
        x = steps.reshape(steps.transpose(y, 0, 2, 1, 3), shape_of(x, 0, 2), ways * hidden_size)
    ends = [part(concat(layers), 0, rows, 1) for layers in zip(*finals, strict=True)]
    return part(x, 0, rows, 1), None, ends
