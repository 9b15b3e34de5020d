"""The graph of recorded ops, and the walk back through it. Neither walking nor freeing recurses.

While it flows, the gradient of a complex array is the conjugate of the one that users get, as in
JAX. The rule of an analytic function then serves real and complex numbers alike.
"""

import heapq
import itertools
import math
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ndbridge.errors import GradientError
from ndbridge.memory.dtypes import FLOAT32, HALVES, Array, DType
from ndbridge.memory.layout import Shape
from ndbridge.ops import dispatch
from ndbridge.ops.table import Tensor
from ndbridge.ops.values import Gradient

Pullback: TypeAlias = Callable[[Any], Sequence[Any]]
"""From the gradient of a result, or a list of those of several, to one for each input or None."""


class Scattered(NamedTuple):
    """A gradient that is zero in most places. It adds itself to a total, to save making zeros."""

    add_to: Callable[[Tensor], object]


class Erased(NamedTuple):
    """The gradient of a node's only result, with some elements set to zero: in place if it can."""

    erase: Callable[[Tensor], object]


class Span:
    """The time for which one collector is open."""

    def __init__(self) -> None:
        self.start = next(_clock)
        self.is_open = True


class Node:
    """One recorded op, or a leaf. A result holds its node, and a node holds those of its inputs."""

    __slots__ = ("__weakref__", "inputs", "kept", "made", "outputs", "owner", "pullback", "time")

    def __init__(
        self,
        outputs: list[tuple[Shape, DType]],
        inputs: Sequence["Edge | None"] = (),
        pullback: Pullback | None = None,
        owner: Span | None = None,
    ) -> None:
        self.outputs, self.inputs, self.pullback = outputs, inputs, pullback
        self.owner = owner
        """Whose op this is. None where a thread without a collector ran it, until one needs it."""
        self.time = time = next(_clock)
        self.made: int | None = None if pullback is None else time
        """When the array got its value. None for a leaf, which serves every collector."""
        self.kept: dict[int, Gradient] = {}
        """Where to leave the gradients of those results whose gradient is wanted."""
        if pullback is not None:
            _recorded[time] = weakref.ref(self)

    def is_released(self) -> bool:
        """Tells whether this was an op, and no backward pass can go through it any more."""
        return self.made is not None and self.pullback is None

    def release(self) -> None:
        """Lets go of the inputs and the saved arrays."""
        _recorded.pop(self.time, None)
        _dropped.append(self.inputs)
        self.inputs, self.pullback = (), None
        # Dropping an input may release it in turn. That call finds the lock taken, and leaves its
        # own inputs to this loop, so that a chain of any length needs no stack.
        while _dropped and _dropping.acquire(blocking=False):
            try:
                while _dropped:
                    _dropped.pop()
            finally:
                _dropping.release()

    # The default binds a global that an exiting interpreter may have cleared.
    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if self.pullback is not None and not is_finalizing():
            self.release()


Edge: TypeAlias = tuple[Node, int]
"""A node, and which of its results is meant."""

_clock = itertools.count()
_recorded: dict[int, weakref.ref[Node]] = {}
_dropped: list[object] = []
_dropping = threading.Lock()
_ZEROS = bytes(16)
_ADD, _ADD_TO = dispatch.ops["add"].run_plain, dispatch.ops["addi"].run_plain


def release_unneeded(spans: Iterable[Span]) -> None:
    """Releases each node that none of the open `spans` can walk."""
    oldest = min((span.start for span in spans), default=math.inf)
    # Every input lasts until all are released, so that freeing it has no chain to follow.
    nodes = [node for reference in list(_recorded.values()) if (node := reference()) is not None]
    for node in nodes:
        if not _is_current(node, oldest):
            _recorded.pop(node.time, None)
            node.inputs, node.pullback = (), None


def working_dtype(dtype: DType) -> DType:
    """Returns the dtype in which the gradient of an array of `dtype` is computed."""
    return FLOAT32 if dtype in HALVES else dtype


