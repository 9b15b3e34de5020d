"""Records ops while any collector is open, on whichever thread they run.

There is no list of ops for threads to race on: each result holds its own node.
"""

import threading
import weakref
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ndbridge._native import java_caller
from ndbridge.errors import ClosedError, GradientError
from ndbridge.gradients import graph, rules, watch
from ndbridge.gradients.graph import Edge, Node, Pullback, Span, working_dtype
from ndbridge.memory import context
from ndbridge.memory.context import Storage
from ndbridge.memory.dtypes import FLOAT32, HALVES, INEXACT, Array, cast, name_of
from ndbridge.ops import dispatch, quiet
from ndbridge.ops.custom import CustomOp
from ndbridge.ops.derived import Derived
from ndbridge.ops.dispatch import Op
from ndbridge.ops.registry import kernels
from ndbridge.ops.values import Gradient, Tracked, Value, dense, writable

_DIFFERENTIABLE = INEXACT | HALVES
_BY_INDEX = ("_index", "_assign")
_STALE = "a recorded array was changed in place through another view of its memory"
_UNAWARE = "a recorded result was written to an array, and then read through an older view of it"


class _PythonThread(threading.local):
    def __init__(self) -> None:
        self.name = object()  # Unlike an ident, it never passes to a later thread.
        self.is_walking = False


_python_thread = _PythonThread()
_open: dict[Hashable, Span] = {}
"""The open collectors, by thread."""
_overwritten: dict[int, Storage] = {}
"""The storages that have a writer. While there are any, plain arrays must be looked at too."""
_gradients: weakref.WeakSet[Gradient] = weakref.WeakSet()
_lock = threading.RLock()
"""Guards the three above, and the gradients' elements."""


class Recording(Span):
    """One collector: it keeps recording switched on, and starts the walks."""

    def __init__(self) -> None:
        # A Java thread's calls may run on any Python thread.
        self.thread: Hashable = java_caller() or _python_thread.name
        with _lock:
            if _own_span() is not None:
                raise GradientError("this thread's collector is already open: close it first")
            super().__init__()
            _open[self.thread] = self
            dispatch.recorder = _RECORDER

    def backward(self, target: Value) -> None:
        """Adds the gradient of the sum of `target` to that of each array that keeps one."""
        if not self.is_open:
            raise ClosedError("this GradientCollector is closed")
        edge = _edge_of(target)
        was_walking, _python_thread.is_walking = _python_thread.is_walking, True
        try:
            found = [] if edge is None else quiet.new_context().run(graph.walk, edge, self)
        finally:
            _python_thread.is_walking = was_walking
        if edge is None or not (found or edge[0].owner):
            raise GradientError(
                "the target was not computed, inside this collector, from an array that requires "
                "a gradient"
            )
        with _lock:
            for gradient, part in found:
                array = gradient.elements()
                part = part.conj() if part.dtype.kind == "c" else part
                if gradient.writer is self:
                    part = part + cast(array, part.dtype)
                watch.note_write(array)
                array[...] = (
                    part if part.dtype is array.dtype else cast(np.asarray(part), array.dtype)
                )
                gradient.writer = self

    def close(self) -> None:
        """Drops this collector's graph. The gradients stay."""
        with _lock:
            if not self.is_open:
                return
            self.is_open = False
            del _open[self.thread]
            # Python may collect another collector, and so close it, between any two lines.
            graph.release_unneeded(list(_open.values()))
            for storage in list(_overwritten.values()):
                writer = storage.writer
                if writer is not None and writer.is_released():
                    storage.writer = None
                    _overwritten.pop(id(storage), None)
            dispatch.recorder_sees_all = bool(_overwritten)
            dispatch.recorder = _RECORDER if _open else None


def close_own() -> None:
    """Closes this thread's collector, if it has one."""
    span = _own_span()
    if isinstance(span, Recording):
        span.close()


def zero_gradients(thread: Hashable) -> None:
    """Sets to zero each gradient that a collector of `thread` was the last to reach."""
    with _lock:
        for gradient in list(_gradients):
            if gradient.array is not None and getattr(gradient.writer, "thread", thread) == thread:
                watch.note_write(gradient.array)
                gradient.array.fill(0)


def require_gradient(value: Value, required: bool) -> Value:
    """Returns what `value` becomes when its gradient is wanted, or no longer wanted."""
    if not required:
        return stop_gradient(value) if isinstance(value, Tracked) else value
    if value.dtype not in _DIFFERENTIABLE:
        raise TypeError(f"an array of {name_of(value.dtype)} cannot have a gradient")
    if not isinstance(value, Tracked) or value.node.is_released():
        value = Tracked(stop_gradient(value), Node([(value.shape, working_dtype(value.dtype))]))
        value.is_leaf = True
    if value.gradient is None:
        value.gradient = value.node.kept[value.output] = Gradient(value.shape, value.dtype)
        with _lock:
            _gradients.add(value.gradient)
    return value


