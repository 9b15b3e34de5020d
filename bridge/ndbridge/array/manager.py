"""The Python NDManager: the factories, and a scope that closes what they made."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ndbridge.array import frames, handles
from ndbridge.array.ndarray import NDArray
from ndbridge.errors import ClosedError
from ndbridge.kernels.numpy import creation
from ndbridge.memory import borrow, context, guard
from ndbridge.memory.borrow import Semantics
from ndbridge.memory.dtypes import DTypeLike, as_dtype, canonical, cast
from ndbridge.memory.layout import Ints
from ndbridge.ops import dispatch, quiet, rules, sparse
from ndbridge.ops.table.declare import Operand, as_value, from_nested
from ndbridge.ops.table.factories import Factories
from ndbridge.ops.values import Value, dense

if TYPE_CHECKING:
    from typing_extensions import Self


def set_random_seed(seed: int | None) -> None:
    """Makes the random ops that follow repeatable, in both languages. None undoes that."""
    creation.seed(seed)


class NDManager(Factories[NDArray]):
    """Makes arrays. Closing it closes them, the results of their ops, and its sub-managers."""

    def __init__(self) -> None:
        self._handles: set[int] = set()
        self._children: weakref.WeakSet[NDManager] = weakref.WeakSet()
        self._parent: NDManager | None = None
        self._closed = False
        self._history = ""

    @property
    def closed(self) -> bool:
        """Whether the manager can no longer be used."""
        return self._closed

    def new_sub_manager(self) -> NDManager:
        """Returns a manager that is closed with this one, if not before."""
        child = NDManager()
        child._parent = self
        self._children.add(child)
        self._check_open()
        return child

    def close(self) -> None:
        """Closes the arrays and the sub-managers. What was exported from them stays valid."""
        if guard.ENABLED and not self._closed:
            self._history = f"and its manager was closed at:\n{guard.caller()}"
        self._closed = True
        for child in list(self._children):
            child.close()
        for handle in list(self._handles):
            handles.release(handle)
        self._handles.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def create(self, data: Any, dtype: DTypeLike | None = None) -> NDArray:
        """Copies numbers, strings, nested lists of them, an array, a buffer or pandas' data.

        Python's floats become float32 and its integers int64. Anything else keeps its dtype.
        """
        if isinstance(data, NDArray):
            source = dense(data._get())
        elif isinstance(data, list | tuple | range) or rules.is_scalar(data):
            source = from_nested(data) if dtype is None else np.array(data)
        elif frames.is_pandas(data):
            source = frames.to_array(data)
        else:
            source = borrow.view_of(data)
        if dtype is not None:
            source = quiet.new_context().run(cast, source, as_dtype(dtype))
        return self._wrap(context.copy_of(canonical(source)))

    def from_buffer(
        self,
        buffer: Any,
        shape: Ints | None = None,
        dtype: DTypeLike | None = None,
        *,
        semantics: Semantics = "borrow",
        on_done: Callable[[], object] | None = None,
    ) -> NDArray:
        """Makes an array of a buffer or a DLPack producer, under the contract `semantics`.

        With "borrow" the array shares the memory and never writes it, and with "borrow_mutable"
        it may write. Both hold `buffer` until the last view or export is gone. With "copy" no
        reference outlives this call. `on_done` runs once, when the engine stops needing the
        memory, and not at all if this call fails. Bytes may be given any `shape` and `dtype`.
        """
        self._check_open()
        return self._wrap(borrow.from_buffer(buffer, shape, dtype, semantics, on_done))

    def from_address(
        self, address: int, shape: Ints, dtype: DTypeLike = "float32", *, owner: object = None
    ) -> NDArray:
        """Copies the memory at `address`, or shares it and holds an `owner` of it."""
        return self._wrap(borrow.from_address(address, shape, dtype, owner))

    def create_coo(self, data: Operand, indices: Operand, shape: Ints) -> NDArray:
        """Makes a sparse array with `data[i]` at the coordinates `indices[:, i]`."""
        return self._wrap(sparse.create_coo(as_value(data), as_value(indices), shape))

    def create_csr(self, data: Operand, indptr: Operand, indices: Operand, shape: Ints) -> NDArray:
        """Makes a matrix in compressed sparse row format."""
        parts = as_value(data), as_value(indptr), as_value(indices)
        return self._wrap(sparse.create_csr(*parts, shape))

    def create_row_sparse(self, data: Operand, indices: Operand, shape: Ints) -> NDArray:
        """Makes a sparse array whose row `indices[i]` is `data[i]`."""
        return self._wrap(sparse.create_row_sparse(as_value(data), as_value(indices), shape))

    def invoke(self, op: str, inputs: Sequence[Operand] = (), /, **params: Any) -> list[NDArray]:
        """Runs any registered op by name, with `inputs` as its array arguments in order."""
        if isinstance(inputs, NDArray | np.ndarray):
            inputs = [inputs]
        values = [as_value(item) for item in inputs]
        named = {k: v._get() if isinstance(v, NDArray) else v for k, v in params.items()}
        results = quiet.new_context().run(dispatch.find(op).invoke, values, named)
        if dispatch.find(op).writes and isinstance(inputs[0], NDArray):
            inputs[0]._become(results[0])
        return [self._wrap(result) for result in results]

    def _wrap(self, value: Value) -> NDArray:
        return NDArray(self, value)

    def _add(self, handle: int) -> None:
        # In this order, either `close` on another thread sees the handle or this sees the flag.
        self._handles.add(handle)
        if self._closed:
            self._handles.discard(handle)
            handles.release(handle)
            self._check_open()

    def _check_open(self) -> None:
        if self._closed:
            raise ClosedError("this NDManager is closed")
