"""Removes the nodes that only pass a value on, or reshape a constant."""

import contextlib

import numpy as np

from ndbridge.memory.dtypes import Array
from ndbridge.programs.graph import Graph, Node


def simplify(graph: Graph) -> None:
    """Leaves the names of the graph's outputs as they are."""
    outputs = {output.name for output in graph.outputs}
    twins: dict[str, str] = {}
    for node in graph.nodes:
        node.inputs = [twins.get(name, name) for name in node.inputs]
        if not outputs.isdisjoint(node.outputs):
            continue
        if node.op == "Identity":
            twins[node.output] = node.inputs[0]
        elif node.op in ("Reshape", "Unsqueeze") and all(x in graph.constants for x in node.inputs):
            # A reshape that does not fit is left to fail as the model runs.
            with contextlib.suppress(ValueError, LookupError):
                graph.constants[node.output] = _reshaped(
                    node, *(graph.constants[x] for x in node.inputs)
                )
    graph.nodes = [node for node in graph.nodes if graph.constants.keys().isdisjoint(node.outputs)]
    graph.prune()


def _reshaped(node: Node, x: Array, sizes: Array | None = None) -> Array:
    if node.op == "Unsqueeze":
        return np.expand_dims(x, tuple(node.attributes["axes"] if sizes is None else sizes))
    shape = node.attributes["shape"] if sizes is None else sizes
    if node.attributes.get("allowzero"):
        return x.reshape(shape)
    return x.reshape([size or x.shape[axis] for axis, size in enumerate(shape)])