def get_gradient(value: Value) -> Array:
    """Returns a view of the gradient, which is zero until a backward pass reaches it."""
    if not isinstance(value, Tracked) or value.gradient is None:
        raise GradientError("this array has no gradient: set it to require one before it is used")
    with _lock:
        return value.gradient.elements().view()


def stop_gradient(value: Value) -> Array:
    """Returns a view of the elements of `value`, outside the graph."""
    return _as_constant(dense(value).view())


def is_recorded(operands: Sequence[Any]) -> bool:
    """Tells whether a gradient can flow back to any of these operands."""
    if dispatch.recorder is None:
        return False
    if Tracked in map(type, operands):
        return True
    if not _overwritten or _python_thread.is_walking:
        return False
    return any(map(_overwritten_storage, operands))


def track(operands: Sequence[Any], results: Sequence[Array], pullback: Pullback) -> list[Value]:
    """Returns new arrays that were computed from `operands`, as the results of one node."""
    return _results(_node(list(map(_edge_of, operands)), results, pullback), results)


def refuse_gradient(result: Value, operands: Sequence[Any], reason: str) -> Value:
    """Returns what `result` becomes, where it depends on `operands` in a way that has no rule."""
    if not is_recorded(operands):
        return result
    return track(operands, [dense(result)], _refusal(reason))[0]


class _Recorder:
    """What `dispatch` calls."""

    note_write = staticmethod(watch.note_write)
    note_exposure = staticmethod(watch.note_exposure)

    def record(self, op: Op, args: list[Any]) -> Any:
        rule = rules.find(op)
        if rule is None and (op.name, "composite") in kernels:
            return op.compose(args) if is_recorded(op.operands(args)) else op.execute(args)
        plain = args.copy()
        operands, edges = _take_apart(op, plain)
        if not any(edges):
            result = op.execute(args)
            return _as_constant(result) if op.view and not _python_thread.is_walking else result
        if type(op) is CustomOp:  # It may return a view of an input, which is no new array.
            result = [x if x.base is None else context.copy_of(x) for x in op.execute(plain)]
        else:
            result = op.run_plain(*plain)
        if op.view and _overwritten:
            _as_constant(result)
        if type(result) is list or result.dtype is not FLOAT32:
            arrays = result if type(result) is list else [result]
            if not any(array.dtype in _DIFFERENTIABLE for array in arrays):
                return result
        if rule is None:
            pullback = _refusal(f"{op.name} has no gradient")
            if _owner_of(edges) is not None:
                pullback(None)
        else:
            pullback = rule.plan(*map(bool, edges)).bind(plain, result, operands)
        if type(result) is list:
            return _results(_node(edges, result, pullback), result)
        dtype = FLOAT32 if result.dtype is FLOAT32 else working_dtype(result.dtype)
        owner = _open.get(java_caller()) or _owner_of(edges)
        node = Node([(result.shape, dtype)], edges, pullback, owner)
        if op.view and _is_view_of_leaf(result, args[0]):
            return Tracked(result, node)
        return _tracked(result, node, 0)

    def write(self, op: Op, args: list[Any]) -> Value:
        target: Value = args[0]
        array = writable(target)
        shows_leaf = type(target) is Tracked and target.storage is None
        if shows_leaf and _own_span() is not None:
            raise GradientError(
                "an array that requires a gradient cannot be changed in place while ops are "
                "recorded: change it after the collector is closed, or through stop_gradient"
            )
        edge = None
        may_flow = op.differentiable and not shows_leaf and array.dtype in _DIFFERENTIABLE
        if may_flow and is_recorded(op.operands(args)):
            edge = _write_derived(op, args) if isinstance(op, Derived) else _assign(op, args)
        if edge is None:
            watch.note_write(array)
            op.write(args)
            return target
        return _become(target, edge)


_RECORDER = _Recorder()


def _take_apart(op: Op, args: list[Any]) -> tuple[list[Any], list[Edge | None]]:
    """Makes the operands in `args` plain, and returns them and their edges: lists come last."""
    operands, edges = [], []
    for at in op.operand_at:
        x = args[at]
        edges.append(_edge_of(x, args[1] if not at and op.name in _BY_INDEX else ()))
        if type(x) is not np.ndarray:
            args[at] = x = x.data if type(x) is Tracked else dense(x)
        operands.append(x)
    for at in op.list_at:
        edges += map(_edge_of, args[at])
        args[at] = list(map(dense, args[at]))
        operands += args[at]
    return operands, edges


def _write_derived(op: Derived, args: list[Any]) -> Edge | None:
    """Does an in-place op as its plain form and a copy, unless no gradient flows through it."""
    array = dense(args[0])
    op.check_fit(args)
    result = dispatch.convert(op.result(*args), array.dtype)
    if type(result) is not Tracked:
        return None
    watch.note_recorded_write(array)
    array[...] = result.data
    return result.node, result.output


