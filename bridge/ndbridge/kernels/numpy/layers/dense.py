"""Kernels for the dense layer, and for what follows it."""

import math
from typing import Any

import numpy as np

from ndbridge.kernels.numpy import special
from ndbridge.kernels.numpy.summation import matrix_product
from ndbridge.memory.dtypes import BOOL, FLOATS, NUMBERS, Array
from ndbridge.ops.registry import kernel


def are_alike(weight: Array) -> bool:
    """Tells whether a layer's units all have the same weights, as a constant initializer gives.

    Such units must give the same output, so the first is computed for all. BLAS would round each
    in its own way, and a softmax of large scores makes a winner of the last bit.
    """
    if weight.ndim < 2 or len(weight) < 2 or not weight.size:
        return False
    last = weight.size // len(weight) - 1
    if weight.item(last) != weight.item(-1) or (weight[0] != weight[-1]).any():
        return False
    return bool((weight == weight[0]).all())


@kernel("numpy", NUMBERS - {BOOL})
def linear(x: Array, weight: Array, bias: Array | None) -> Any:
    if not x.ndim or weight.ndim not in (1, 2) or x.shape[-1] != weight.shape[-1]:
        raise ValueError(f"weight {weight.shape} does not fit inputs of shape {x.shape}")
    rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
    if are_alike(weight):
        product = matrix_product(rows, weight[:1].T).repeat(len(weight), 1)
    else:
        product = matrix_product(rows, weight.T)
    result = product.reshape(x.shape[:-1] + weight.shape[:-1])
    if bias is None:
        return result
    return np.add(result, bias, out=result if bias.shape == weight.shape[:-1] else None)


@kernel("numpy", FLOATS)
def _normal_cdf(x: Array) -> Any:
    result = special.erf(np.asarray(x * math.sqrt(0.5)))
    result *= 0.5
    result += 0.5
    return result
