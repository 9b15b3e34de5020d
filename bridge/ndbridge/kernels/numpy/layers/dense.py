"""Kernels for the dense layer, and for what follows it."""

import math
from typing import Any

import numpy as np

from ndbridge.kernels.numpy import special
from ndbridge.kernels.numpy.summation import matrix_product
from ndbridge.memory.dtypes import BOOL, FLOATS, NUMBERS, Array
from ndbridge.ops.registry import kernel


@kernel("numpy", NUMBERS - {BOOL})
def linear(x: Array, weight: Array, bias: Array | None) -> Any:
    if not x.ndim or weight.ndim not in (1, 2) or x.shape[-1] != weight.shape[-1]:
        raise ValueError(f"weight {weight.shape} does not fit inputs of shape {x.shape}")
    rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
    result = matrix_product(rows, weight.T).reshape(x.shape[:-1] + weight.shape[:-1])
    if bias is None:
        return result
    return np.add(result, bias, out=result if bias.shape == weight.shape[:-1] else None)


@kernel("numpy", FLOATS)
def _normal_cdf(x: Array) -> Any:
    result = special.erf(np.asarray(x * math.sqrt(0.5)))
    result *= 0.5
    result += 0.5
    return result