def walk(target: Edge, span: Span) -> list[tuple[Gradient, Array]]:
    """Returns the gradient of the sum of `target` for each array that keeps one.

    It changes none of them, so a walk that fails leaves all as they were.
    """
    start, output = target
    sums = _Sums()
    sums.add(start, output, _run("ones", *start.outputs[output]))
    waiting, found = sums.waiting, []
    # A node is younger than its inputs, so the youngest one waiting has all of its gradient.
    while waiting:
        _, node, gradients = heapq.heappop(waiting)
        del sums.totals[node]
        if len(gradients) > 1:
            gradients = list(map(_or_zeros, gradients, node.outputs))
        if node.kept:
            found += [(kept, gradients[output]) for output, kept in list(node.kept.items())]
        inputs, pullback = node.inputs, node.pullback
        if node.made is None:
            continue
        if pullback is None or (node.owner is not span and not _is_current(node, span.start)):
            if node.owner is None:
                continue  # Recorded only because a collector was open on another thread.
            raise GradientError(
                "an array was recorded by an earlier collector: stop its gradient before using "
                "it again"
            )
        node.owner = node.owner or span
        parts = pullback(gradients if len(gradients) > 1 else gradients[0])
        for edge, part in zip(inputs, parts, strict=True):
            if edge is None or part is None:
                continue
            if type(part) is Erased:
                sums.add(*edge, sums.erased(node, gradients[0], part), is_own=True)
            else:
                sums.add(edge[0], edge[1], part._value if type(part) is Tensor else part)
        del parts, gradients
    return found


def sum_to(gradient: Tensor, shape: Shape) -> Tensor:
    """Sums a gradient over the axes along which an array of `shape` was broadcast."""
    own = gradient.shape
    if own == shape:
        return gradient
    padded = (1,) * (len(own) - len(shape)) + shape
    axes = tuple([at for at, size in enumerate(padded) if size != own[at]])
    sums = gradient.sum(axes) if axes else gradient
    return sums if sums.shape == shape else sums.reshape(shape)


def _run(op: str, *args: Any) -> Array:
    result: Array = dispatch.ops[op].run(*args)
    return result


def _is_current(node: Node, since: float) -> bool:
    if node.owner is not None:
        return node.owner.is_open
    return node.made is not None and node.made > since


def _or_zeros(gradient: Array | None, output: tuple[Shape, DType]) -> Array:
    shape, dtype = output
    return np.ndarray(shape, dtype, _ZEROS, 0, (0,) * len(shape)) if gradient is None else gradient


class _Sums:
    """The gradients that have reached the results of the nodes so far."""

    def __init__(self) -> None:
        self.totals: dict[Node, list[Any]] = {}
        self.waiting: list[tuple[int, Node, list[Any]]] = []
        """The same, as a heap whose first node is the youngest."""
        self._own: set[Edge] = set()
        """The totals that nothing else refers to, and that may be changed in place."""

    def add(self, node: Node, output: int, part: Any, is_own: bool = False) -> None:
        """Adds to the gradient of one result. It takes over a `part` that `is_own`."""
        totals = self.totals.get(node)
        if totals is None:
            totals = self.totals[node] = [None] * len(node.outputs)
            heapq.heappush(self.waiting, (-node.time, node, totals))
        before, (shape, dtype) = totals[output], node.outputs[output]
        if type(part) is Scattered:
            if (node, output) not in self._own:
                before = (
                    _run("zeros", shape, dtype) if before is None else _run("duplicate", before)
                )
                totals[output] = before
                self._own.add((node, output))
            part.add_to(Tensor(before))
            return
        if part.dtype is not dtype:
            part = _run("_cast", part, dtype)
        if part.shape != shape:
            part = sum_to(Tensor(part), shape)._value
        if before is None:
            totals[output] = part
        elif (node, output) in self._own:
            _ADD_TO(before, part)
        else:
            totals[output], is_own = _ADD(before, part), True
        if is_own:
            self._own.add((node, output))

    def erased(self, node: Node, total: Array, part: Erased) -> Array:
        """Returns what `part` makes of the node's `total`. The caller owns it."""
        if (node, 0) not in self._own or node.kept:
            total = _run("duplicate", total)
        part.erase(Tensor(total))
        return total
