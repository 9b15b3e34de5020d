"""Turns ONNX Runtime's errors into ones that name the model's own op."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ndbridge.memory.dtypes import Array
from ndbridge.models import inputs
from ndbridge.models.interface import Spec
from ndbridge.programs.graph import Graph
from ndbridge.programs.guards import TOO_SMALL

_FAILED_NODE = re.compile(r"running (\w+) node\. Name:'(.*?)' Status Message: ", re.DOTALL)
# The place in the runtime's source, and the condition there, come before its message.
_SOURCE = re.compile(
    r"^\S+\.(cc|h):\d+ .*?(was false\. (?=\S)|\)( const)? (?!const|\[with))", re.DOTALL
)
_NO_MEMORY = re.compile("Failed to allocate memory|bad_alloc|bad allocation")
_TOO_SMALL = re.compile(r"Invalid input shape: \{|output dimension is negative|Only N can be zero")
_LONGEST_FUSION = 4


class _Step(NamedTuple):
    op: str
    origin: str
    refusal: str
    operand: str


class Failures:
    """Remembers what it takes to explain a failure of one graph, and none of its weights."""

    def __init__(self, graph: Graph) -> None:
        self._steps = {
            name: _Step(node.op, node.origin, node.refusal, next(iter(node.inputs), ""))
            for each in graph.walk()
            for node in each.nodes
            for name in node.outputs
        }

    def explain(
        self, error: Exception, specs: Sequence[Spec], arrays: Sequence[Array]
    ) -> Exception:
        """Returns the error to raise. A model that has loaded fails only for its input."""
        *places, reason = _FAILED_NODE.split(str(error))
        if _NO_MEMORY.search(reason):
            return MemoryError(f"the model needs too much for inputs of shape {_shapes(arrays)}")
        # An error within a branch or a loop names that first.
        step = self._find(*places[-2:]) if places else None
        if step is not None and step.refusal:
            reason = step.refusal
        else:
            reason = TOO_SMALL if _TOO_SMALL.search(reason) else summary(reason)
        culprit = f"its {step.origin if step else places[-2]}" if places else "it"
        return refusal(culprit, reason, specs, arrays)

    def _find(self, op: str, name: str) -> _Step | None:
        """A fused node has the name of one of its parts, with words around it."""
        candidates = [known for known in self._steps if known and known in name]
        if not candidates:
            return None
        step = found = self._steps[max(candidates, key=len)]
        for _ in range(_LONGEST_FUSION):
            if op.endswith(step.op):
                return step
            step = self._steps.get(step.operand, step)
        return found


def refusal(
    culprit: str, reason: str, specs: Sequence[Spec], arrays: Sequence[Array]
) -> ValueError:
    """Returns the error for inputs on which a part of the model fails."""
    verdict = "is too small for" if TOO_SMALL in reason else "is refused by"
    message = (
        f"an input of shape {_shapes(arrays)} {verdict} the model: {culprit} fails, as {reason}"
    )
    sizes = inputs.undeclared_sizes(specs, arrays)
    return ValueError(f"{sizes}: {message}" if sizes else message)


def _shapes(arrays: Sequence[Array]) -> str:
    return ", ".join(str(array.shape) for array in arrays)


def summary(message: str) -> str:
    """Returns a message of the runtime's without its preamble."""
    message = re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : ", "", message.strip())
    return _SOURCE.sub("", message).strip()[:2000]
