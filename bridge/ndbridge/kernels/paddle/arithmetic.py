"""Paddle kernels for arithmetic, reductions and linear algebra. They run only to be recorded."""

import functools
import math
from collections.abc import Callable, Set
from typing import Any

import numpy as np
import paddle

from ndbridge.kernels.paddle.tensors import Tensor, to_array, to_tensor
from ndbridge.memory.dtypes import (
    COMPLEX64,
    FLOAT32,
    FLOATS,
    HALVES,
    INEXACT,
    Array,
    DType,
)
from ndbridge.memory.layout import Ints
from ndbridge.ops.axes import axis_of, reduced_axes
from ndbridge.ops.registry import kernel, register

_SAME_NAMES = (
    "abs neg square sqrt exp log log10 log2 sin cos tan asin acos atan sinh cosh tanh asinh acosh "
    "atanh conj"
)
_FUNCTIONS: list[tuple[Set[DType], dict[str, Callable[..., Any]]]] = [
    (INEXACT, {name: getattr(paddle, name) for name in _SAME_NAMES.split()}),
    (INEXACT, {"add": paddle.add, "sub": paddle.subtract, "mul": paddle.multiply}),
    (INEXACT, {"div": paddle.divide, "mat_mul": paddle.matmul, "inverse": paddle.inverse}),
    (INEXACT, {"duplicate": paddle.assign}),
    (FLOATS, {"erf": paddle.erf, "erfinv": paddle.erfinv, "gammaln": paddle.lgamma}),
]
for _dtypes, _functions in _FUNCTIONS:
    for _name, _function in _functions.items():
        register(_name, "paddle", _dtypes, _function)


def _constant(values: Any) -> Tensor:
    return to_tensor(np.asarray(values))


def _flat(rounding: np.ufunc, x: Tensor) -> Tensor:
    """Returns a step function of `x`, whose gradient is zero."""
    return _select(x, np.zeros((), bool), _constant(rounding(to_array(x))))


for _name in ("sign", "floor", "ceil", "round", "trunc"):
    register(_name, "paddle", FLOATS, functools.partial(_flat, getattr(np, _name)))


@kernel("paddle", INEXACT)
def _cast(x: Tensor, dtype: DType) -> Tensor:
    if x.is_complex() and dtype != COMPLEX64:
        x = paddle.real(x)
    return paddle.assign(x.astype((FLOAT32 if dtype in HALVES else dtype).name))


register("_cast_ordered", "paddle", INEXACT, _cast)


@kernel("paddle", INEXACT)
def _select(x: Tensor, condition: Array, other: Tensor) -> Tensor:
    shape = np.broadcast_shapes(tuple(x.shape), condition.shape, tuple(other.shape))
    # The mask is copied: the graph must not see later writes to it.
    mask = to_tensor(np.broadcast_to(condition, shape).copy())
    return paddle.where(mask, _expand(x, shape), _expand(other, shape))


def _expand(x: Tensor, shape: tuple[int, ...]) -> Tensor:
    return x if tuple(x.shape) == shape else paddle.expand(x, shape)


