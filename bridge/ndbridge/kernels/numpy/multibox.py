"""The MultiBox kernels of SSD (Liu et al., 2016). A box is (left, top, right, bottom)."""

from collections.abc import Sequence

import numpy as np

from ndbridge.memory.dtypes import ALL, FLOAT32, FLOATS, Array
from ndbridge.ops.registry import kernel

_CENTRE_VARIANCE, _SIZE_VARIANCE = 0.1, 0.2


def _centre_and_size(boxes: Array) -> tuple[Array, Array]:
    return (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]


def _overlaps(first: Array, second: Array) -> Array:
    """Returns the intersection over union of each box of `first` with each of `second`."""
    low = np.maximum(first[:, None, :2], second[:, :2])
    high = np.minimum(first[:, None, 2:], second[:, 2:])
    shared = np.maximum(high - low, 0).prod(-1)
    areas = [_centre_and_size(boxes)[1].prod(-1) for boxes in (first, second)]
    union = areas[0][:, None] + areas[1] - shared
    return np.where(union > 0, shared / union, 0)


@kernel("numpy", ALL)
def multi_box_prior(
    x: Array,
    sizes: Sequence[float],
    ratios: Sequence[float],
    steps: Sequence[float],
    offsets: Sequence[float],
    clip: bool,
) -> Array:
    if x.ndim != 4 or 0 in x.shape[2:] or not sizes or len(steps) != 2 or len(offsets) != 2:
        raise ValueError("anchors need a 4-d array, some sizes, two steps and two offsets")
    height, width = x.shape[2:]
    down, across = steps if min(steps) > 0 else (1 / height, 1 / width)
    rows, columns = np.indices((height, width))
    centres = np.stack([(columns + offsets[1]) * across, (rows + offsets[0]) * down], -1)
    first, *others = np.sqrt(ratios or [1.0])
    forms = [(size, first) for size in sizes] + [(sizes[0], root) for root in others]
    halves = np.array([(size * root * height / width, size / root) for size, root in forms]) / 2
    boxes = np.concatenate([centres[:, :, None] - halves, centres[:, :, None] + halves], -1)
    anchors: Array = (boxes.clip(0, 1) if clip else boxes).reshape(1, -1, 4).astype(FLOAT32)
    return anchors


def _match(overlaps: Array, threshold: float) -> Array:
    """Returns each anchor's box, or -1: every box first gets the best anchor that is still free."""
    matches = np.full(len(overlaps), -1)
    if threshold > 0:
        matches = np.where(overlaps.max(1) > threshold, overlaps.argmax(1), -1)
    free = overlaps.copy()
    while free.max() > 1e-6:
        anchor, box = np.unravel_index(free.argmax(), free.shape)
        matches[anchor] = box
        free[anchor] = free[:, box] = 0
    return matches


@kernel("numpy", FLOATS)
def multi_box_target(
    anchors: Array,
    labels: Array,
    predictions: Array,
    iou_threshold: float,
    ignore_label: float,
    mining_ratio: float,
    mining_threshold: float,
    min_negatives: int,
) -> list[Array]:
    anchors = anchors.reshape(-1, 4)
    fits = labels.ndim == predictions.ndim == 3 and labels.shape[2] >= 5
    if not fits or predictions.shape[::2] != (len(labels), len(anchors)):
        raise ValueError(
            f"labels {labels.shape} and predictions {predictions.shape} are not "
            f"(batch, boxes, 5) and (batch, classes, {len(anchors)})"
        )
    offsets, mask = np.zeros((2, len(labels), len(anchors), 4), anchors.dtype)
    classes = np.zeros(offsets.shape[:2], anchors.dtype)
    for sample, rows in enumerate(labels):
        truth = rows[rows[:, 0] >= 0]
        if not len(truth):
            continue
        overlaps = _overlaps(anchors, truth[:, 1:5])
        matches = _match(overlaps, iou_threshold)
        positive = matches >= 0
        if mining_ratio > 0:
            background = predictions[sample, 0] - np.logaddexp.reduce(predictions[sample], 0)
            candidates = np.flatnonzero(~positive & (overlaps.max(1) < mining_threshold))
            count = max(int(positive.sum() * mining_ratio), min_negatives)
            classes[sample] = ignore_label
            classes[sample, candidates[background[candidates].argsort(stable=True)[:count]]] = 0
        matched = truth[matches[positive]]
        centre, size = _centre_and_size(anchors[positive])
        true_centre, true_size = _centre_and_size(matched[:, 1:5])
        offsets[sample, positive, :2] = (true_centre - centre) / size / _CENTRE_VARIANCE
        offsets[sample, positive, 2:] = np.log(true_size / size) / _SIZE_VARIANCE
        mask[sample, positive] = 1
        classes[sample, positive] = matched[:, 0] + 1
    flat = (len(labels), anchors.size)
    return [offsets.reshape(flat).copy(), mask.reshape(flat).copy(), classes]


@kernel("numpy", FLOATS)
def multi_box_detection(
    probabilities: Array,
    offsets: Array,
    anchors: Array,
    clip: bool,
    threshold: float,
    background_id: int,
    nms_threshold: float,
    force_suppress: bool,
    nms_top_k: int,
) -> Array:
    anchors = anchors.reshape(-1, 4)
    if probabilities.ndim != 3 or probabilities.shape[2] != len(anchors):
        raise ValueError(f"shape {probabilities.shape} is not (batch, classes, {len(anchors)})")
    if background_id >= 0:
        probabilities = np.delete(probabilities, background_id, 1)
    centre, size = _centre_and_size(anchors)
    result = np.full((len(probabilities), len(anchors), 6), -1, anchors.dtype)
    for sample, shifts in enumerate(offsets.reshape(len(result), len(anchors), 4)):
        middle = centre + shifts[:, :2] * _CENTRE_VARIANCE * size
        half = np.exp(shifts[:, 2:] * _SIZE_VARIANCE) * size / 2
        boxes = np.hstack([middle - half, middle + half])
        best = probabilities[sample].argmax(0), probabilities[sample].max(0)
        rows = np.column_stack([*best, boxes.clip(0, 1) if clip else boxes])
        rows = rows[rows[:, 1] >= threshold]
        rows = rows[(-rows[:, 1]).argsort(stable=True)][: nms_top_k if nms_top_k > 0 else None]
        for at, row in enumerate(rows):
            if row[0] >= 0 and 0 < nms_threshold <= 1:
                rest = rows[at + 1 :]
                close = _overlaps(row[None, 2:], rest[:, 2:])[0] >= nms_threshold
                rest[close & (force_suppress | (rest[:, 0] == row[0])), 0] = -1
        result[sample, : len(rows)] = rows
    return result
