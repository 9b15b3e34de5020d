"""Which source pixels make each resampled one, and with what weights.

These are the choices of DJL's PyTorch engine, whose bilinear and bicubic modes antialias: when an
image shrinks, their filters widen with the scale.
"""

import functools
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from ndbridge.memory.dtypes import FLOAT32, Array, DType

Mode: TypeAlias = Literal["nearest", "bilinear", "area", "bicubic"]
Interpolation: TypeAlias = Mode | int
"""A mode's name, or the ordinal of DJL's `Image.Interpolation`."""


class Filter(NamedTuple):
    """How one axis of `source` pixels becomes `target` pixels."""

    mode: Mode
    source: int
    target: int
    align_corners: bool


class Band(NamedTuple):
    """The weights, as (outputs, inputs), with which some neighbouring pixels are made."""

    outputs: slice
    inputs: slice
    weights: Array


def mode_of(interpolation: Interpolation) -> Mode:
    """Returns the name of an interpolation."""
    modes: tuple[Mode, ...] = get_args(Mode)
    for ordinal, mode in enumerate(modes):
        if interpolation in (ordinal, mode):
            return mode
    raise ValueError(f"the interpolation is one of {modes}, not {interpolation!r}")


def float_for(dtype: DType) -> DType:
    """Returns the dtype in which pixels of `dtype` are blended."""
    return np.promote_types(dtype, FLOAT32)


def nearest(source: int, target: int) -> Array:
    """Returns the source pixel of each output pixel. PyTorch finds them in float32."""
    scaled = np.arange(target, dtype=FLOAT32) * (np.float32(source) / np.float32(target))
    positions: Array = np.minimum(scaled.astype(np.int64), source - 1)
    return positions


def area_sizes(source: int, target: int) -> Array:
    """Returns how many pixels each output sums in the mode "area", whose weights are all 1."""
    start, end = _area_bounds(source, target)
    sizes: Array = end - start
    return sizes


def taps(rule: Filter) -> tuple[Array, Array, Array]:
    """Returns where each output's pixels start and end, and its row of weights, padded by zeros."""
    mode, source, target, align_corners = rule
    scale = (source - 1) / max(target - 1, 1) if align_corners else source / target
    pixels, stretch = np.arange(target), max(scale, 1)
    centres = pixels * scale + 0.5 if align_corners else (pixels + 0.5) * scale
    if mode == "area":
        start, end = _area_bounds(source, target)
    else:
        reach = stretch * (1 if mode == "bilinear" else 2)
        start, end = np.clip([centres - reach + 0.5, centres + reach + 0.5], 0, source).astype(int)
    inputs = start[:, None] + np.arange((end - start).max())
    weights: Array = inputs < end[:, None]
    if mode != "area":
        distance = np.abs(inputs + 0.5 - centres[:, None]) / stretch
        weights = weights * (1 - distance if mode == "bilinear" else _keys(distance))
        weights /= weights.sum(1, keepdims=True)
    return start, end, weights


@functools.lru_cache(maxsize=32)
def bands(rule: Filter, size: int) -> list[Band]:
    """Returns the non-zero parts of the resampling matrix, for `size` outputs at a time."""
    start, end, weights = taps(rule)
    found, count = [], weights.shape[1]
    for first in range(0, rule.target, size):
        outputs = slice(first, first + size)
        offsets, width = start[outputs, None] - start[first], end[outputs][-1] - start[first]
        band = np.zeros((len(offsets), width + count))
        np.put_along_axis(band, offsets + np.arange(count), weights[outputs], 1)
        found.append(Band(outputs, slice(start[first], start[first] + width), band[:, :width]))
    return found


def _area_bounds(source: int, target: int) -> tuple[Array, Array]:
    pixels = np.arange(target)
    return pixels * source // target, -((pixels + 1) * source // -target)


def _keys(distance: Array) -> Array:
    """Returns Keys' cubic convolution kernel, with a = -0.5."""
    near = (1.5 * distance - 2.5) * distance**2 + 1
    far = ((-0.5 * distance + 2.5) * distance - 4) * distance + 2
    return np.where(distance < 1, near, far)
