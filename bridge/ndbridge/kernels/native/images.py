"""Resampling."""

import functools
from typing import Any

import numpy as np

from ndbridge.kernels.native.library import compiled
from ndbridge.kernels.native.movement import around
from ndbridge.kernels.numpy.images import BLENDING_ERROR
from ndbridge.memory.dtypes import FLOAT32, UINT8, Array, DType
from ndbridge.memory.layout import checked_shape
from ndbridge.ops import resampling
from ndbridge.ops.registry import kernel

_FEW_LANES = 4
"""With fewer values at each pixel than this, NumPy's products are quicker."""


@functools.lru_cache(maxsize=32)
def _prepared(rule: resampling.Filter) -> tuple[Array, Array, Array]:
    starts, ends, weights = resampling.taps(rule)
    return starts, ends, weights.astype(FLOAT32)


@kernel("native", {FLOAT32, UINT8})
def _filter_axis(x: Array, axis: int, rule: resampling.Filter) -> Any:
    if x.size < _FEW_LANES * rule.source:
        return NotImplemented
    shape = checked_shape((*x.shape[:axis], rule.target, *x.shape[axis + 1 :]), FLOAT32)
    source, result = around(x, axis), np.empty(shape, FLOAT32)
    return result if compiled.resample(source, *_prepared(rule), result) is None else NotImplemented


@kernel("native", {FLOAT32})
def _to_pixels(x: Array, dtype: DType) -> Any:
    if dtype != UINT8:
        return NotImplemented
    return compiled.map_pixel(x, 1 + BLENDING_ERROR * 2**-23, np.empty_like(x, UINT8))
