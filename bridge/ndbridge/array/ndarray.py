"""The Python NDArray: a handle, with every op of the table as a method."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ndbridge.array import comparison, handles
from ndbridge.array.numpy_protocols import NumPyProtocols
from ndbridge.errors import ClosedError
from ndbridge.gradients import tape
from ndbridge.memory import context, dlpack, guard
from ndbridge.memory.dtypes import Array, DTypeLike, canonical, name_of
from ndbridge.memory.layout import Shape
from ndbridge.ops import dispatch, sparse
from ndbridge.ops.table.declare import Operand, as_value
from ndbridge.ops.values import Sparse, SparseFormat, Tracked, Value, dense

if TYPE_CHECKING:
    from typing_extensions import Self

    from ndbridge.array.manager import NDManager

_DLPACK_CPU = (1, 0)


class NDArray(NumPyProtocols):
    """An n-dimensional array, which a manager's factories make.

    It is closed by `close`, with its manager, or when nothing refers to it. Closing drops one
    reference: a view, or what `np.asarray` or DLPack took from it, stays valid.
    """

    __slots__ = ("__weakref__", "_handle", "_history", "_manager")

    def __init__(self, manager: NDManager, value: Value) -> None:
        self._manager = manager
        self._history = f"\nIt was made at:\n{guard.caller()}" if guard.ENABLED else ""
        self._handle = handles.register(value, handles.PYTHON)
        manager._add(self._handle)

    def _get(self) -> Value:
        try:
            value: Value = handles.table[self._handle]
        except KeyError:
            where = self._history + self._manager._history or " Set NDBRIDGE_GUARD=1 to see where."
            raise ClosedError(f"this NDArray is closed.{where}") from None
        return value

    def _become(self, value: Value) -> None:
        handles.rebind(self._handle, value)

    def _wrap(self, value: Value) -> Self:
        return type(self)(self._manager, value)

    @property
    def manager(self) -> NDManager:
        """The manager that closes this array, and that gets the results of its ops."""
        return self._manager

    @property
    def closed(self) -> bool:
        """Whether the array can no longer be used."""
        return self._handle not in handles.table

    @property
    def strides(self) -> Shape:
        """How many elements, not bytes, lie between neighbours along each axis."""
        value = self._get()
        if isinstance(value, Sparse):  # Those of a dense copy.
            return tuple(math.prod(self.shape[axis + 1 :]) for axis in range(self.ndim))
        return tuple(stride // self.itemsize for stride in dense(value).strides)

    @property
    def sparse_format(self) -> SparseFormat | Literal["dense"]:
        """How the elements are stored."""
        value = self._get()
        return value.format if isinstance(value, Sparse) else "dense"

    def attach(self, manager: NDManager) -> Self:
        """Moves the array to `manager`, so that it can outlive its present one."""
        self._get()
        if manager is not self._manager:
            manager._check_open()
            manager._add(self._handle)
            self._manager._handles.discard(self._handle)
            self._manager = manager
        return self

    def close(self) -> None:
        """Drops this array's reference to its memory."""
        if guard.ENABLED and not self.closed:
            self._history += f"and closed at:\n{guard.caller()}"
        self.__del__()

    # The default binds a global that an exiting interpreter may have cleared.
    def __del__(self, table: Any = handles.table) -> None:
        self._manager._handles.discard(self._handle)
        table.pop(self._handle, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def zeros_like(self) -> NDArray:
        """Returns zeros of this shape and dtype."""
        return self._manager.zeros(self.shape, self.dtype)

    def ones_like(self) -> NDArray:
        """Returns ones of this shape and dtype."""
        return self._manager.ones(self.shape, self.dtype)

    def to_sparse(self, sparse_format: SparseFormat) -> Self:
        """Returns a sparse copy."""
        return self._wrap(sparse.to_sparse(self._get(), sparse_format))

    def content_equals(self, other: Operand) -> bool:
        """Tells whether this equals an array of its shape and dtype, or a number everywhere."""
        return comparison.content_equals(self._get(), as_value(other))

    def all_close(
        self, other: Operand, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
    ) -> bool:
        """Tells whether `other` has this shape and nearly these values."""
        return comparison.all_close(self._get(), as_value(other), rtol, atol, equal_nan)

    def set_requires_gradient(self, required: bool = True) -> Self:
        """Says whether a backward pass should compute the gradient of this array."""
        self._become(tape.require_gradient(self._get(), required))
        return self

    def has_gradient(self) -> bool:
        """Tells whether gradients flow to or through this array."""
        return isinstance(self._get(), Tracked)

    def get_gradient(self) -> Self:
        """Returns a view of the gradient."""
        return self._wrap(tape.get_gradient(self._get()))

    def stop_gradient(self) -> Self:
        """Returns the same elements as a constant."""
        return self._wrap(tape.stop_gradient(self._get()))

    def scale_gradient(self, scale: float) -> Self:
        """Returns the same elements, with `scale` times the gradient flowing back."""
        return self * scale + self.stop_gradient() * (1 - scale)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        """Shares the memory, which the result holds."""
        value = self._get()
        converts = dtype is not None and np.dtype(dtype) != value.dtype
        if copy is False and (converts or isinstance(value, Sparse)):
            raise ValueError("this conversion needs a copy")
        if converts or copy:
            return np.array(dense(value), dtype)
        return dispatch.expose(value)

    def __dlpack__(self, **options: Any) -> Any:
        """Shares the memory, which the consumer holds."""
        return dlpack.produce(dispatch.expose(self._get()), **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU

    def __reduce__(self) -> tuple[Any, ...]:
        value = self._get()
        if isinstance(value, Sparse):
            return _restore_sparse, (value.format, value.shape, value.indices, value.data)
        return _restore, (dense(value), "dense", isinstance(value, Tracked) and value.is_leaf)

    def __repr__(self) -> str:
        if self.closed:
            return "NDArray(closed)"
        value = self._get()
        if isinstance(value, Sparse) and self.size > np.get_printoptions()["threshold"]:
            values = f"<{len(value.data)} entries>"
        else:
            values = np.array2string(self._readable(), separator=", ", prefix="NDArray(")
        notes = f", format={self.sparse_format}" if self.sparse_format != "dense" else ""
        notes += ", has_gradient" if self.has_gradient() else ""
        return f"NDArray({values}, shape={self.shape}, dtype={name_of(self.dtype)}{notes})"

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("a 0-d array has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))

    def __eq__(self, other: Any) -> Self:  # type: ignore[override]
        return NotImplemented if other is None else self.eq(other)

    def __ne__(self, other: Any) -> Self:  # type: ignore[override]
        return NotImplemented if other is None else self.neq(other)

    __hash__ = object.__hash__

    def __and__(self, other: Operand) -> Self:
        return self._boolean().logical_and(other)

    def __or__(self, other: Operand) -> Self:
        return self._boolean().logical_or(other)

    def __xor__(self, other: Operand) -> Self:
        return self._boolean().logical_xor(other)

    def __invert__(self) -> Self:
        return self._boolean().logical_not()

    def _boolean(self) -> Self:
        if self.dtype != bool:
            raise TypeError(f"& | ^ and ~ take booleans, not {name_of(self.dtype)}")
        return self


# Stored pickles name these two functions.
def _restore(data: Array, sparse_format: str, is_leaf: bool) -> NDArray:
    from ndbridge.array.manager import NDManager

    array = NDArray(NDManager(), context.copy_of(canonical(data)))
    if sparse_format != "dense":
        return array.to_sparse(sparse_format)  # type: ignore[arg-type]
    return array.set_requires_gradient() if is_leaf else array


def _restore_sparse(
    sparse_format: SparseFormat, shape: Shape, indices: Array, data: Array
) -> NDArray:
    from ndbridge.array.manager import NDManager

    return NDArray(NDManager(), sparse.create(sparse_format, shape, indices, canonical(data)))
