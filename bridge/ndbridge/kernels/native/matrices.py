"""Products of matrices.

They run on the same threads as the other kernels. BLAS's own threads stay awake for many
milliseconds after each product, and would take the cores from whatever comes next.
"""

import sys
from typing import Any

import numpy as np

from ndbridge.kernels.native.library import compiled
from ndbridge.memory.dtypes import FLOAT32, Array
from ndbridge.ops.registry import register

_LEAST_SIDE = 5
"""BLAS does better where one side of the result is thinner."""


def _mat_mul(x: Array, y: Array, bias: Array | None = None) -> Any:
    if x.ndim < 2 or y.ndim < 2 or x.shape[-1] != y.shape[-2]:
        return NotImplemented
    stack, other = x.shape[:-2], y.shape[:-2]
    rows = x.shape[-2] if other else x.size // max(1, x.shape[-1])
    if min(rows, y.shape[-1]) < _LEAST_SIDE:
        return NotImplemented
    if other and other != stack:
        try:
            stack = np.broadcast_shapes(stack, other)
        except ValueError:
            return NotImplemented
    result = np.empty((*stack, x.shape[-2], y.shape[-1]), FLOAT32)
    return result if compiled.multiply_matrices(x, y, bias, result) is None else NotImplemented


def _dot(x: Array, y: Array) -> Any:
    return _mat_mul(x, y) if y.ndim == 2 else NotImplemented


def _linear(x: Array, weight: Array, bias: Array | None) -> Any:
    if weight.ndim != 2 or (bias is not None and bias.shape != weight.shape[:1]):
        return NotImplemented
    return _mat_mul(x, weight.T, bias)


if sys.platform != "darwin":  # Apple's BLAS has a matrix unit of its own.
    for _name, _function in {"mat_mul": _mat_mul, "dot": _dot, "linear": _linear}.items():
        register(_name, "native", {FLOAT32}, _function, least=2048)  # type: ignore[arg-type]