def _assign(op: Op, args: list[Any]) -> Edge | None:
    """Writes to some elements, unless no gradient flows through that."""
    rule, plain = rules.find(op), args.copy()
    operands, edges = _take_apart(op, plain)
    if not any(edges):
        return None
    assert rule is not None
    array = plain[0]
    pullback = rule.plan(*map(bool, edges)).bind(plain, array, operands)
    storage = watch.storage_in(array)
    version, checksums = storage.version, storage.checksum
    watch.note_recorded_write(array)
    try:
        op.write(plain)
    except BaseException:
        # The arguments were refused, and the array is as it was.
        storage.version, storage.checksum = version, checksums
        raise
    if checksums is not None:
        watch.reseal(
            storage, checksums, watch.part_at(array, args[1] if op.name in _BY_INDEX else ())
        )
    return _node(edges, [array], pullback), 0


def _become(target: Value, edge: Edge) -> Tracked:
    """Returns `target` as the result that was just written to it."""
    node, output = edge
    storage = watch.storage_in(dense(target))
    if not isinstance(target, Tracked) or storage.writer is not None:
        with _lock:
            if storage.writer is None:
                storage.constants = weakref.WeakValueDictionary()
            storage.writer = node
            _overwritten[id(storage)] = storage
            dispatch.recorder_sees_all = True
    if not isinstance(target, Tracked):
        target = Tracked(stop_gradient(target), node)
    if target.gradient is not None:
        node.kept[output] = target.node.kept.pop(target.output)
    target.node, target.output = edge
    target.storage, target.version, storage.holds_result = storage, storage.version, True
    if storage.exposed:
        watch.seal(storage, target.data)
    return target


def _node(edges: list[Edge | None], results: Sequence[Array], pullback: Pullback) -> Node:
    outputs = [(array.shape, working_dtype(array.dtype)) for array in results]
    return Node(outputs, edges, pullback, _owner_of(edges))


def _results(node: Node, arrays: Sequence[Array]) -> list[Value]:
    return [
        _tracked(array, node, output) if array.dtype in _DIFFERENTIABLE else array
        for output, array in enumerate(arrays)
    ]


def _tracked(array: Array, node: Node, output: int) -> Tracked:
    storage = context.storage_of(array)
    assert storage is not None
    storage.holds_result = True
    return Tracked(array, node, output, storage)


def _own_span() -> Span | None:
    return _open.get(java_caller()) or _open.get(_python_thread.name)


def _owner_of(edges: list[Edge | None]) -> Span | None:
    """Returns this thread's collector, or else that of an input: an op may run on a helper."""
    span = _own_span()
    if span is not None:
        return span
    owners = (edge[0].owner for edge in edges if edge is not None)
    return next((owner for owner in owners if owner is not None and owner.is_open), None)


def _edge_of(operand: Any, index: tuple[Any, ...] = ()) -> Edge | None:
    """Returns where the gradient of an operand goes, or None if it is a constant.

    The op uses only the elements at `index`.
    """
    if type(operand) is Tracked:
        storage = operand.storage
        if storage is not None and storage.checksum is not None:
            watch.check_seal(storage, watch.part_at(operand.data, index))
        if storage is None or storage.version == operand.version:
            return operand.node, operand.output
        return _dead_end(operand.node, _STALE), operand.output
    if not _overwritten or _python_thread.is_walking:
        return None
    storage = _overwritten_storage(operand)
    writer = None if storage is None else storage.writer
    if storage is None or writer is None or id(operand) in storage.constants:
        return None
    node = _dead_end(writer, _UNAWARE)
    node.outputs, node.kept = [(operand.shape, working_dtype(operand.dtype))], {}
    return node, 0


def _dead_end(node: Node, fault: str) -> Node:
    """Returns a stand-in for `node`, which fails the backward pass that comes to it.

    The op that uses it must not fail: it may be a prediction, of which no gradient is asked.
    """
    stand_in = Node(node.outputs, (), _refusal(f"the gradient would be wrong: {fault}"), node.owner)
    stand_in.made, stand_in.kept = node.made, node.kept
    return stand_in


def _refusal(message: str) -> Pullback:
    def refuse(_: Any) -> Sequence[Any]:
        raise GradientError(message)

    return refuse


def _overwritten_storage(operand: Any) -> Storage | None:
    storage = context.storage_of(operand) if type(operand) is np.ndarray else None
    return storage if storage is not None and storage.writer is not None else None


def _as_constant(view: Array) -> Array:
    storage = _overwritten_storage(view) if _overwritten else None
    if storage is not None:
        storage.constants[id(view)] = view
    return view


def _is_view_of_leaf(result: Array, operand: Any) -> bool:
    if type(operand) is not Tracked or operand.storage is not None:
        return False
    return context.root_of(result) is context.root_of(operand.data)
