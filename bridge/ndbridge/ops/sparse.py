"""Making sparse arrays. Their entries are in order, and no two share a position."""

import numpy as np

from ndbridge.memory import context
from ndbridge.memory.dtypes import BOOL, HALVES, INEXACT, STRING, Array, cast, widen
from ndbridge.memory.layout import Ints, checked_shape
from ndbridge.ops.operands import as_indices
from ndbridge.ops.values import Sparse, SparseFormat, Value, dense


def create_coo(data: Value, indices: Value, shape: Ints) -> Sparse:
    """Returns an array with `data[i]` at `indices[:, i]`. It copies both."""
    return create("coo", shape, as_indices(indices), dense(data))


def create_row_sparse(data: Value, rows: Value, shape: Ints) -> Sparse:
    """Returns an array whose row `rows[i]` is `data[i]`. It copies both."""
    return create("row_sparse", shape, as_indices(rows)[None], dense(data))


def create_csr(data: Value, indptr: Value, columns: Value, shape: Ints) -> Sparse:
    """Returns a matrix whose row `r` has the entries from `indptr[r]` to `indptr[r + 1]`."""
    starts, across = as_indices(indptr), as_indices(columns)
    lengths = np.diff(starts)
    rows = checked_shape(shape, data.dtype)[:1]
    if lengths.shape != rows or starts[0] or starts[-1] != across.size or (lengths < 0).any():
        raise ValueError(f"indptr must rise from 0 to {across.size} in one step for each row")
    down = np.repeat(np.arange(lengths.size), lengths)
    return create("csr", shape, np.stack([down, across]), dense(data))


def to_sparse(value: Value, sparse_format: SparseFormat) -> Sparse:
    """Returns a copy of the non-zero elements, or rows, of `value`."""
    if sparse_format not in ("coo", "csr", "row_sparse"):
        raise ValueError(f"the format is 'coo', 'csr' or 'row_sparse', not {sparse_format!r}")
    if isinstance(value, Sparse):
        coordinates, values = elements_of(value)
        if sparse_format != "row_sparse" or not value.shape:
            return create(sparse_format, value.shape, coordinates, values)
        rows, row_of_each = np.unique(coordinates[0], return_inverse=True)
        data = np.zeros((len(rows), *value.shape[1:]), value.dtype)
        data[(row_of_each, *coordinates[1:])] = values
        return create(sparse_format, value.shape, rows[None], data)
    array = dense(value)
    present = cast(array, BOOL)
    if sparse_format == "row_sparse":
        present = np.asarray(present.any(tuple(range(1, array.ndim))))
    return create(sparse_format, array.shape, np.argwhere(present).T, array[present])


def elements_of(value: Sparse) -> tuple[Array, Array]:
    """Returns copies of the coordinates of the non-zero elements, in columns, and their values."""
    present = np.nonzero(cast(value.data, BOOL))
    return np.vstack([value.indices[:, present[0]], *present[1:]]), value.data[present]


def coalesce(indices: Array, data: Array) -> tuple[Array, Array]:
    """Returns entries in the order of their positions, and sums those that share one."""
    if len(indices):
        order = np.lexsort(indices[::-1])
        indices, data = indices[:, order], data[order]
    is_first = np.ones(len(data), bool)
    is_first[1:] = (indices[:, 1:] != indices[:, :-1]).any(0)
    if is_first.all():
        return indices, data
    terms = widen(data) if data.dtype in INEXACT | HALVES else data
    return indices[:, is_first], cast(np.add.reduceat(terms, np.flatnonzero(is_first)), data.dtype)


def create(sparse_format: SparseFormat, shape: Ints, indices: Array, data: Array) -> Sparse:
    """Returns an array with `data[i]` at `indices[:, i]`, over the leading axes. It copies both."""
    sizes = checked_shape(shape, data.dtype)
    depth = {"coo": len(sizes), "csr": 2, "row_sparse": min(len(sizes), 1)}[sparse_format]
    if (sparse_format == "csr" and len(sizes) != 2) or data.dtype == STRING:
        raise ValueError(
            f"an array of shape {sizes} and dtype {data.dtype} cannot be {sparse_format}"
        )
    if indices.ndim != 2 or (len(indices), *data.shape) != (
        depth,
        indices.shape[1],
        *sizes[depth:],
    ):
        raise ValueError(f"indices {indices.shape} and data {data.shape} do not fit shape {sizes}")
    if ((indices < 0) | (sizes[:depth] <= indices.T).T).any():
        raise IndexError(f"an index lies outside shape {sizes}")
    return Sparse(sparse_format, sizes, *map(context.copy_of, coalesce(indices, data)))
