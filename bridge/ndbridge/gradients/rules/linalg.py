"""The rules of linear algebra, complex numbers, Fourier transforms and resampling."""

import math

import numpy as np

from ndbridge.gradients.rules.declare import rule, rule_of
from ndbridge.memory.layout import Shape
from ndbridge.ops.axes import axis_of
from ndbridge.ops.table import Tensor
from ndbridge.ops.values import dense


def reshaped(x: Tensor, shape: Shape) -> Tensor:
    """Returns `x` in `shape`, without the cost of an op if it has that."""
    return x if x.shape == shape else x.reshape(shape)


def _packed(x: Tensor) -> Tensor:
    """Copies a broadcast, which BLAS cannot take."""
    return x.duplicate() if 0 in dense(x._value).strides else x


def as_rows(x: Tensor) -> Tensor:
    """Returns `x` as a matrix, with its last axis as the columns."""
    shape = x.shape
    return _packed(x if len(shape) == 2 else x.reshape((math.prod(shape[:-1]), shape[-1])))


def _as_matrices(g: Tensor, shapes: list[Shape]) -> Tensor:
    """Gives a product back the axes that it lost where an operand was a vector."""
    g = g.expand_dims(-1) if len(shapes[1]) == 1 else g
    return _packed(g.expand_dims(-2) if len(shapes[0]) == 1 else g)


def _left_factor(g: Tensor, other: Tensor, shapes: list[Shape]) -> Tensor:
    rows = other.expand_dims(0) if other.ndim == 1 else other.swap_axes(-1, -2)
    product = _as_matrices(g, shapes) @ rows
    return product[..., 0, :] if len(shapes[0]) == 1 else product


def _right_factor(g: Tensor, x: Tensor, shapes: list[Shape]) -> Tensor:
    g, x = _as_matrices(g, shapes), x.expand_dims(0) if x.ndim == 1 else x
    product = (
        as_rows(x).transpose() @ as_rows(g) if len(shapes[1]) <= 2 else x.swap_axes(-1, -2) @ g
    )
    return product[..., 0] if len(shapes[1]) == 1 else product


rule("mat_mul", _left_factor, _right_factor)
rule("inverse", lambda g, result: -(result.swap_axes(-1, -2) @ g @ result.swap_axes(-1, -2)))

rule("complex", lambda g: g.conj().real())
rule("real", lambda g: g.complex().conj())
rule("conj", lambda g: g.conj())


def _fit(g: Tensor, shape: Shape, axis: int) -> Tensor:
    """Undoes the cutting or the padding that a transform did to `axis`."""
    return g.pad((0, 0) * (g.ndim - 1 - axis_of(axis, g.ndim)) + (0, shape[axis] - g.shape[axis]))


rule("fft", lambda g, shapes, axis: _fit(g.fft(-1, axis), shapes[0], axis))
rule("ifft", lambda g, shapes, axis: _fit(g.ifft(-1, axis), shapes[0], axis))


@rule_of("rfft")
def _rfft(g: Tensor, shapes: list[Shape], length: int, axis: int) -> Tensor:
    return _fit(g.fft(shapes[0][axis] if length == -1 else length, axis), shapes[0], axis)


@rule_of("irfft")
def _irfft(g: Tensor, shapes: list[Shape], axis: int) -> Tensor:
    length, later = g.shape[axis], g.ndim - 1 - axis_of(axis, g.ndim)
    # Each frequency stands for its mirror image too, but for those that are their own.
    weights = [(2 if 2 * at % length else 1) / length for at in range(length // 2 + 1)]
    column = g._constant(np.array(weights, g.dtype)).reshape((-1,) + (1,) * later)
    return _fit(g.rfft(-1, axis).conj() * column, shapes[0], axis)


rule("_filter_axis", lambda g, axis, rule: g._filter_axis_gradient(axis, rule))
