"""What an array can be: a NumPy array, a sparse one, or one that gradients flow through."""

from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Literal, TypeAlias

import numpy as np

from ndbridge.memory import context
from ndbridge.memory.dtypes import BFLOAT16, FLOAT32, Array, DType, cast
from ndbridge.memory.layout import Shape

SparseFormat: TypeAlias = Literal["row_sparse", "csr", "coo"]


@dataclass(frozen=True, eq=False)
class Sparse:
    """Entries at coordinates: `data[i]` lies at `indices[:, i]`, over the leading axes."""

    format: SparseFormat
    shape: Shape
    indices: Array
    data: Array

    @property
    def dtype(self) -> DType:
        return self.data.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def to_dense(self) -> Array:
        """Returns a new array, in which entries at the same coordinates are summed."""
        entries = cast(self.data, FLOAT32) if self.dtype == BFLOAT16 else self.data
        array = np.zeros(self.shape, entries.dtype)
        np.add.at(array[None], (np.zeros(len(entries), int), *self.indices), entries)
        return context.adopt(cast(array, self.dtype))


class Gradient:
    """Where backward passes leave the gradient of one array."""

    __slots__ = ("__weakref__", "array", "dtype", "shape", "writer")

    def __init__(self, shape: Shape, dtype: DType) -> None:
        self.shape, self.dtype = shape, dtype
        self.array: Array | None = None
        self.writer: Any = None
        """The recording whose backward passes it holds."""

    def elements(self) -> Array:
        """Returns the gradient's own memory, which is made on first use and starts at zero."""
        if self.array is None:
            self.array = context.adopt(np.zeros(self.shape, self.dtype))
        return self.array


class Tracked:
    """An array whose gradient is wanted, or that was computed from one while ops were recorded."""

    __slots__ = ("data", "gradient", "is_leaf", "node", "output", "storage", "version")

    def __init__(
        self, data: Array, node: Any, output: int = 0, storage: context.Storage | None = None
    ) -> None:
        self.data = data
        self.node, self.output = node, output
        """The step of the graph that gave this array, and which of its results it is."""
        self.is_leaf = False
        self.gradient: Gradient | None = None
        self.storage = storage
        """That of `data`. A leaf and its views have none: no write ages them."""
        self.version = 0 if storage is None else storage.version
        """The version of `storage` that `node` describes."""

    shape: Shape = property(attrgetter("data.shape"))  # type: ignore[assignment]
    dtype: DType = property(attrgetter("data.dtype"))  # type: ignore[assignment]
    ndim: int = property(attrgetter("data.ndim"))  # type: ignore[assignment]


Value: TypeAlias = Array | Sparse | Tracked


def dense(value: Any) -> Any:
    """Returns the elements of `value`: its own memory, or for a sparse array, a new array."""
    if type(value) is Tracked:
        return value.data
    return value.to_dense() if type(value) is Sparse else value


def writable(value: Value) -> Array:
    """Returns the memory of `value`, if it may be written."""
    if type(value) is Sparse:
        raise ValueError("a sparse array cannot be changed in place: convert it to dense first")
    array: Any = value.data if type(value) is Tracked else value
    if not array.flags.writeable:
        raise ValueError(
            "this array is read-only, because it is a broadcast or borrows immutable memory: "
            "duplicate it first"
        )
    return array  # type: ignore[no-any-return]
