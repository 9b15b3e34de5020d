"""Ops that read a picture between its pixels. Gradients reach the places too."""

import math
from collections.abc import Sequence

import numpy as np

from ndbridge.memory.dtypes import INT64, Array
from ndbridge.ops.table import Tensor
from ndbridge.programs.guards import FARTHEST_PLACE, TOO_SMALL
from ndbridge.programs.running.functions.declare import (
    elements,
    ints,
    only,
    op,
    per_channel,
    pick,
    require,
    tensor,
    where,
)
from ndbridge.programs.running.functions.windows import Windows


def _at_pixels(x: Tensor, pictures: Array, rows: Array, columns: Array) -> Tensor:
    """Returns the pixels at whole places, or zeros outside. Channels come last, as in `x`."""
    _, height, width, _ = x.shape
    is_inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    places = np.where(is_inside, (pictures * height + rows) * width + columns, 0)
    return where(is_inside[..., None], pick(x.flatten(0, 2), places, 0), 0)


def _between_pixels(x: Tensor, pictures: Array, rows: Tensor, columns: Tensor) -> Tensor:
    """Like `_at_pixels`, but blends the four pixels around each place."""
    top, left = (_whole(np.floor(elements(each))) for each in (rows, columns))
    down = (rows - tensor(top, rows.dtype)).expand_dims(-1)
    right = (columns - tensor(left, rows.dtype)).expand_dims(-1)
    upper, lower = (
        _at_pixels(x, pictures, row, left) * (1 - right)
        + _at_pixels(x, pictures, row, left + 1) * right
        for row in (top, top + 1)
    )
    return upper * (1 - down) + lower * down


def _whole(places: Array) -> Array:
    require(np.isfinite(places).all(), "a place is not finite")
    return places.clip(-(2**30), 2**30).astype(INT64)


def _channels_last(x: Tensor) -> Tensor:
    require(x.ndim == 4 and all(x.shape[2:]), TOO_SMALL)
    return x.transpose((0, 2, 3, 1)).reshape(-1).reshape((x.shape[0], *x.shape[2:], x.shape[1]))


@op("GridSample")
def grid_sample(
    x: Tensor,
    grid: Tensor,
    *,
    align_corners: int = 0,
    mode: str = "linear",
    padding_mode: str = "zeros",
) -> Tensor:
    only(x.ndim == 4 and mode in ("linear", "bilinear", "nearest"))
    fits = grid.ndim == 4 and (grid.shape[0], grid.shape[3]) == (x.shape[0], 2)
    require(fits, f"a grid of shape {grid.shape} does not fit shape {x.shape}")
    require((np.abs(elements(grid)) < FARTHEST_PLACE).all(), "its grid is not finite")
    lines = []
    for size, line in zip(x.shape[2:], (grid[..., 1], grid[..., 0]), strict=True):
        start, span = (0, size - 1) if align_corners else (-0.5, size)
        line = (line + 1) * (span / 2)
        if padding_mode == "reflection" and span:
            line = span - (line % (2 * span) - span).abs()
        lines.append(line + start if padding_mode == "zeros" else (line + start).clip(0, size - 1))
    x, pictures = _channels_last(x), np.arange(x.shape[0]).reshape(-1, 1, 1)
    if mode == "nearest":
        y = _at_pixels(x, pictures, *(_whole(np.rint(elements(line))) for line in lines))
    else:
        y = _between_pixels(x, pictures, *lines)
    return y.transpose((0, 3, 1, 2))


@op("AffineGrid")
def affine_grid(theta: Tensor, size: Tensor, *, align_corners: int = 0) -> Tensor:
    count, _, *sides = ints(size)
    wanted = (count, len(sides), len(sides) + 1)
    require(theta.shape == wanted, f"it takes matrices of shape {wanted}")
    lines = [np.linspace(-1, 1, n) * (1 if align_corners else (n - 1) / n) for n in sides]
    places = np.stack([*np.meshgrid(*lines, indexing="ij")[::-1], np.ones(sides)], -1)
    y = tensor(places.reshape(-1, len(sides) + 1), theta.dtype) @ theta.swap_axes(1, 2)
    return y.reshape((count, *sides, len(sides)))


