"""Kernels for activation functions."""

import math
from typing import Any

import numpy as np

from ndbridge.kernels.numpy import special
from ndbridge.kernels.numpy.elementwise import _masked
from ndbridge.memory.dtypes import FLOATS, INEXACT, REALS, Array
from ndbridge.ops.registry import kernel

_FEW = 4096


@kernel("numpy", REALS)
def relu(x: Array) -> Any:
    # NumPy's `maximum` is quicker to start, but has no vector code for a scalar operand.
    return x.clip(0, np.inf) if x.size > _FEW and x.dtype in FLOATS else np.maximum(x, 0)


@kernel("numpy", FLOATS)
def sigmoid(x: Array) -> Any:
    result = np.asarray(np.negative(x))
    np.exp(result, result)
    result += 1
    return np.reciprocal(result, result)


@kernel("numpy", FLOATS)
def soft_plus(x: Array) -> Any:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


@kernel("numpy", FLOATS)
def soft_sign(x: Array) -> Any:
    return x / (np.abs(x) + 1)


@kernel("numpy", FLOATS)
def leaky_relu(x: Array, alpha: float) -> Array:
    return np.where(x > 0, x, x * float(alpha))


@kernel("numpy", FLOATS)
def elu(x: Array, alpha: float) -> Array:
    return np.where(x > 0, x, np.expm1(x) * float(alpha))


def _normal_cdf(x: Array) -> Any:
    return special.erf(np.asarray(x * math.sqrt(0.5))) * 0.5 + 0.5


@kernel("numpy", FLOATS)
def gelu(x: Array) -> Any:
    return x * _normal_cdf(x)


@kernel("numpy", FLOATS)
def swish(x: Array, beta: float) -> Any:
    return x * sigmoid(x * float(beta))


@kernel("numpy", FLOATS)
def mish(x: Array) -> Any:
    return x * np.tanh(soft_plus(x) / math.log(2))


@kernel("numpy", FLOATS)
def _relu_gradient(g: Array, result: Array) -> Array:
    return _masked(g, result != 0)


@kernel("numpy", FLOATS)
def _sigmoid_gradient(g: Array, result: Array) -> Any:
    return g * result * (1 - result)


@kernel("numpy", INEXACT)
def _tanh_gradient(g: Array, result: Array) -> Any:
    return g * (1 - result * result)


@kernel("numpy", FLOATS)
def _erf_gradient(g: Array, x: Array) -> Any:
    return g * np.exp(-x * x) * (2 / math.sqrt(math.pi))


@kernel("numpy", FLOATS)
def _soft_plus_gradient(g: Array, x: Array) -> Any:
    return g * sigmoid(x)


@kernel("numpy", FLOATS)
def _soft_sign_gradient(g: Array, x: Array) -> Any:
    return g / np.square(np.abs(x) + 1)


@kernel("numpy", FLOATS)
def _leaky_relu_gradient(g: Array, x: Array, alpha: float) -> Array:
    return np.where(x > 0, g, g * float(alpha))


@kernel("numpy", FLOATS)
def _elu_gradient(g: Array, x: Array, alpha: float) -> Array:
    return np.where(x > 0, g, g * np.exp(x) * float(alpha))


@kernel("numpy", FLOATS)
def _gelu_gradient(g: Array, x: Array) -> Any:
    return g * (_normal_cdf(x) + x * np.exp(x * x * -0.5) / math.sqrt(2 * math.pi))


@kernel("numpy", FLOATS)
def _swish_gradient(g: Array, x: Array, beta: float) -> Any:
    scaled = x * float(beta)
    share = sigmoid(scaled)
    return g * share * (1 + scaled * (1 - share))


@kernel("numpy", FLOATS)
def _mish_gradient(g: Array, x: Array) -> Any:
    share = np.tanh(soft_plus(x) / math.log(2))
    return g * (share + x * (1 - share * share) * sigmoid(x) / math.log(2))
