"""Which source pixels make each resampled one, and with what weights, as PyTorch chooses them."""

import functools
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from ndbridge.memory.dtypes import FLOAT32, Array, DType

Mode: TypeAlias = Literal["nearest", "bilinear", "area", "bicubic"]
Interpolation: TypeAlias = Mode | int
"""A mode's name, or the ordinal of DJL's `Image.Interpolation`."""
Table: TypeAlias = Array
"""One row for each tap, and one column for each output pixel."""

YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
_CUBIC = -0.75


@dataclass(frozen=True)
class Taps:
    """How one axis is resampled."""

    positions: Table
    weights: Table
    divisors: Array | None
    used: Array
    """The source pixels that any tap reads."""
    compact: Table
    """`positions`, as indices into `used`."""


def mode_of(interpolation: Interpolation) -> Mode:
    """Returns the name of an interpolation."""
    modes: tuple[Mode, ...] = get_args(Mode)
    for ordinal, mode in enumerate(modes):
        if interpolation in (ordinal, mode):
            return mode
    raise ValueError(f"the interpolation is one of {modes}, not {interpolation!r}")


@functools.lru_cache(maxsize=32)
def taps(mode: Mode, source: int, target: int, align_corners: bool, dtype: DType) -> Taps:
    """Returns the taps that resample an axis of `source` pixels to `target`."""
    pixels, divisors = np.arange(target), None
    if mode == "nearest":
        scale = np.float32(source) / np.float32(target)
        positions = (pixels.astype(FLOAT32) * scale).astype(np.int64)[None]
        weights = np.ones(positions.shape)
    elif mode == "area":
        start, end = pixels * source // target, -((pixels + 1) * source // -target)
        positions = start + np.arange((end - start).max())[:, None]
        weights, positions = positions < end, np.minimum(positions, end - 1)
        divisors = (end - start).astype(dtype)
    else:
        centres = _centres(source, target, align_corners, dtype)
        centres = np.maximum(centres, 0) if mode == "bilinear" else centres
        left = np.floor(centres)
        offsets = np.array([0, 1] if mode == "bilinear" else [-1, 0, 1, 2])[:, None]
        distance = np.abs(offsets.astype(dtype) - (centres - left))
        positions = left.astype(np.int64) + offsets
        weights = np.stack([1 - distance[0], distance[0]]) if len(offsets) == 2 else _keys(distance)
    positions = np.clip(positions, 0, source - 1)
    used, compact = np.unique(positions, return_inverse=True)
    return Taps(positions, weights.astype(dtype), divisors, used, compact.reshape(positions.shape))


def hue_rotation(angle: float) -> Array:
    """Returns the RGB matrix that turns the chroma plane of YIQ by `angle`."""
    cos, sin = np.cos(angle), np.sin(angle)
    matrix: Array = np.linalg.inv(YIQ) @ np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]) @ YIQ
    return matrix


def _centres(source: int, target: int, align_corners: bool, dtype: DType) -> Array:
    """Returns where each output pixel lies in the source, rounded once as by a fused multiply."""
    pixels = np.arange(target, dtype=np.float64)
    if align_corners:
        return (pixels * float(dtype.type((source - 1) / max(target - 1, 1)))).astype(dtype)
    return ((pixels + 0.5) * float(dtype.type(source / target)) - 0.5).astype(dtype)


def _keys(distance: Array) -> Array:
    """Returns Keys' cubic convolution kernel."""
    near = ((_CUBIC + 2) * distance - (_CUBIC + 3)) * distance * distance + 1
    far = ((_CUBIC * distance - 5 * _CUBIC) * distance + 8 * _CUBIC) * distance - 4 * _CUBIC
    return np.where(distance <= 1, near, far)
