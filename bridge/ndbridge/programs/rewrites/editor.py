"""Finding patterns in a graph, and changing them."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from ndbridge.memory.dtypes import FLOAT32, FLOAT64, Array
from ndbridge.programs import onnx_format, pictures
from ndbridge.programs.graph import Node, Program


class Affine(NamedTuple):
    """The op `x * scale + shift`, with one number each or one for each channel."""

    x: str
    scale: Array
    shift: Array


class Editor:
    """What a step knows of the graph. A step visits each node, and changes nodes in place."""

    def __init__(self, program: Program) -> None:
        self.opsets, self._graph = program.opsets, (graph := program.graph)
        self.constants, self.readers = graph.constants, graph.readers()
        self.makers = {name: node for node in graph.nodes for name in node.outputs}
        self.channels = pictures.channels_of(graph)
        whole = dataclasses.replace(program, graph=dataclasses.replace(graph))
        self._types = functools.cache(functools.partial(onnx_format.element_types, whole))

    def is_float32(self, name: str) -> bool:
        """Tells whether a value that the graph had before this step is sure to be of float32."""
        return self._types().get(name) == TensorProto.FLOAT

    def private_maker(self, name: str, *ops: str) -> Node | None:
        """Returns the node that makes a value which only one node reads, if it is of these ops."""
        maker = self.makers.get(name)
        return maker if maker and maker.op in ops and len(self.readers[name]) == 1 else None

    def floats(self, name: str) -> Array | None:
        """Returns a constant of float32."""
        found = self.constants.get(name)
        return found if found is not None and found.dtype == FLOAT32 else None

    def store(self, name: str, values: Array) -> str:
        """Adds a constant, since the one that it replaces may be shared. Returns its name."""
        while name in self.constants or name in self.makers:
            name += "'"
        self.constants[name] = np.asarray(values, FLOAT32, order="C")
        return name

    def insert(self, visited: Node, op: str, *inputs: str, **attributes: object) -> str:
        """Adds a node before the one that is being visited, and returns its result."""
        name = f"{visited.output}#{op}{len(self._graph.nodes)}"
        self._graph.nodes.append(Node(op, list(inputs), [name], attributes, visited.origin))
        return name

    def affine(self, node: Node | None) -> Affine | None:
        """Returns what a node does, if it only scales and shifts the channels of a picture."""
        if node is None:
            return None
        found = self._normalization(node) or self._arithmetic(node)
        if found is None or found.x not in self.channels:
            return None
        fits = {found.scale.size, found.shift.size} <= {1, self.channels[found.x]}
        return found if fits and np.isfinite([*found.scale, *found.shift]).all() else None

    def _normalization(self, node: Node) -> Affine | None:
        if node.op != "BatchNormalization" or len(node.outputs) > 1:
            return None
        operands = [x.astype(FLOAT64) for x in map(self.floats, node.inputs[1:]) if x is not None]
        if len(operands) < 4 or {x.shape for x in operands} != {
            (self.channels.get(node.inputs[0]),)
        }:
            return None
        gain, bias, mean, variance = operands
        scale = gain / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
        return Affine(node.inputs[0], scale, bias - mean * scale)

    def _arithmetic(self, node: Node) -> Affine | None:
        if node.op not in ("Add", "Sub", "Mul", "Div"):
            return None
        is_swapped = node.op in ("Add", "Mul") and node.inputs[0] in self.constants
        x, other = node.inputs[::-1] if is_swapped else node.inputs
        values = self.floats(other)
        if values is None or values.ndim > 4:
            return None
        if values.size != 1 and (values.ndim < 3 or values.shape[-3] != values.size):
            return None
        numbers, one = values.astype(FLOAT64).ravel(), np.ones(1)
        scale = {"Mul": numbers, "Div": 1 / numbers}.get(node.op, one)
        return Affine(x, scale, {"Add": numbers, "Sub": -numbers}.get(node.op, one * 0))

    def filter_of(self, conv: Node) -> tuple[Array, Array] | None:
        """Returns a convolution's weight and bias, if they are constants."""
        weight = self.floats(conv.inputs[1])
        if weight is None or conv.output not in self.channels:
            return None
        if len(conv.inputs) < 3 or not conv.inputs[2]:
            return weight, np.zeros(self.channels[conv.output], FLOAT32)
        bias = self.floats(conv.inputs[2])
        return None if bias is None or bias.size != self.channels[conv.output] else (weight, bias)

    def set_filter(self, conv: Node, weight: Array, bias: Array) -> bool:
        """Gives a convolution other constants, unless they have overflowed."""
        weight, bias = weight.astype(FLOAT32, copy=False), bias.astype(FLOAT32)
        if is_finite := bool(np.isfinite(weight).all() and np.isfinite(bias).all()):
            names = (self.store(f"{conv.output}#{n}", x) for n, x in enumerate((weight, bias)))
            conv.inputs[1:] = names
        return is_finite


def become(node: Node, op: str, *inputs: str, **attributes: object) -> None:
    """Has a node compute its result in another way."""
    node.op, node.inputs, node.attributes = op, list(inputs), attributes


def both_orders(node: Node | None) -> Iterator[tuple[str, str]]:
    """Yields the two operands of a sum or a product, each first once."""
    if node is not None:
        first, second = node.inputs
        yield from ((first, second), (second, first))
