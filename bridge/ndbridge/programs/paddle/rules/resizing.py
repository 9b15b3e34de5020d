"""Resizing pictures, and sampling them between their pixels."""

from collections.abc import Sequence

import numpy as np

from ndbridge.memory.dtypes import FLOAT32, FLOAT64, INT64
from ndbridge.programs.building import Tensor, constant, emit, refuse_if
from ndbridge.programs.guards import TOO_SMALL
from ndbridge.programs.paddle.rules import steps
from ndbridge.programs.paddle.rules.declare import NoRuleError, only, rule
from ndbridge.programs.paddle.rules.steps import (
    Sizes,
    channels_back,
    channels_first,
    count_to,
    pick,
    shape_of,
    vector,
)

_LARGEST_SIDE = 2**30


@rule("nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp")
def interp(
    x: Tensor,
    out_size: Tensor | None,
    size_tensors: list[Tensor] | None,
    scale_tensor: Tensor | None,
    *,
    interp_method: str,
    align_corners: bool = True,
    align_mode: int = 1,
    scale: Sequence[float] = (),
    out_d: int = 0,
    out_h: int = 0,
    out_w: int = 0,
    data_format: str = "NCHW",
) -> Tensor:
    rank, x = x.rank, channels_first(x, data_format)
    count, axes = rank - 2, list(range(2, rank))
    factors = _factors(scale_tensor, scale, count) if not size_tensors else None
    if given := size_tensors or out_size:
        sizes = steps.reshape(vector(given), count)
    elif factors is not None:
        sizes = (shape_of(x, 2).astype(FLOAT64) * factors).astype(INT64)
    else:
        sizes = vector([out_d, out_h, out_w][-count:])
    is_bad = (sizes < 1) | (sizes > _LARGEST_SIDE) | (shape_of(x, 2) < 1)
    sizes = refuse_if(is_bad, f"a size is out of range, or {TOO_SMALL}", sizes)
    mode = _coordinates(interp_method, align_corners, align_mode)
    is_whole = factors is not None and factors.value is not None and not (factors.value % 1).any()
    if (
        factors is not None
        and is_whole
        and out_size is None
        and "align_corners" not in mode.values()
    ):
        y = emit("Resize", x, None, np.array([1, 1, *steps.known(factors)], FLOAT32), **mode)
    elif interp_method == "nearest":
        y = _nearest(x, sizes, factors, align_corners, count)
    elif factors is None or align_corners:
        y = emit("Resize", x, None, None, sizes, axes=axes, **mode)
    else:
        # ONNX works the size out in float32, so it gets a hair more, and the rest is cut off.
        only(out_size is None, "both a size and a scale")
        scales = (factors * (1 + 2.0**-23)).astype(FLOAT32)
        y = emit(
            "Slice", emit("Resize", x, None, scales, axes=axes, **mode), [0] * count, sizes, axes
        )
    return channels_back(y, rank, data_format)


@rule()
def interp_v1(
    x: Tensor,
    out_size: Tensor | None,
    size_tensors: list[Tensor] | None,
    scale_tensor: Tensor | None,
    *,
    interp_method: str = "bilinear",
    align_corners: bool = True,
    align_mode: int = 1,
    scale: float = 0,
    out_h: int = 0,
    out_w: int = 0,
    data_format: str = "NCHW",
) -> Tensor:
    """Here a scale only decides the size."""
    factors = _factors(scale_tensor, [scale] * 2, 2)
    if out_size is None and factors is not None:
        out_size = (shape_of(channels_first(x, data_format), 2).astype(FLOAT64) * factors).astype(
            INT64
        )
    return interp(
        *(x, out_size, size_tensors, None),
        interp_method=interp_method,
        align_corners=align_corners,
        align_mode=align_mode,
        out_h=out_h,
        out_w=out_w,
        data_format=data_format,
    )


def _factors(tensor: Tensor | None, numbers: Sequence[float], count: int) -> Tensor | None:
    """Returns the scale of each axis, if one is given, in the doubles that Paddle works in."""
    if tensor is not None:
        return emit("Expand", steps.reshape(tensor.astype(FLOAT64), [-1]), [count])
    if not numbers or min(numbers) <= 0:
        return None
    # Older files have a float32, which stands for the shortest decimal that rounds to it.
    meant = [float(str(np.float32(n))) if float(np.float32(n)) == n else n for n in numbers]
    return constant(np.resize(meant, count))


def _coordinates(method: str, align_corners: bool, align_mode: int) -> dict[str, str]:
    if method == "nearest":
        mode = {"mode": "nearest", "nearest_mode": "floor"}
    else:
        mode = {"mode": "cubic" if method == "bicubic" else "linear"}
    is_centred = method == "bicubic" or (method != "nearest" and align_mode == 0)
    origin = (
        "align_corners" if align_corners else "pytorch_half_pixel" if is_centred else "asymmetric"
    )
    return mode | {"coordinate_transformation_mode": origin}


def _nearest(
    x: Tensor, sizes: Tensor, factors: Tensor | None, align_corners: bool, count: int
) -> Tensor:
    """Rounds as Paddle does. ONNX divides where Paddle multiplies, and may pick the next pixel."""
    old, new = shape_of(x, 2).astype(FLOAT32), sizes.astype(FLOAT32)
    if align_corners:
        ratios = (old - 1) / emit("Max", new - 1, 1)
    else:
        ratios = old / new if factors is None else (1 / factors).astype(FLOAT32)
    for at in reversed(range(count)):
        places = count_to(pick(sizes, at)).astype(FLOAT32) * pick(ratios, at) + 0.5 * align_corners
        x = pick(x, emit("Min", places.astype(INT64), steps.size_of(x, 2 + at) - 1), 2 + at)
    return x


@rule()
def grid_sample(
    x: Tensor, grid: Tensor, *, mode: str, padding_mode: str, align_corners: bool
) -> Tensor:
    options = {"padding_mode": padding_mode, "align_corners": int(align_corners)}
    return emit("GridSample", x, grid, mode="linear" if mode == "bilinear" else mode, **options)


@rule()
def affine_grid(theta: Tensor, shape: Sizes, *, align_corners: bool = True) -> Tensor:
    return emit("AffineGrid", theta, vector(shape), align_corners=int(align_corners))


@rule()
def roi_align(
    x: Tensor,
    boxes: Tensor,
    counts: Tensor | None,
    *,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float = 1,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    if counts is None:
        raise NoRuleError("a LoD")
    counts = steps.matching(counts, steps.size_of(counts, 0), steps.size_of(x, 0))
    return emit(
        *("RoiAlign", x, boxes, steps.owners(counts, steps.size_of(boxes, 0))),
        output_height=pooled_height,
        output_width=pooled_width,
        spatial_scale=spatial_scale,
        sampling_ratio=max(sampling_ratio, 0),
        coordinate_transformation_mode="half_pixel" if aligned else "output_half_pixel",
    )
