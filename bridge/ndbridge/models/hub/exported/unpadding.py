"""Rewrites a text encoder so that it spends no time on the padding of a batch.

Nearly all its work is on one token at a time. Those nodes now get the real tokens only, as one row.
Attention, and every node that is not known here, still gets the batch in its own shape.
"""

from collections.abc import Callable

import numpy as np
from onnx import TensorProto, helper

from ndbridge.memory.dtypes import INT64, Array
from ndbridge.programs.graph import Graph, Node, Program
from ndbridge.programs.rewrites import folding

INPUTS = _KEPT, _RESTORED = "#kept", "#restored"
"""The inputs that the graph gains. `places` gives their values."""

_ELEMENTWISE = frozenset("Add Cast Div Erf Gelu Mul Pow Relu Sigmoid Sqrt Sub Tanh".split())
_LAST_AXIS = (-1, 2)


def places(mask: Array) -> dict[str, Array]:
    """Returns where the real tokens are, and for each place a real token to fill it with."""
    restored = np.maximum(np.cumsum(mask, dtype=INT64) - 1, 0).reshape(mask.shape)
    return {_KEPT: np.flatnonzero(mask).astype(INT64)[None], _RESTORED: restored}


def rewrite(program: Program) -> None:
    """Sizes are not declared, so try the result: some are only presumed."""
    graph = program.graph
    folding.simplify(graph)
    by_token, nodes, packed = _values_by_token(graph), [], set[str]()

    def move(source: str, index: str, target: str) -> None:
        rows = f"{target}#rows"
        nodes.append(Node("Flatten", [source], [rows], {"axis": 2}, "Flatten"))
        nodes.append(Node("Gather", [rows, index], [target], {"axis": 0}, "Gather"))

    for node in graph.nodes:
        if not _is_by_token(node, graph, by_token.__contains__):
            nodes.append(node)
            continue
        for name in sorted(by_token.intersection(node.inputs) - packed):
            move(name, _KEPT, f"{name}#packed")
        result = node.output
        packed.update(node.inputs, [result])
        node.inputs = [f"{name}#packed" if name in by_token else name for name in node.inputs]
        node.outputs = [f"{result}#packed"]
        nodes.append(node)
        move(node.output, _RESTORED, result)
    graph.nodes = nodes
    graph.inputs += (
        helper.make_tensor_value_info(x, TensorProto.INT64, [None] * 2) for x in INPUTS
    )
    graph.prune()


def _values_by_token(graph: Graph) -> set[str]:
    """Returns those that have a vector for each token, from the looking up of the tokens on."""
    makers = {name: node for node in graph.nodes for name in node.outputs}
    found: set[str] = set()
    for node in graph.nodes:
        is_lookup = node.op == "Gather" and node.inputs[1] == "input_ids"
        if is_lookup and _rank(graph, node.inputs[0]) == 2:
            found.add(node.output)
        elif node.op == "Add" and not found.isdisjoint(node.inputs):
            for name in set(node.inputs) - found:
                found.update(_projection(name, graph, makers))
            found.add(node.output)
        elif _is_by_token(node, graph, found.__contains__):
            found.add(node.output)
    return found


def _projection(name: str, graph: Graph, makers: dict[str, Node]) -> list[str]:
    """Returns the values of a dense layer that ends in `name`, as one does after attention."""
    node = makers.get(name)
    if node is None or not _is_by_token(node, graph, lambda x: x not in graph.constants):
        return []
    source, *others = (x for x in node.inputs if x not in graph.constants)
    if node.op == "MatMul":
        return [source, name]
    before = _projection(source, graph, makers) if node.op == "Add" and not others else []
    return [*before, name] if before else []


def _is_by_token(node: Node, graph: Graph, is_by_token: Callable[[str], bool]) -> bool:
    """Tells whether each token's result comes from that token's own vectors and from constants."""
    if len(node.outputs) != 1 or not any(map(is_by_token, node.inputs)):
        return False
    if node.op == "MatMul":
        return _rank(graph, node.inputs[1]) == 2
    if node.op == "ReduceMean":
        axes = graph.constants.get(node.inputs[-1], node.attributes.get("axes", ()))
        return len(axes) == 1 and axes[0] in _LAST_AXIS and node.attributes.get("keepdims", 1) == 1
    is_norm = node.op == "LayerNormalization" and node.attributes.get("axis", -1) in _LAST_AXIS
    operands_fit = all(is_by_token(name) or _rank(graph, name) in (0, 1) for name in node.inputs)
    return operands_fit and (is_norm or node.op in _ELEMENTWISE)


def _rank(graph: Graph, name: str) -> int | None:
    """Returns that of a constant."""
    return graph.constants[name].ndim if name in graph.constants else None
