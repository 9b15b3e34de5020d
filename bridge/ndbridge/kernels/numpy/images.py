"""Resampling: a banded matrix product, which converts its input one band at a time."""

import functools
import math

import numpy as np

from ndbridge.memory.dtypes import BOOL, FLOATS, ORDERED, Array, DType
from ndbridge.memory.layout import checked_shape
from ndbridge.ops import resampling
from ndbridge.ops.registry import kernel
from ndbridge.ops.resampling import Band, Filter

_BAND, _WIDE_BAND = 8, 64
_FEW_CHANNELS = 4
BLENDING_ERROR = 16
"""How many roundings a blended pixel may lie below its true value."""


@functools.lru_cache(maxsize=32)
def _prepared(rule: Filter, size: int, channels: int, dtype: DType) -> list[Band]:
    """Returns the bands in `dtype`; with `channels`, to multiply rows of interleaved pixels."""
    return [
        band._replace(
            weights=np.kron(band.weights.T, np.eye(channels)).astype(dtype)
            if channels
            else band.weights.astype(dtype)
        )
        for band in resampling.bands(rule, size)
    ]


def _multiply(x: Array, rule: Filter, size: int, result: Array) -> None:
    """Fills `result` from `x`, which are (before, pixels, after)."""
    before, _, after = x.shape
    if after > _FEW_CHANNELS or size == 1:
        for outputs, inputs, weights in _prepared(rule, size, 0, result.dtype):
            np.matmul(
                weights, x[:, inputs].astype(result.dtype, copy=False), out=result[:, outputs]
            )
        return
    # BLAS is slow on many products with three columns, and fast on one with more zeros in it.
    rows, sums = x.reshape(before, -1), result.reshape(before, -1)
    for outputs, inputs, weights in _prepared(rule, size, after, result.dtype):
        part = rows[:, inputs.start * after : inputs.stop * after].astype(result.dtype, copy=False)
        np.matmul(part, weights, out=sums[:, outputs.start * after : outputs.stop * after])


@kernel("numpy", ORDERED)
def _filter_axis(x: Array, axis: int, rule: Filter) -> Array:
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    dtype = resampling.float_for(x.dtype)
    result = np.empty(checked_shape((*before, rule.target, *after), dtype), dtype)
    if result.size:
        source = x.reshape(math.prod(before), rule.source, -1)
        target = result.reshape(len(source), rule.target, -1)
        _multiply(source, rule, _BAND, target)
        if x.dtype in FLOATS and not np.isfinite(result.sum()):
            # The zeros in a band would spread a NaN to pixels that do not depend on it.
            _multiply(source, rule, 1, target)
    return result


@kernel("numpy", FLOATS)
def _filter_axis_gradient(g: Array, axis: int, rule: Filter) -> Array:
    total = np.zeros((*g.shape[:axis], rule.source, *g.shape[axis + 1 :]), g.dtype)
    sources, targets = np.moveaxis(total, axis, -1), np.moveaxis(g, axis, -1)
    for outputs, inputs, weights in resampling.bands(rule, _WIDE_BAND):
        sources[..., inputs] += targets[..., outputs] @ weights.astype(g.dtype)
    return total


@kernel("numpy", FLOATS)
def _to_pixels(x: Array, dtype: DType) -> Array:
    if dtype == BOOL:
        return x > 0
    limits = np.iinfo(dtype)
    highest = x.dtype.type(limits.max)
    highest = highest if int(highest) <= limits.max else np.nextafter(highest, 0)
    # A blend of pixels that are all 255 may come out as 254.99998, which must not become 254.
    pixels: Array = x * (1 + BLENDING_ERROR * np.finfo(x.dtype).eps)
    return pixels.clip(limits.min, highest, out=pixels).astype(dtype)
