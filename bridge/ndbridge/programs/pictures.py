"""Follows the results of convolutions through a graph, without knowing any size but channels."""

from collections.abc import Mapping

from ndbridge.memory.dtypes import Array
from ndbridge.programs.graph import Graph, Node

POOLS = frozenset({"MaxPool", "AveragePool", "LpPool"})
_ACTIVATIONS = """
    BatchNormalization Clip Elu Erf Gelu HardSigmoid HardSwish Identity LeakyRelu Mish Relu Selu
    Sigmoid Softplus Tanh com.microsoft::Gelu
"""
_OF_ONE = POOLS | {"GlobalMaxPool", "GlobalAveragePool", *_ACTIVATIONS.split()}
_OF_SEVERAL = frozenset({"Add", "Sub", "Mul", "Div", "Sum", "Max", "Min", "PRelu"})


def channels_of(graph: Graph) -> dict[str, int]:
    """Returns the number of channels of each value that is sure to have four axes."""
    known: dict[str, int] = {}
    for node in graph.nodes:
        if count := _channels(node, known, graph.constants):
            known[node.output] = count
    return known


def _channels(node: Node, known: Mapping[str, int], constants: Mapping[str, Array]) -> int | None:
    if node.op in ("Conv", "ConvTranspose"):
        weight = constants.get(node.inputs[1])
        if weight is None or weight.ndim != 4:
            return None
        groups: int = node.attributes.get("group", 1)
        return len(weight) if node.op == "Conv" else weight.shape[1] * groups
    if node.op in _OF_ONE:
        return known.get(node.inputs[0])
    if node.op == "Resize":
        scales = constants.get(node.inputs[-1 if len(node.inputs) < 4 else 2])
        keeps_channels = scales is not None and scales.shape == (4,) and scales[1] == 1
        return (
            known.get(node.inputs[0]) if keeps_channels and "axes" not in node.attributes else None
        )
    if node.op == "Concat" and node.attributes["axis"] == 1:
        return sum(known[x] for x in node.inputs) if known.keys() >= set(node.inputs) else None
    if node.op in _OF_SEVERAL and not known.keys().isdisjoint(node.inputs):
        counts = [known.get(x) or _as_picture(constants.get(x)) for x in node.inputs]
        return max(counts) if all(counts) else None
    return None


def _as_picture(constant: Array | None) -> int:
    if constant is None or constant.ndim > 4 or not constant.size:
        return 0
    return constant.shape[-3] if constant.ndim > 2 else 1
