"""The rules of linear algebra, complex numbers, Fourier transforms and resampling."""

import math
from typing import Any

import numpy as np

from ndbridge.gradients.rules.declare import rule, rule_of
from ndbridge.memory.dtypes import Array
from ndbridge.memory.layout import Shape
from ndbridge.ops import resampling

_BAND = 64


def as_rows(array: Array) -> Array:
    """Returns `array` as a matrix that BLAS can take, with its last axis as the columns."""
    rows = array.reshape(math.prod(array.shape[:-1]), array.shape[-1])
    return rows.copy() if 0 in rows.strides else rows


def _as_matrices(g: Array, shapes: list[Shape]) -> Array:
    """Gives a product back the axes that it lost where an operand was a vector."""
    g = g[..., None] if len(shapes[1]) == 1 else g
    g = g[..., None, :] if len(shapes[0]) == 1 else g
    return g.copy() if 0 in g.strides else g


def _left_factor(g: Array, other: Array, shapes: list[Shape]) -> Any:
    product = _as_matrices(g, shapes) @ (other[None] if other.ndim == 1 else other.mT)
    return product[..., 0, :] if len(shapes[0]) == 1 else product


def _right_factor(g: Array, x: Array, shapes: list[Shape]) -> Any:
    g, x = _as_matrices(g, shapes), np.atleast_2d(x)
    product = as_rows(x).T @ as_rows(g) if len(shapes[1]) <= 2 else x.mT @ g
    return product[..., 0] if len(shapes[1]) == 1 else product


rule("mat_mul", _left_factor, _right_factor)
rule("inverse", lambda g, result: -(result.mT @ g @ result.mT))

rule("complex", lambda g: np.stack([g.real, -g.imag], -1))
rule("real", lambda g: g[..., 0] - 1j * g[..., 1])
rule("conj", lambda g: g.conj())


def _fit(g: Array, shape: Shape, axis: int) -> Array:
    """Undoes the cutting or the padding that a transform did to `axis`."""
    fitted = np.zeros(shape, g.dtype)
    common = min(shape[axis], g.shape[axis])
    fitted.swapaxes(0, axis)[:common] = g.swapaxes(0, axis)[:common]
    return fitted


rule("fft", lambda g, shapes, axis: _fit(np.fft.fft(g, axis=axis), shapes[0], axis))
rule("ifft", lambda g, shapes, axis: _fit(np.fft.ifft(g, axis=axis), shapes[0], axis))


@rule_of("rfft")
def _rfft(g: Array, shapes: list[Shape], length: int, axis: int) -> Array:
    return _fit(np.fft.fft(g, shapes[0][axis] if length == -1 else length, axis), shapes[0], axis)


@rule_of("irfft")
def _irfft(g: Array, shapes: list[Shape], axis: int) -> Array:
    spectrum = np.fft.rfft(g, axis=axis, norm="forward").conj()
    # Each frequency stands for its mirror image too, but for those that are their own.
    spectrum.swapaxes(0, axis)[1 : (g.shape[axis] + 1) // 2] *= 2
    return _fit(spectrum, shapes[0], axis)


@rule_of("_filter_axis")
def _filter_axis(g: Array, shapes: list[Shape], axis: int, rule: resampling.Filter) -> Array:
    total = np.zeros(shapes[0], g.dtype)
    sources, targets = np.moveaxis(total, axis, -1), np.moveaxis(g, axis, -1)
    for outputs, inputs, weights in resampling.bands(rule, _BAND):
        sources[..., inputs] += targets[..., outputs] @ weights.astype(g.dtype)
    return total
