"""Kernels for the dense layer, and for dropout."""

import math
from typing import Any

import numpy as np

from ndbridge.kernels.numpy.blocks import BLOCK_SIZE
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


def drop_settings(rate: float, seed: int) -> tuple[int, int, int, float]:
    """Returns two keys, the least of the 24-bit draws that keeps an element, and its scale."""
    return seed % 2**32, seed >> 32, math.ceil(rate * 2**24), 1 / (1 - rate) if rate < 1 else 0


def _scramble(bits: Array) -> Array:
    """Permutes 32-bit integers, so that each bit of the result depends on all the bits."""
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return np.asarray(bits ^ bits >> 16)


@kernel("numpy", FLOATS)
def _drop(x: Array, rate: float, seed: int) -> Array:
    first, second, least, scale = drop_settings(rate, seed)
    result = np.array(x, order="C")
    for start in range(0, x.size, BLOCK_SIZE):
        part = result.reshape(-1)[start : start + BLOCK_SIZE]
        positions = np.arange(start + first, start + first + len(part)).astype(np.uint32)
        draws = _scramble(_scramble(positions) + np.uint32(second)) >> 8
        part *= (draws >= least) * x.dtype.type(scale)
    return result
