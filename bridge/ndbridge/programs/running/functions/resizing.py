"""Resizing, one axis after another. Each new pixel is a weighted sum of a few old ones."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ndbridge.memory.dtypes import FLOAT32, INT64, Array
from ndbridge.ops.axes import axes_of
from ndbridge.ops.table import Tensor
from ndbridge.programs.guards import TOO_SMALL
from ndbridge.programs.running.functions.declare import (
    elements,
    ints,
    is_float,
    only,
    op,
    pick,
    require,
    tensor,
)

# Where the new pixels `at` lie among the old ones. ONNX Runtime reckons that in float32.
_ORIGINS: dict[str, Callable[[Array, np.float32, int, int], Array]] = {
    "asymmetric": lambda at, scale, old, new: at / scale,
    "half_pixel": lambda at, scale, old, new: (at + 0.5) / scale - 0.5,
    "pytorch_half_pixel": lambda at, scale, old, new: ((at + 0.5) / scale - 0.5) * (new > 1),
    "tf_half_pixel_for_nn": lambda at, scale, old, new: (at + 0.5) / scale,
    "align_corners": lambda at, scale, old, new: at * (old - 1) / max(new - 1, 1),
    "half_pixel_symmetric": lambda at, scale, old, new: (
        (at + 0.5) / scale - 0.5 + (old - new / scale) / 2
    ),
}
_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda at: np.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: np.floor(at + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


@op("Upsample")
def upsample(x: Tensor, scales: Tensor | Sequence[float], *, mode: str = "nearest") -> Tensor:
    factors = scales if isinstance(scales, Tensor) else tensor(scales, FLOAT32)
    return resize(
        x, None, factors, mode=mode, coordinate_transformation_mode="asymmetric", nearest_mode=""
    )


@op("Resize")
def resize(
    x: Tensor,
    region: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
    *,
    antialias: int = 0,
    axes: Sequence[int] = (),
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
    opset: int = 11,
) -> Tensor:
    if opset < 11 and region is not None:  # The scales came second.
        return upsample(x, region, mode=mode)
    only(coordinate_transformation_mode in _ORIGINS and keep_aspect_ratio_policy == "stretch")
    only(is_float(x) or mode == "nearest")
    for axis, new, scale in _targets(x, axes_of(axes or range(x.ndim), x.ndim), scales, sizes):
        old = x.shape[axis]
        at = _ORIGINS[coordinate_transformation_mode](
            np.arange(new, dtype=FLOAT32), scale, old, new
        )
        if mode == "nearest":
            # Before version 11, it went by whether the axis grows.
            rounding = _ROUNDINGS[nearest_mode or ("floor" if scale >= 1 else "ceil")]
            x = pick(x, rounding(at).clip(0, old - 1).astype(INT64), axis)
            continue
        stretch = max(1 / float(scale), 1) if antialias else 1
        reach = math.ceil(stretch * (2 if mode == "cubic" else 1))
        places = np.floor(at).astype(INT64) + np.arange(1 - reach, 1 + reach)[:, None]
        distances = np.abs(places - at) / stretch
        weights = _cubic(distances, cubic_coeff_a) if mode == "cubic" else (1 - distances).clip(0)
        weights = weights * ((places >= 0) & (places < old) if exclude_outside else 1)
        x = _blend(x, places.clip(0, old - 1), weights / weights.sum(0), axis)
    return x


def _targets(
    x: Tensor, axes: Sequence[int], scales: Tensor | None, sizes: Tensor | None
) -> list[tuple[int, int, np.float32]]:
    """Returns each axis that changes, with its new size and its scale."""
    old = np.array([x.shape[axis] for axis in axes], FLOAT32)
    if sizes is not None and all(sizes.shape):
        new = ints(sizes)
        factors = np.array(new, FLOAT32) / np.maximum(old, 1)
    elif scales is not None:
        factors = elements(scales)
        new = [int(size) for size in old * factors]
    else:
        raise ValueError("it has neither sizes nor scales")
    targets = zip(axes, new, factors, strict=True)
    changing = [(axis, n, f) for axis, n, f in targets if n != x.shape[axis] or (n and f != 1)]
    require(all(size > 0 and x.shape[axis] for axis, size, _ in changing), TOO_SMALL)
    return changing[::-1]


def _cubic(distances: Array, a: float) -> Array:
    """Returns the weights of cubic convolution, which are zero from a distance of 2 on."""
    near = ((a + 2) * distances - (a + 3)) * distances**2 + 1
    far = a * (distances - 1) * (distances - 2) ** 2
    weights: Array = np.select([distances < 1, distances < 2], [near, far])
    return weights


def _blend(x: Tensor, places: Array, weights: Array, axis: int) -> Tensor:
    """`places` and `weights` have a row for each old pixel that goes into a new one."""
    factors = tensor(weights.reshape(*weights.shape, *[1] * (x.ndim - axis - 1)), x.dtype)
    return (pick(x, places, axis) * factors).sum(axis)
