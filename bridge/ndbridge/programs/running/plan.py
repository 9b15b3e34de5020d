"""A graph that is ready to run: for each node its function, and the values that end with it."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from onnx import AttributeProto, helper

import ndbridge.array  # noqa: F401 - registers the kernels
from ndbridge.gradients import tape
from ndbridge.memory import context
from ndbridge.memory.dtypes import ALL, Array
from ndbridge.ops.table import Tensor
from ndbridge.programs.graph import Graph, Node
from ndbridge.programs.running.foreign import Foreign, Runtime
from ndbridge.programs.running.functions import FUNCTIONS
from ndbridge.programs.running.functions.declare import Item, UncoveredError

Scope: TypeAlias = dict[str, Item]

# The last two come from a damaged node, which lacks an operand or has one of another kind.
_REFUSALS = (ValueError, LookupError, ArithmeticError, TypeError, AttributeError)
_FAILS = " fails, as "


class RefusalError(ValueError):
    """An op has refused its operands."""

    def __init__(self, origin: str, reason: str) -> None:
        super().__init__(f"its {origin}{_FAILS}{reason}")
        self.origin, self.reason = origin, reason


class Setting(NamedTuple):
    """What all the graphs of one program share."""

    opset: int
    runtime: Runtime
    """Runs the nodes that no function here covers."""
    check: Callable[[], object]
    """Is called before each node, and may end the run."""


class Plan:
    """Many threads may run it at once."""

    def __init__(self, graph: Graph, setting: Setting) -> None:
        """Takes over the graph's constants, which become the engine's."""
        self._check, self._inputs = setting.check, [value.name for value in graph.inputs]
        self._outputs = [value.name for value in graph.outputs]
        for name, array in graph.constants.items():
            graph.constants[name] = context.copy_of(array) if array.dtype in ALL else array
        self._constants: Scope = {name: Tensor(x) for name, x in graph.constants.items()}
        self._steps: list[tuple[_Step, list[str]]] = []
        needed = set(self._outputs)
        for node in reversed(graph.nodes):
            step = _Step(node, needed, graph.constants, setting)
            ending = {*step.reads, *filter(None, node.outputs)} - needed
            self._steps.append((step, sorted(ending)))
            needed = (needed - set(node.outputs)) | set(step.reads)
        self._steps.reverse()
        self.outer: list[str] = sorted(needed - {*self._inputs, *self._constants})
        """The values that it reads besides its inputs: weights, or those of the graph around it."""

    def run(self, outer: Mapping[str, Item], *inputs: Item) -> list[Item]:
        """Returns the outputs, which may share memory with the arguments and the constants."""
        scope = self._constants | {name: outer[name] for name in self.outer}
        scope.update(zip(self._inputs, inputs, strict=True))
        for step, ending in self._steps:
            self._check()
            step.run(scope)
            for name in ending:
                scope.pop(name, None)
        return [scope[name] for name in self._outputs]


class _Step:
    def __init__(
        self, node: Node, needed: set[str], constants: Mapping[str, Array], setting: Setting
    ) -> None:
        self._node = node
        self._wanted = max((at + 1 for at, x in enumerate(node.outputs) if x in needed), default=0)
        self._inputs = list(node.inputs)
        while self._inputs and not self._inputs[-1]:
            self._inputs.pop()
        self._bodies = {
            key: Plan(value, setting)
            for key, value in node.attributes.items()
            if isinstance(value, Graph)
        }
        inner = (name for body in self._bodies.values() for name in body.outer)
        self.reads: list[str] = list(dict.fromkeys([*filter(None, node.inputs), *inner]))
        self._function = _bind(node, len(self._inputs), setting.opset)
        self._foreign = Foreign(node, self.reads, constants, setting.runtime)

    def run(self, scope: Scope) -> None:
        node = self._node
        try:
            results = self._compute(scope)
            if len(results) < self._wanted:
                results += self._foreign.run(scope)[len(results) :]
        except RefusalError:
            raise
        except _REFUSALS as error:
            # The other runtime's message names the op too.
            reason = node.refusal or str(error).rpartition(_FAILS)[2]
            raise RefusalError(node.origin, reason) from None
        scope.update(zip(node.outputs, results, strict=False))

    def _compute(self, scope: Scope) -> list[Item]:
        """Returns as many of the first results as the function gives."""
        if self._function is None:
            return []
        operands = [scope[name] if name else None for name in self._inputs]
        bodies = {key: functools.partial(body.run, scope) for key, body in self._bodies.items()}
        try:
            made = self._function(*operands, **bodies)
        except UncoveredError:
            return []
        if self._node.stops_gradient:
            return [Tensor(tape.stop_gradient(made._get()))]
        return list(made) if type(made) is tuple else [made]


def _bind(node: Node, count: int, opset: int) -> Callable[..., Any] | None:
    """Returns the node's function with its attributes, if there is one that takes them all."""
    if (function := FUNCTIONS.get(node.op)) is None:
        return None
    signature, attributes = inspect.signature(function), dict(_attributes(node))
    facts = {"opset": opset, "outputs": len(node.outputs)}
    attributes |= {name: fact for name, fact in facts.items() if name in signature.parameters}
    try:
        signature.bind(*range(count), **attributes)
    except TypeError:
        return None
    return functools.partial(function, **attributes)


def _attributes(node: Node) -> Iterator[tuple[str, Any]]:
    for key, value in node.attributes.items():
        found = helper.get_attribute_value(value) if isinstance(value, AttributeProto) else value
        if isinstance(found, Sequence) and found and isinstance(found[0], bytes):
            found = [text.decode(errors="replace") for text in found]
        yield key, found
