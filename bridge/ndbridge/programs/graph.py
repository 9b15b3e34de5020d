"""An ONNX graph as plain objects, whose constants are NumPy arrays."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from onnx import ValueInfoProto

from ndbridge.memory.dtypes import Array


@dataclass(eq=False)
class Node:
    """One ONNX op. Values go by name, and an empty name is an operand that is left out."""

    op: str
    """An op of another domain than ONNX's own is `domain::op`."""
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]
    """The branch of an `If` or the body of a `Loop` is a `Graph`."""
    origin: str
    """What the model's author calls the op that this is a part of."""
    refusal: str = ""
    """What is wrong if this fails, where it is a guard."""
    stops_gradient: bool = False
    """Whether the model's author has its result count as a constant."""

    @property
    def output(self) -> str:
        """The first result."""
        return self.outputs[0]

    def subgraphs(self) -> list["Graph"]:
        """Returns the graphs that this runs. They may read any value that it could."""
        return [value for value in self.attributes.values() if isinstance(value, Graph)]


@dataclass(eq=False)
class Graph:
    """Nodes, each after those that it reads."""

    nodes: list[Node] = field(default_factory=list)
    inputs: list[ValueInfoProto] = field(default_factory=list)
    outputs: list[ValueInfoProto] = field(default_factory=list)
    constants: dict[str, Array] = field(default_factory=dict)

    def walk(self) -> Iterator["Graph"]:
        """Yields this graph and all those within it."""
        yield self
        for node in self.nodes:
            for subgraph in node.subgraphs():
                yield from subgraph.walk()

    def readers(self) -> defaultdict[str, list[Node | None]]:
        """Returns the nodes that read each value. None stands for a graph that returns it."""
        found: defaultdict[str, list[Node | None]] = defaultdict(list)
        for graph in self.walk():
            for node in graph.nodes:
                for name in node.inputs:
                    found[name].append(node)
            for output in graph.outputs:
                found[output.name].append(None)
        return found

    def prune(self) -> None:
        """Drops the nodes and constants that no output depends on."""
        needed, kept = {output.name for output in self.outputs}, []
        for node in reversed(self.nodes):
            if not needed.isdisjoint(node.outputs):
                kept.append(node)
                needed.update(filter(None, node.inputs))
                for subgraph in node.subgraphs():
                    needed.update(subgraph.readers())
        self.nodes = kept[::-1]
        self.constants = {name: x for name, x in self.constants.items() if name in needed}


@dataclass(eq=False)
class Program:
    """A whole model."""

    graph: Graph
    opsets: dict[str, int]
    """The version of each domain of ops. ONNX's own is the empty name."""
    weight_files: list[Path] = field(default_factory=list)
    """The files beside its own that it was read from."""
