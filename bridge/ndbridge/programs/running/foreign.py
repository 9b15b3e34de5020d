"""Has another runtime compute a node that the engine has no function for.

Its results carry no gradient. A backward pass that comes to one fails, and names the op. An empty
operand or result has no gradient to lose, and so does not count.
"""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from onnx import ValueInfoProto, helper

from ndbridge.gradients import tape
from ndbridge.memory import context
from ndbridge.memory.dtypes import Array, canonical
from ndbridge.ops.table import Tensor
from ndbridge.ops.values import Value
from ndbridge.programs.graph import Graph, Node
from ndbridge.programs.running.functions.declare import Item, elements

Runtime: TypeAlias = Callable[[Graph], Callable[[Sequence[Array]], list[Any]]]
"""Takes over a graph, and returns what runs it."""

# These read only the shape of their operand.
_OF_SHAPE = frozenset({"EyeLike", "RandomNormalLike", "RandomUniformLike"})


class _Quantized(Tensor):
    """Integers that stand for floats. The tape follows no integers, so they keep their sources."""

    __slots__ = ("sources",)

    def __init__(self, value: Value, sources: Sequence[Value] = ()) -> None:
        super().__init__(value)
        self.sources = sources

    def _wrap(self, value: Value) -> "_Quantized":
        return _Quantized(value, self.sources)


class Foreign:
    """One node. It becomes a graph of its own as it first runs, when its dtypes are known."""

    def __init__(
        self, node: Node, reads: Sequence[str], constants: Mapping[str, Array], runtime: Runtime
    ) -> None:
        self._node, self._runtime = node, runtime
        self._constants = {name: constants[name] for name in reads if name in constants}
        self._inputs = [name for name in reads if name not in constants]
        self._run: Callable[[Sequence[Array]], list[Any]] | None = None

    def run(self, scope: Mapping[str, Item]) -> list[Any]:
        """Returns the node's results, which the caller owns, with None for one left out."""
        tensors = [scope[name] for name in self._inputs]
        if not all(isinstance(x, Tensor) for x in tensors):
            raise NotImplementedError(f"trainParam does not cover {self._node.origin} of a list")
        if self._run is None:
            inputs = list(map(_describe, self._inputs, tensors))
            outputs = [ValueInfoProto(name=name) for name in self._node.outputs if name]
            graph = Graph([copy.deepcopy(self._node)], inputs, outputs, dict(self._constants))
            self._run = self._runtime(graph)
        made = iter(self._run(list(map(elements, tensors))))
        sources = [] if self._node.op in _OF_SHAPE else [x._get() for x in tensors if all(x.shape)]
        sources += [each for x in tensors if isinstance(x, _Quantized) for each in x.sources]
        return [self._adopt(next(made), sources) if name else None for name in self._node.outputs]

    def _adopt(self, result: Any, sources: Sequence[Value]) -> Item:
        if result is None:  # An optional value that is absent.
            return None
        if isinstance(result, list):
            return [self._adopt(item, sources) for item in result]
        array = context.copy_of(canonical(result))
        if array.dtype.kind in "iu" and self._node.op.rpartition("::")[2].startswith("Q"):
            return _Quantized(array, sources)
        reason = (
            f"the model's {self._node.origin} has no gradient: freeze the weights that come "
            "before it, and stop the gradient of the inputs"
        )
        return Tensor(tape.refuse_gradient(array, sources if array.size else (), reason))


def _describe(name: str, x: Tensor) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), None)