@op("RoiAlign")
def roi_align(
    x: Tensor,
    boxes: Tensor,
    owners: Tensor,
    *,
    coordinate_transformation_mode: str = "",
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1,
    opset: int,
) -> Tensor:
    """As in other frameworks, no gradient reaches the boxes."""
    pictures, cells = elements(owners), np.array([output_height, output_width])
    only(mode == "avg" and pictures.size)
    fits = boxes.shape == (len(pictures), 4) and 0 <= pictures.min() <= pictures.max() < x.shape[0]
    require(fits, "its boxes do not fit its pictures")
    origin = coordinate_transformation_mode or (
        "half_pixel" if opset >= 16 else "output_half_pixel"
    )
    corners = elements(boxes)[:, [1, 0, 3, 2]] * spatial_scale - 0.5 * (origin == "half_pixel")
    require((np.abs(corners) < FARTHEST_PLACE).all(), "a box is not finite")
    x, results = _channels_last(x), []
    for picture, (start, end) in zip(pictures, corners.reshape(-1, 2, 2), strict=True):
        extent = end - start if origin == "half_pixel" else np.maximum(end - start, 1)
        counts = [sampling_ratio] * 2 if sampling_ratio > 0 else np.ceil(extent / cells).clip(0)
        rows, columns = (
            _shares(*axis).astype(x.dtype)
            for axis in zip(x.shape[1:3], start, extent, cells, map(int, counts), strict=True)
        )
        results.append(tensor(rows) @ x[int(picture)].transpose((2, 0, 1)) @ tensor(columns.T))
    return results[0].stack(results[1:])


def _shares(size: int, start: float, extent: float, cells: int, count: int) -> Array:
    """Returns the share of each pixel of an axis in each cell, which averages `count` samples."""
    places = start + (np.arange(cells * count) + 0.5) * (extent / max(cells * count, 1))
    weights = (1 - np.abs(places.clip(0, size - 1)[:, None] - np.arange(size))).clip(0)
    weights *= ((places >= -1) & (places <= size))[:, None]
    shares: Array = weights.reshape(cells, count, size).sum(1) / max(count, 1)
    return shares


@op("DeformConv")
def deform_conv(
    x: Tensor,
    weight: Tensor,
    offset: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    *,
    dilations: Sequence[int] = (),
    group: int = 1,
    kernel_shape: Sequence[int] = (),
    offset_group: int = 1,
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> Tensor:
    only(x.ndim == 4)
    windows = Windows.over(x, weight.shape[2:], strides, dilations, pads, "NOTSET")
    require(min(windows.slack()) >= 0, TOO_SMALL)
    sides = [slack // n + 1 for slack, n in zip(windows.slack(), windows.strides, strict=True)]
    (count, channels), taps = x.shape[:2], math.prod(weight.shape[2:])
    for each, depth in ((offset, 2), (mask, 1)):
        wanted = (count, offset_group * taps * depth, *sides)
        require(each is None or each.shape == wanted, f"an operand needs shape {wanted}")
    shape, grid = (count * offset_group, taps, *sides), np.indices((*weight.shape[2:], *sides))
    shifts, lines = offset.reshape((*shape[:2], 2, *sides)), []
    for at, (before, _) in enumerate(windows.ends):
        usual = grid[at] * windows.dilations[at] + grid[at + 2] * windows.strides[at] - before
        lines.append(shifts[:, :, at] + tensor(usual.reshape(shape[1:]), x.dtype))
    parts = _channels_last(x.reshape((shape[0], channels // offset_group, *x.shape[2:])))
    samples = _between_pixels(parts, np.arange(shape[0]).reshape(-1, 1, 1, 1), *lines)
    samples = samples if mask is None else samples * mask.reshape((*shape, 1))
    columns = samples.transpose((0, 4, 1, 2, 3)).reshape((count, channels * taps, *sides))
    y = columns.convolution(weight.reshape((weight.shape[0], -1, 1, 1)), groups=group)
    return y if bias is None else y + per_channel(bias, y)
