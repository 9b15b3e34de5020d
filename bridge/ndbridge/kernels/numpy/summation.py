"""Sums that stay accurate at any length, along any axis and in any layout.

Each addition to a float32 sum can lose 6e-8 of it, and the sum stops growing at 2^24 times its
terms. NumPy avoids long chains of additions only along the axis that is contiguous in memory.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ndbridge.kernels.numpy.blocks import BLOCK_SIZE, blocks_along
from ndbridge.memory.dtypes import COMPLEX64, FLOAT32, FLOAT64, Array, DType, cast, widen

_CHAIN = 512
"""How many terms may be added one after another in float32. They lose 2e-5 at worst."""
_PAIRWISE_RUN = 8192
"""How many adjacent terms NumPy is sure to add pairwise: the size of its buffer."""
_PRODUCT_RUN = 4096
"""How many products BLAS may add. It keeps several sums at once."""
_MANY, _FEW_COLUMNS = 4096, 4
_SINGLE = frozenset({FLOAT32, COMPLEX64})
_add_up: Callable[..., Any] = np.add.reduce


def reduced(
    combine: np.ufunc, x: Array, axes: tuple[int, ...], dtype: DType, keep_dims: bool
) -> Any:
    """Is `combine.reduce`, but takes short rows by column: NumPy pays for each that it starts."""
    reduce: Callable[..., Any] = combine.reduce
    last = x.ndim - 1
    is_narrow = x.size > _MANY and last > 0 and 1 < x.shape[last] <= _FEW_COLUMNS
    if not is_narrow or len(axes) == x.ndim or abs(x.strides[last]) != x.itemsize:
        return reduce(x, axes, dtype, None, keep_dims)
    columns = np.moveaxis(x, last, 0)
    if last not in axes:
        return np.stack([reduce(column, axes, dtype, None, keep_dims) for column in columns], -1)
    result = combine(columns[0], columns[1], dtype=dtype)
    for column in columns[2:]:
        combine(result, column, out=result, dtype=dtype)
    return reduce(result[..., None], axes, dtype, None, keep_dims)


def total(x: Array, axes: tuple[int, ...], keep_dims: bool = False) -> Any:
    """Adds up `axes`, which count from the front. `x` is not of 16-bit floats."""
    safe_size = _CHAIN * _PAIRWISE_RUN if x.ndim == 1 else _CHAIN
    if x.size > _MANY and x.dtype not in _SINGLE:
        return reduced(np.add, x, axes, x.dtype, keep_dims)
    if x.size <= safe_size or x.dtype not in _SINGLE or _chain_length(x, axes) <= _CHAIN:
        return _add_up(x, axes, None, None, keep_dims)
    # Laying slabs of the longest axis on each other leaves few enough terms to add in float64.
    axis = max(axes, key=x.shape.__getitem__)
    lines = x.swapaxes(0, axis)
    thickness = -(-len(lines) // _CHAIN)
    count, left = divmod(len(lines), thickness)
    slabs = lines[: count * thickness].reshape(count, thickness, *lines.shape[1:])
    partial = _add_up(slabs, 0)
    partial[:left] += lines[count * thickness :]
    wide = np.result_type(x.dtype, np.float64)
    return _add_up(partial.swapaxes(0, axis), axes, wide, keepdims=keep_dims).astype(x.dtype)


def _chain_length(x: Array, axes: tuple[int, ...]) -> int:
    """Returns how many additions, at most, NumPy makes one after another for each sum."""
    shape, count, run = x.shape, 1, 1
    for axis in axes:
        count *= shape[axis]
    if count <= _CHAIN or not x.flags.c_contiguous:
        return count
    if count == x.size:
        return count // _PAIRWISE_RUN
    for axis in reversed(range(x.ndim)):
        if axis not in axes and shape[axis] > 1:
            break
        run *= shape[axis]
    return count // min(run, _PAIRWISE_RUN)


def wide_total(
    x: Array,
    axes: tuple[int, ...],
    keep_dims: bool,
    dtype: DType,
    term: Callable[[Array], Array],
    finish: Callable[[Array], Array],
) -> Array:
    """Returns `finish(sum(term(x)))`, computed in double precision and rounded once to `dtype`."""
    if x.size <= BLOCK_SIZE:
        sums: Any = _add_up(term(widen(x)), axes, keepdims=keep_dims)
        return cast(np.asarray(finish(sums)), dtype)
    result = np.empty([1 if axis in axes else size for axis, size in enumerate(x.shape)], dtype)
    for part, blocks in blocks_along(x, axes):
        sums = sum(_add_up(term(widen(x[block])), axes, keepdims=True) for block in blocks)
        result[part] = cast(finish(sums), dtype)
    return result if keep_dims else result.squeeze(axes)


def running(combine: np.ufunc, x: Array, axis: int) -> Array:
    """Returns the running sum or product along `axis`, carried in double precision."""
    if x.size <= BLOCK_SIZE or x.dtype == FLOAT64:
        return cast(combine.accumulate(widen(x), axis), x.dtype)
    result, before = np.empty_like(x), (slice(None),) * axis
    first, last = (*before, slice(1)), (*before, slice(-1, None))
    for _, blocks in blocks_along(x, (axis,)):
        carry = combine.identity
        for block in blocks:
            values = widen(x[block])
            values[first] = combine(values[first], carry)
            values = combine.accumulate(values, axis)
            result[block], carry = cast(values, x.dtype), values[last]
    return result


def matrix_product(x: Array, y: Array) -> Any:
    """Returns `x @ y`. A long shared axis is multiplied in pieces, which `total` adds up."""
    if not x.ndim or x.shape[-1] <= _PRODUCT_RUN or x.dtype not in _SINGLE or not y.ndim:
        return np.matmul(x, y)
    rows, columns = np.atleast_2d(x), y[:, None] if y.ndim == 1 else y
    length = rows.shape[-1]
    # BLAS cuts up a product of large matrices by itself, and their pieces would fill the memory.
    count = math.ceil(length / max(_PRODUCT_RUN, 64 * min(rows.shape[-2], columns.shape[-1])))
    if count == 1 or length != columns.shape[-2]:
        return np.matmul(x, y)
    run = length // count
    end = count * run
    pieces = np.matmul(
        rows[..., :end].reshape(*rows.shape[:-1], count, run).swapaxes(-3, -2),
        columns[..., :end, :].reshape(*columns.shape[:-2], count, run, columns.shape[-1]),
    )
    result = total(pieces, (pieces.ndim - 3,))
    if end < length:
        result += matrix_product(rows[..., end:], columns[..., end:, :])
    return result.squeeze((-2,) * (x.ndim == 1) + (-1,) * (y.ndim == 1))