def _pair(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    shape = np.broadcast_shapes(tuple(x.shape), tuple(y.shape))
    return _expand(x, shape), _expand(y, shape)


def _extreme(beats: np.ufunc, x: Tensor, y: Tensor) -> Tensor:
    """Returns the winner of each pair. A tie shares the gradient, as in PyTorch."""
    first, second = to_array(x), to_array(y)
    winner = _select(x, np.asarray(beats(first, second) | np.isnan(first)), y)
    ties = np.asarray((first == second) & np.isfinite(first))
    return _select(x * 0.5 + y * 0.5, ties, winner) if ties.any() else winner


register("maximum", "paddle", FLOATS, functools.partial(_extreme, np.greater))
register("minimum", "paddle", FLOATS, functools.partial(_extreme, np.less))


@kernel("paddle", FLOATS)
def clip(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    raised = _select(low, np.asarray(to_array(x) < to_array(low)), x)
    return _select(high, np.asarray(to_array(raised) > to_array(high)), raised)


@kernel("paddle", FLOATS)
def mod(x: Tensor, y: Tensor) -> Tensor:
    return x - y * _constant(np.floor_divide(to_array(x), to_array(y)))


@kernel("paddle", FLOATS)
def pow_(x: Tensor, y: Tensor) -> Tensor:
    if y.stop_gradient and not y.shape:
        return paddle.pow(x, float(y))
    return paddle.pow(*_pair(x, y))


@kernel("paddle", FLOATS)
def atan2(x: Tensor, y: Tensor) -> Tensor:
    return paddle.atan2(*_pair(x, y))


@kernel("paddle", FLOATS)
def xlogy(x: Tensor, y: Tensor) -> Tensor:
    factor, argument = to_array(x), to_array(y)
    undefined = np.asarray((factor == 0) & ((argument <= 0) | np.isinf(argument)))
    return x * paddle.log(_select(_constant(argument.dtype.type(1)), undefined, y))


@kernel("paddle", FLOATS)
def cbrt(x: Tensor) -> Tensor:
    return _constant(np.sign(to_array(x))) * paddle.pow(paddle.abs(x), 1 / 3)


def _reduce(function: Callable[..., Any], x: Tensor, axes: Ints | None, keep_dims: bool) -> Tensor:
    return function(x, axis=list(reduced_axes(axes, x.ndim)) or None, keepdim=bool(keep_dims))


for _name, _dtypes, _function in [
    ("sum", INEXACT, paddle.sum),
    ("mean", INEXACT, paddle.mean),
    ("max", FLOATS, paddle.amax),
    ("min", FLOATS, paddle.amin),
]:
    register(_name, "paddle", _dtypes, functools.partial(_reduce, _function))


@kernel("paddle", FLOATS)
def prod(x: Tensor, axes: Ints | None, keep_dims: bool) -> Tensor:
    """Multiplies halves together, because Paddle's own gradient divides by each element."""
    reduced = reduced_axes(axes, x.ndim)
    kept = [axis for axis in range(x.ndim) if axis not in reduced]
    shape = [1 if a in reduced else n for a, n in enumerate(x.shape) if keep_dims or a in kept]
    if 0 in x.shape or not x.ndim:
        return x.sum(list(reduced) or None).reshape(shape) + (1 if x.ndim else 0)
    rows = x.transpose([*reduced, *kept]).reshape([-1, math.prod(shape)])
    while (half := rows.shape[0] // 2) > 0:
        pairs = rows[:half] * rows[half : 2 * half]
        rows = paddle.concat([pairs, rows[-1:]]) if rows.shape[0] % 2 else pairs
    return rows.reshape(shape)


@kernel("paddle", INEXACT)
def cum_sum(x: Tensor, axis: int | None) -> Tensor:
    return paddle.cumsum(x.reshape([-1]), 0) if axis is None else paddle.cumsum(x, axis)


@kernel("paddle", INEXACT)
def _cum_prod(x: Tensor, axis: int) -> Tensor:
    return paddle.cumprod(x, axis_of(axis, x.ndim))


@kernel("paddle", INEXACT)
def _vector_norm(x: Tensor, order: float, axes: Ints | None, keep_dims: bool) -> Tensor:
    sizes = paddle.abs(x)
    if math.isinf(order):
        return _reduce(paddle.amax if order > 0 else paddle.amin, sizes, axes, keep_dims)
    if order == 0:
        return _reduce(paddle.sum, _flat(np.sign, sizes), axes, keep_dims)
    total = _reduce(paddle.sum, paddle.pow(sizes, float(order)), axes, keep_dims)
    # The root's slope is infinite at zero, where the norm's gradient is taken to be zero.
    is_zero, one = np.asarray(to_array(total) == 0), _constant(to_array(total).dtype.type(1))
    return _select(one * 0, is_zero, paddle.pow(_select(one, is_zero, total), 1 / float(order)))


@kernel("paddle", FLOATS)
def complex_(x: Tensor) -> Tensor:
    return paddle.complex(x[..., 0], x[..., 1]).astype("complex64")


@kernel("paddle", {COMPLEX64})
def real(x: Tensor) -> Tensor:
    return paddle.stack([paddle.real(x), paddle.imag(x)], -1)


def _transform(name: str, x: Tensor, length: int, axis: int) -> Tensor:
    if name != "rfft" and not x.is_complex():
        x = paddle.complex(x, x * 0)
    result = getattr(paddle.fft, name)(x, None if length == -1 else int(length), axis)
    return result.astype("complex64") if result.is_complex() else result


for _name in ("fft", "ifft", "rfft", "irfft"):
    register(_name, "paddle", INEXACT, functools.partial(_transform, _name))
