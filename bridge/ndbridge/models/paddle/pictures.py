"""Follows a picture's size through a program, because Paddle crashes on one that is too small.

A filter that is larger than its picture gives a result of negative size. Paddle's kernels accept
that, and write outside their memory.
"""

from collections.abc import Sequence

from ndbridge.memory.layout import Shape
from ndbridge.models.paddle.graph import Graph, Op, Value

_CONVOLUTIONS = ("conv2d", "depthwise_conv2d", "conv3d")
_ELEMENTWISE = frozenset(
    """
    add subtract multiply divide maximum minimum pow elementwise_pow scale cast assign clip dropout
    abs sign square sqrt rsqrt reciprocal exp expm1 log log2 log10 log1p erf sin cos floor ceil
    round batch_norm group_norm instance_norm layer_norm lrn softmax log_softmax relu relu6
    leaky_relu prelu elu celu selu gelu mish silu swish hardswish hardsigmoid hardtanh brelu
    sigmoid logsigmoid tanh softplus softsign
    """.split()
)


def check_sizes(graph: Graph, shapes: Sequence[Shape]) -> None:
    """Raises if inputs of these shapes leave a convolution or a pooling with no room."""
    known = {value: shape[2:] for value, shape in zip(graph.inputs, shapes, strict=True)}
    for op in graph.ops:
        if op.operands and op.results and (size := _result_size(op, known)):
            if min(size) < 1:
                raise ValueError(
                    f"an input of shape {', '.join(map(str, shapes))} is too small for the model: "
                    f"its {op.name} would give a result of size {size}"
                )
            known[op.results[0]] = size


def _result_size(op: Op, known: dict[Value, Shape]) -> Shape | None:
    """Returns the sizes after the batch and the channels, or None where they are not followed."""
    size = known.get(op.operands[0])
    if not size or not op.is_channels_first:
        return None
    if op.name in _CONVOLUTIONS:
        spans = zip(op.operands[1].shape[2:], op.attributes["dilations"], strict=False)
        return _slide(op, size, [(length - 1) * dilation + 1 for length, dilation in spans])
    if op.name == "pool2d":
        is_global = op.attributes.get("adaptive") or op.attributes.get("global_pooling")
        return None if is_global else _slide(op, size, op.numbers("ksize", 1))
    if op.name in _ELEMENTWISE and len(op.results[0].shape) == len(size) + 2:
        # A size of 1 may broadcast, unless the other operands are constants or as small.
        same = all(value.is_constant or known.get(value) == size for value in op.operands)
        return size if same or min(size) > 1 else None
    if op.name == "unsqueeze" and op.numbers("axes", 1) == [-2]:  # How conv1d is saved.
        return (*size[:-1], 1, size[-1])
    is_list = op.name == "combine" and all(user.name == "concat" for user in op.results[0].readers)
    return size if is_list or (op.name == "concat" and op.numbers("axis", -1) == [1]) else None


def _slide(op: Op, size: Shape, window: Sequence[int]) -> Shape | None:
    algorithm, strides = op.attributes.get("padding_algorithm"), op.attributes["strides"]
    if not len(size) == len(window) == len(strides) or min(*window, *strides) < 1:
        return None
    pads = list(op.attributes["paddings"])
    if len(pads) == len(size):
        pads = [pad for pad in pads for _ in range(2)]
    result = []
    for axis, (length, span, stride) in enumerate(zip(size, window, strides, strict=True)):
        if algorithm == "SAME":
            room = length - 1
        else:
            room = length - span + (0 if algorithm == "VALID" else sum(pads[2 * axis :][:2]))
            room += stride - 1 if op.attributes.get("ceil_mode") else 0
        result.append(int(room / stride) + 1)  # Paddle rounds towards zero.
    return tuple(result)
