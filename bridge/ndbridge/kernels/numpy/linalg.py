"""Kernels for linear algebra, complex numbers and Fourier transforms."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ndbridge.kernels.numpy.summation import matrix_product
from ndbridge.memory.dtypes import BOOL, COMPLEX64, FLOAT32, FLOATS, HALVES, INEXACT, NUMBERS, Array
from ndbridge.ops.registry import kernel, register


@kernel("numpy", NUMBERS - {BOOL})
def mat_mul(x: Array, y: Array) -> Any:
    try:
        return matrix_product(x, y)
    except ValueError:
        raise ValueError(f"cannot multiply matrices of shapes {x.shape} and {y.shape}") from None


@kernel("numpy", NUMBERS - {BOOL})
def dot(x: Array, y: Array) -> Any:
    if not x.ndim or not y.ndim:
        return x * y
    if y.ndim <= 2:
        return mat_mul(x, y)
    columns = np.moveaxis(y, -2, 0)
    product = mat_mul(x, columns.reshape(len(columns), math.prod(columns.shape[1:])))
    return product.reshape(x.shape[:-1] + columns.shape[1:])


@kernel("numpy", INEXACT)
def inverse(x: Array) -> Array:
    return np.linalg.inv(x)


@kernel("numpy", FLOATS)
def complex_(x: Array) -> Array:
    if x.shape[-1:] != (2,):
        raise ValueError(f"the last axis of shape {x.shape} is not a real and an imaginary part")
    return x.astype(FLOAT32, order="C").view(COMPLEX64)[..., 0]


@kernel("numpy", {COMPLEX64})
def real(x: Array) -> Array:
    return x[..., None].view(FLOAT32)


@kernel("numpy", NUMBERS | HALVES)
def conj(x: Array) -> Any:
    return np.conj(x) if x.dtype == COMPLEX64 else x.view()


def _transform(function: Callable[..., Array], x: Array, length: int, axis: int) -> Array:
    result = function(x, None if length == -1 else length, axis)
    return result.astype(COMPLEX64, copy=False) if result.dtype.kind == "c" else result


for _name, _dtypes in {"fft": INEXACT, "ifft": INEXACT, "rfft": FLOATS, "irfft": INEXACT}.items():
    register(_name, "numpy", _dtypes, functools.partial(_transform, getattr(np.fft, _name)))
