"""Sends the ops that gradients flow through to Paddle, whose autograd keeps the graph."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

import ndbridge.kernels.paddle.arithmetic
import ndbridge.kernels.paddle.collectives
import ndbridge.kernels.paddle.layers
import ndbridge.kernels.paddle.movement  # noqa: F401 - these four register their kernels
from ndbridge.errors import GradientError
from ndbridge.kernels.paddle.tensors import Tensor, is_shareable, to_array, to_tensor
from ndbridge.kernels.paddle.watch import Watch
from ndbridge.memory import context
from ndbridge.memory.dtypes import FLOAT32, HALVES, INEXACT, Array, DType, cast
from ndbridge.ops import dispatch
from ndbridge.ops.derived import Derived
from ndbridge.ops.dispatch import Op
from ndbridge.ops.operands import as_array
from ndbridge.ops.registry import kernels
from ndbridge.ops.values import Tracked, Value, dense, writable

_EXPIRED = "an array was recorded by an earlier collector: stop its gradient before using it again"
_UNAWARE = "a recorded result was written to an array, and then read through an older view of it"


def _working(dtype: DType) -> DType:
    """Paddle has few 16-bit kernels for the CPU, so their graph is kept in float32."""
    return FLOAT32 if dtype in HALVES else dtype


class Recording:
    """The ops of one collector."""

    def __init__(self, gradient_of: Callable[[Tracked], Array]) -> None:
        self._gradient_of = gradient_of
        self._watch = Watch()
        self._results: weakref.WeakSet[Tracked] = weakref.WeakSet()
        self._leaves: list[tuple[Tracked, Tensor]] = []
        self.note_exposure = self._watch.note_exposure

    def was_given_gradient(self, array: Array) -> bool:
        """Tells whether `array` is a plain view of memory that a recorded result was put in."""
        memory = self._watch.find(array)
        return memory is not None and memory.was_given_gradient

    def note_plain_view(self, array: Array) -> None:
        """Notes that an array outside the graph shows this memory from now on."""
        memory = self._watch.find(array)
        if memory is not None:
            memory.has_plain_view = True

    def wants(self, op: Op, args: list[Any]) -> bool:
        """Tells whether a gradient can flow through this call."""
        return op.differentiable and any(map(self._is_in_graph, op.operands(args)))

    def record(self, op: Op, args: list[Any]) -> Any:
        """Runs an op on Paddle, or as a composite of ops that are."""
        kernel = kernels.get((op.name, "paddle"))
        if kernel is None:
            if (op.name, "composite") not in kernels:
                raise GradientError(f"{op.name} has no paddle kernel, and so no gradient")
            return op.compose(args)
        dtype = op.compute_dtype(args) or args[0].dtype
        result_dtype = args[1] if op.rule.compute_dtype is None else dtype
        if _working(result_dtype) not in INEXACT:
            return op.execute(args)
        operands = op.operands(args)
        fault = next(filter(None, map(self._fault_of, operands)), "")
        # NumPy makes a view, and checks the arguments where Paddle would divide by a size of 0.
        is_empty = any(0 in getattr(x, "shape", ()) for x in operands)
        data = op.execute(args) if (op.view or fault or is_empty) and not op.writes else None
        if fault:
            return self._track(dense(args[0]) if data is None else data, None, fault)
        working = kernel.working_dtype(dtype)
        node = kernel.function(*op.map_operands(args, lambda x: self._node_of(x, working)))
        if data is None:
            data = to_array(node)
            data = cast(data, result_dtype) if data.dtype == _working(result_dtype) else data
            is_alias = any(
                np.may_share_memory(data, x.data) for x in operands if type(x) is Tracked
            )
            data = context.copy_of(data) if is_alias else context.adopt(data)
        return self._track(data, node, "")

    def write(self, op: Op, args: list[Any]) -> Value:
        """Runs an op that writes to its first argument, and returns what that has become."""
        target: Value = args[0]
        array = writable(target)
        if not self.wants(op, args) or _working(array.dtype) not in INEXACT:
            self._watch.note_write(array)
            op.write(args)
            return target
        memory = self._watch.memory_of(array)
        if isinstance(target, Tracked) and (target.is_leaf or memory.has_leaf):
            raise GradientError(
                "an array that requires a gradient cannot be changed in place while ops are "
                "recorded: change it after the collector is closed, or through stop_gradient"
            )
        if isinstance(op, Derived) and isinstance(target, Tracked) and memory.is_only_of(target):
            # Nothing else shows this memory, so the graph keeps it and the array moves on.
            op.check_fit(args)
            result = dispatch.convert(op.result(*args), array.dtype)
            target.data, target.node, target.fault = result.data, result.node, result.fault
            self._watch.memory_of(result.data).results.add(target)
            return target
        # The graph gets a copy of whatever is about to be overwritten.
        duplicate = dispatch.find("duplicate").run
        args = op.map_operands(args, lambda x: duplicate(x) if self._overlaps(x, array) else x)
        if isinstance(op, Derived):
            op.check_fit(args)
            result = dispatch.convert(op.result(*args), array.dtype)
        else:
            op.write([dense(args[0]), *args[1:]])
            result = self.record(op, args)
        self._watch.note_write(array)
        array[...] = dense(result)
        if not isinstance(target, Tracked):
            memory.was_given_gradient = True
            target = Tracked(array)
        target.node, target.fault = result.node, result.fault
        self._results.add(target)
        memory.results.add(target)
        return target

    def backward(self, target: Value) -> None:
        """Adds the gradient of the sum of `target` to each array that keeps one."""
        fault = self._fault_of(target)
        if fault or not isinstance(target, Tracked):
            raise GradientError(
                f"the gradient would be wrong: {fault}"
                if fault
                else "the target was not computed, inside this collector, from an array that "
                "requires a gradient"
            )
        self._watch.verify()
        retained = [
            (x, x.node) for x in self._results if x.gradient is not None and x.node is not None
        ]
        node = self._node_of(target, _working(target.dtype))
        try:
            node.backward()
        except (RuntimeError, ValueError, OSError, SystemError) as error:
            self._collect(self._leaves + retained, keep=False)
            if "inplace" in str(error):
                raise GradientError(
                    "an array that backward needs was changed in place after it was used"
                ) from None
            raise GradientError(f"backward failed: {error}") from None
        self._collect(self._leaves + retained, keep=True)

    def close(self) -> None:
        """Drops the graph, and with it the inputs that it holds."""
        for result in list(self._results):
            result.node, result.fault = None, _EXPIRED
        for leaf, _ in self._leaves:
            leaf.node = None
        self._leaves.clear()
        self._watch.clear()

    def _collect(self, pairs: list[tuple[Tracked, Tensor]], keep: bool) -> None:
        for value, node in pairs:
            fresh = node.grad
            if fresh is None:
                continue
            if keep:
                total = self._gradient_of(value)
                self._watch.note_write(total)
                dispatch.find("addi").write([total, to_array(fresh).reshape(total.shape)])
            node.clear_gradient(False)

    def _track(self, data: Array, node: Tensor, fault: str) -> Tracked:
        result = Tracked(data, node)
        result.fault = fault
        self._results.add(result)
        if node is not None:
            self._watch.note_read(data, node).results.add(result)
        return result

    def _is_in_graph(self, operand: Any) -> bool:
        return type(operand) is Tracked or bool(self._fault_of(operand))

    def _fault_of(self, operand: Any) -> str:
        if type(operand) is Tracked:
            return operand.fault
        return _UNAWARE if type(operand) is np.ndarray and self.was_given_gradient(operand) else ""

    def _overlaps(self, operand: Any, array: Array) -> bool:
        is_array = isinstance(operand, np.ndarray | Tracked)
        return is_array and context.root_of(dense(operand)) is context.root_of(array)

    def _node_of(self, operand: Any, dtype: DType) -> Tensor:
        """Returns a tensor for `operand`. It shares the memory if it can, and then holds it."""
        if type(operand) is not Tracked:
            array = as_array(operand, dtype)
            node = to_tensor(array)
            if array is operand:
                self._watch.note_read(array, node)
            return node
        node = self._leaf_node(operand) if operand.is_leaf else operand.node
        return node if _working(operand.dtype) == dtype else node.astype(dtype.name)

    def _leaf_node(self, leaf: Tracked) -> Tensor:
        node = leaf.node
        if node is None:
            array = cast(leaf.data, _working(leaf.dtype))
            node = to_tensor(array)
            node.stop_gradient = False
            self._leaves.append((leaf, node))
            # A copy would miss later writes, so only a tensor over the same memory is used again.
            leaf.node = node if array is leaf.data and is_shareable(array) else None
        self._watch.note_read(leaf.data, node).has_leaf = True
        return node
