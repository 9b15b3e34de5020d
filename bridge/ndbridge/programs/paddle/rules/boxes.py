"""Making and decoding a detector's boxes. A box is its left, top, right and bottom."""

import math
from collections.abc import Sequence

import numpy as np

from ndbridge.memory.dtypes import FLOAT64, as_dtype
from ndbridge.programs.building import Tensor, constant, emit, emit_several
from ndbridge.programs.paddle.rules import steps
from ndbridge.programs.paddle.rules.declare import NoRuleError, only, rule
from ndbridge.programs.paddle.rules.steps import (
    END,
    concat,
    count_to,
    part,
    pick,
    reshape,
    shape_of,
    size_of,
    unsqueeze,
    where,
)

INT32 = as_dtype("int32")


def halves(boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the first two and the last two of four numbers, and refuses any other count."""
    first, second = emit_several("Split", 2, boxes, [2, 2], axis=-1)
    return first, second


def decoded(priors: Tensor, deltas: Tensor, pixel: float, limit: float | None = None) -> Tensor:
    """Moves and stretches boxes. `pixel` is 1 where a box includes its last pixel, and else 0."""
    (low, high), (shift, growth) = halves(priors), halves(deltas)
    size = high - low + pixel
    centre = shift * size + (low + size / 2)
    half = emit("Exp", growth if limit is None else emit("Min", growth, limit)) * size / 2
    return concat([centre - half, centre + half - pixel], -1)


def _grid(x: Tensor) -> Tensor:
    """Returns the column and the row of each pixel, in the shape (rows, columns, 2)."""
    sizes = shape_of(x, 2)
    columns, rows = count_to(size_of(x, 3)), unsqueeze(count_to(size_of(x, 2)), 1)
    return steps.stack([emit("Expand", each, sizes) for each in (columns, rows)], -1).astype(
        x.dtype
    )


def _width_and_height(x: Tensor) -> Tensor:
    return pick(shape_of(x), [3, 2]).astype(x.dtype)


@rule()
def box_coder(
    priors: Tensor,
    variances: Tensor | None,
    deltas: Tensor,
    *,
    code_type: str,
    box_normalized: bool = True,
    axis: int = 0,
    variance: Sequence[float] = (),
) -> Tensor:
    only(code_type.lower() == "decode_center_size", f"code_type={code_type}")
    deltas = steps.matching(deltas, pick(shape_of(deltas), [1 - axis, 2]), shape_of(priors))
    if variances is not None:
        deltas = deltas * unsqueeze(
            steps.matching(variances, shape_of(variances), shape_of(priors)), axis
        )
    elif variance:
        deltas = deltas * np.array(variance, deltas.dtype)
    return decoded(unsqueeze(priors, axis), deltas, 0 if box_normalized else 1)


@rule()
def prior_box(
    x: Tensor,
    image: Tensor,
    *,
    min_sizes: list[float],
    variances: list[float],
    max_sizes: Sequence[float] = (),
    aspect_ratios: Sequence[float] = (),
    flip: bool = True,
    clip: bool = True,
    step_w: float = 0,
    step_h: float = 0,
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
) -> tuple[Tensor, Tensor]:
    ratios = [1.0]
    for ratio in aspect_ratios:
        if all(abs(ratio - other) >= 1e-6 for other in ratios):
            ratios += [ratio, 1 / ratio] if flip else [ratio]
    sizes = []
    for at, side in enumerate(min_sizes):
        shapes = [(side * math.sqrt(ratio), side / math.sqrt(ratio)) for ratio in ratios]
        if max_sizes:
            place = 1 if min_max_aspect_ratios_order else len(shapes)
            shapes.insert(place, (math.sqrt(side * max_sizes[at]),) * 2)
        sizes += shapes
    whole, half = _width_and_height(image), np.array(sizes, x.dtype) / 2
    step = (
        np.array([step_w, step_h], x.dtype) if step_w and step_h else whole / _width_and_height(x)
    )
    centres = unsqueeze((_grid(x) + offset) * step, 2)
    boxes = concat([(centres - half) / whole, (centres + half) / whole], -1)
    spread = emit("Expand", constant(variances, x.dtype), shape_of(boxes))
    return emit("Clip", boxes, 0, 1) if clip else boxes, spread


@rule()
def yolo_box(
    x: Tensor,
    image_sizes: Tensor,
    *,
    anchors: list[int],
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool = True,
    scale_x_y: float = 1,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> tuple[Tensor, Tensor]:
    count, batch = len(anchors) // 2, size_of(x, 0)
    cells = reshape(part(x, count * iou_aware, END, 1), batch, count, 5 + class_num, shape_of(x, 2))
    cells = steps.transpose(cells, 0, 1, 3, 4, 2)
    confidence = emit("Sigmoid", part(cells, 4, 5, -1))
    if iou_aware:
        overlap = unsqueeze(emit("Sigmoid", part(x, 0, count, 1)), -1)
        weight = iou_aware_factor
        confidence = emit("Pow", confidence, 1 - weight) * emit("Pow", overlap, weight)
    whole = emit("Slice", reshape(image_sizes, batch, [1, 1, 1, 2]), [1], [-END], [4], [-1]).astype(
        x.dtype
    )
    shift = emit("Sigmoid", part(cells, 0, 2, -1)) * scale_x_y - (scale_x_y - 1) / 2
    centre = (_grid(x) + shift) * whole / _width_and_height(x)
    size = emit("Exp", part(cells, 2, 4, -1)) * np.array(anchors, x.dtype).reshape(-1, 1, 1, 2)
    half = size * whole / (_width_and_height(x) * downsample_ratio) / 2
    low, high = centre - half, centre + half
    if clip_bbox:
        low, high = where(low > 0, low, 0), where(high < whole - 1, high, whole - 1)
    scores = confidence * emit("Sigmoid", part(cells, 5, END, -1))
    is_dropped, rows = confidence < conf_thresh, steps.reduce("Prod", shape_of(cells, 1, 4))
    boxes = reshape(where(is_dropped, 0, concat([low, high], -1)), batch, rows, 4)
    return boxes, reshape(where(is_dropped, 0, scores), batch, rows, class_num)


@rule()
def distribute_fpn_proposals(
    boxes: Tensor,
    counts: Tensor | None,
    *,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool = True,
) -> tuple[list[Tensor], list[Tensor], Tensor]:
    """Returns each level's boxes, how many of those each picture has, and where each box went."""
    if counts is None:
        raise NoRuleError("a LoD")
    side = emit("Sqrt", area(*halves(boxes), float(pixel_offset), -1))
    level = emit("Log", side / refer_scale + 1e-6).astype(FLOAT64) / math.log(2)
    level = emit("Floor", level.astype(boxes.dtype) + refer_level)
    level = where(level > min_level, emit("Min", level, max_level), min_level)
    total = size_of(boxes, 0)
    is_owner = unsqueeze(count_to(size_of(counts, 0)), 1).equals(steps.owners(counts, total))
    masks = [level.equals(number) for number in range(min_level, max_level + 1)]
    _, order = steps.top(level, total, largest=False)
    return (
        [emit("Compress", boxes, mask, axis=0) for mask in masks],
        [steps.reduce("Sum", (is_owner & mask).astype(INT32), 1) for mask in masks],
        unsqueeze(emit("ScatterElements", order, order, count_to(total)), 1).astype(INT32),
    )


def area(low: Tensor, high: Tensor, pixel: float, axis: int) -> Tensor:
    """Returns the areas of boxes whose corners have their two numbers along `axis`.

    That of a box which is inside out is 0.
    """
    sides = where(high < low, 0, high - low + pixel)
    return pick(sides, 0, axis) * pick(sides, 1, axis)
