"""Non-maximum suppression: of boxes that overlap, keeping the best.

ONNX has an op for it, which measures small and empty boxes otherwise than Paddle. So it is a loop.
"""

import math
from typing import NamedTuple

import numpy as np

from ndbridge.memory.dtypes import INT64
from ndbridge.programs import control
from ndbridge.programs.building import Tensor, constant, emit
from ndbridge.programs.paddle.rules import steps
from ndbridge.programs.paddle.rules.boxes import INT32, area, decoded, halves
from ndbridge.programs.paddle.rules.declare import NoRuleError, only, rule
from ndbridge.programs.paddle.rules.steps import (
    concat,
    count_to,
    matching,
    part,
    pick,
    reshape,
    shape_of,
    size_of,
    unsqueeze,
    where,
)

_LARGEST_GROWTH = math.log(1000 / 16)


class _Corners(NamedTuple):
    """Boxes, with the two numbers of a corner along the first axis, so that rows are long."""

    low: Tensor
    high: Tensor
    area: Tensor

    @classmethod
    def of(cls, boxes: Tensor, pixel: float) -> "_Corners":
        low, high = (steps.transpose(half, 1, 0) for half in halves(boxes))
        return cls(low, high, area(low, high, pixel, 0))

    def overlaps(self, other: "_Corners", pixel: float) -> Tensor:
        """Returns intersection over union, which is 0 for boxes that do not touch."""
        sides = emit("Min", self.high, other.high) - emit("Max", self.low, other.low) + pixel
        shared = pick(sides, 0) * pick(sides, 1)
        is_apart = (other.low > self.high) | (other.high < self.low)
        return where(
            pick(is_apart, 0) | pick(is_apart, 1), 0, shared / (self.area + other.area - shared)
        )


def _places(mask: Tensor) -> Tensor:
    return pick(emit("NonZero", mask), 0)


def _best_first(scores: Tensor, limit: int = -1) -> Tensor:
    """Returns the places of the best scores, of at most `limit` unless that is negative."""
    count = size_of(scores, 0)
    return steps.top(scores, count if limit < 0 else emit("Min", count, limit))[1]


def _ascending(keys: Tensor) -> Tensor:
    return steps.top(keys, size_of(keys, 0), largest=False)[1]


def _survivors(
    boxes: Tensor, labels: Tensor | None, threshold: float, pixel: float, limit: int
) -> Tensor:
    """Returns the places of the first `limit` boxes that no survivor of their label hides."""
    corners, count = _Corners.of(boxes, pixel), size_of(boxes, 0)
    everyone = count_to(count)

    def keep_next(_: Tensor, state: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        is_open, kept = state
        best = emit("ArgMax", is_open.astype(INT32), keepdims=1)
        overlaps = corners.overlaps(_Corners(*(pick(each, best, -1) for each in corners)), pixel)
        is_clear = overlaps <= threshold
        if labels is not None:
            is_clear = is_clear | ~labels.equals(pick(labels, best))
        is_open = is_open & is_clear & (everyone > best)
        return steps.reduce("Max", is_open.astype(INT32)) > 0, [is_open, concat([kept, best])]

    start = [everyone >= 0, constant([], INT64)]
    rounds = count if limit < 0 else constant(limit, INT64)
    return control.loop(start, keep_next, limit=rounds, condition=count > 0)[1]


@rule()
def nms(boxes: Tensor, *, threshold: float) -> Tensor:
    """The boxes come best first."""
    return _survivors(boxes, None, threshold, 0, -1)


def _candidates(scores: Tensor, least: float, background: int, limit: int) -> tuple[Tensor, Tensor]:
    """Returns the label and the box of each label's `limit` best scores, the best of all first."""
    is_wanted = unsqueeze(~count_to(size_of(scores, 0)).equals(background), 1) & (scores > least)
    found = _places(reshape(is_wanted, [-1]))
    found = pick(found, _best_first(pick(reshape(scores, [-1]), found)))
    width = emit("Max", size_of(scores, 1), 1)
    if limit >= 0:
        by_label = _ascending(found / width)
        starts = emit("CumSum", steps.reduce("Sum", is_wanted.astype(INT64), 1), 0, exclusive=1)
        ranks = count_to(size_of(found, 0)) - pick(starts, pick(found / width, by_label))
        found = emit(
            "Compress", found, emit("ScatterElements", ranks, by_label, ranks) < limit, axis=0
        )
    return found / width, emit("Mod", found, width)


def _rows(labels: Tensor, scores: Tensor, boxes: Tensor) -> Tensor:
    return concat([steps.stack([labels.astype(scores.dtype), scores], 1), boxes], 1)


def _blanks(boxes: Tensor) -> list[np.ndarray]:
    """Returns no detections: their rows, the places of their boxes, and each picture's count."""
    return [np.zeros((0, 6), boxes.dtype), np.zeros((0, 1), INT32), np.zeros(0, INT32)]


@rule()
def multiclass_nms3(
    boxes: Tensor,
    scores: Tensor,
    counts: Tensor | None,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1,
    background_label: int = 0,
) -> tuple[Tensor, ...]:
    """Scores are (pictures, labels, boxes), or (boxes, labels) where each label has its own box."""
    only(nms_eta >= 1 or nms_threshold <= 0.5, "nms_eta")
    only(boxes.shape[-1] in (4, -1), "polygons")
    is_shared = scores.rank == 3
    if is_shared:
        boxes = matching(boxes, shape_of(boxes, 0, 2), pick(shape_of(scores), [0, 2]))
        pictures = size_of(scores, 0)
    elif counts is None:
        raise NoRuleError("a LoD")
    else:
        boxes = matching(boxes, shape_of(boxes, 0, 2), shape_of(scores))
        pictures, owners = size_of(counts, 0), steps.owners(counts, size_of(scores, 0))
    every_box = reshape(boxes, steps.reduce("Prod", shape_of(boxes, 0, 2)), 4)

    def detect(picture: Tensor) -> list[Tensor]:
        if is_shared:
            table = pick(scores, picture)
        else:
            own = _places(owners.equals(picture))
            table = steps.transpose(pick(scores, own), 1, 0)
        labels, columns = _candidates(table, score_threshold, background_label, nms_top_k)
        if is_shared:
            index = picture * size_of(table, 1) + columns
        else:
            index = pick(own, columns) * size_of(table, 0) + labels
        pixel = 0 if normalized else 1
        kept = _survivors(pick(every_box, index), labels, nms_threshold, pixel, keep_top_k)
        places = labels * size_of(table, 1) + columns
        kept = pick(kept, _ascending(pick(labels if is_shared else places, kept)))
        index, found = pick(index, kept), pick(reshape(table, [-1]), pick(places, kept))
        rows = _rows(pick(labels, kept), found, pick(every_box, index))
        return [rows, unsqueeze(index, 1), shape_of(kept)]

    return tuple(control.joined(pictures, _blanks(boxes), detect))


@rule()
def matrix_nms(
    boxes: Tensor,
    scores: Tensor,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    post_threshold: float = 0,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2,
    background_label: int = 0,
    normalized: bool = True,
) -> tuple[Tensor, ...]:
    """Lowers each score by how much better boxes overlap its own."""
    boxes = matching(boxes, shape_of(boxes, 0, 2), pick(shape_of(scores), [0, 2]))
    pixel = 0 if normalized else 1

    def decays(own: Tensor) -> Tensor:
        corners = _Corners.of(own, pixel)
        rows, columns = (_Corners(*(unsqueeze(x, axis) for x in corners)) for axis in (-1, -2))
        order = count_to(size_of(own, 0))
        is_better = order < unsqueeze(order, 1)
        overlaps = rows.overlaps(columns, pixel)
        worst = steps.reduce("Max", where(is_better & (overlaps > 0), overlaps, 0), 1)
        if use_gaussian:
            decay = emit("Exp", (worst * worst - overlaps * overlaps) * gaussian_sigma)
        else:
            decay = (1 - overlaps) / (1 - worst)
        return steps.reduce("Min", where(is_better & (decay < 1), decay, 1), 1)

    def detect(picture: Tensor) -> list[Tensor]:
        table, own = pick(scores, picture), pick(boxes, picture)
        labels, columns = _candidates(table, score_threshold, background_label, nms_top_k)
        present = emit("Unique", labels)

        def lower(number: Tensor) -> list[Tensor]:
            label = pick(present, number)
            index = emit("Compress", columns, labels.equals(label), axis=0)
            lowered = pick(pick(table, label), index) * decays(pick(own, index))
            rows = _rows(emit("Expand", label, shape_of(index)), lowered, pick(own, index))
            is_kept = lowered > post_threshold
            return [emit("Compress", each, is_kept, axis=0) for each in (rows, unsqueeze(index, 1))]

        rows, index = control.joined(size_of(present, 0), _blanks(boxes)[:2], lower)
        best = _best_first(pick(rows, 1, 1), keep_top_k)
        index = pick(index, best).astype(INT64) + picture * size_of(table, 1)
        return [pick(rows, best), index, shape_of(best)]

    return tuple(control.joined(size_of(scores, 0), _blanks(boxes), detect))


@rule()
def generate_proposals(
    scores: Tensor,
    deltas: Tensor,
    image_sizes: Tensor,
    anchors: Tensor,
    variances: Tensor,
    *,
    pre_nms_top_n: int,
    post_nms_top_n: int,
    nms_thresh: float,
    min_size: float,
    eta: float = 1,
    pixel_offset: bool = True,
) -> tuple[Tensor, ...]:
    only(nms_thresh > 0 and (eta >= 1 or nms_thresh <= 0.5), "eta, or no threshold")
    pixel, count = float(pixel_offset), steps.reduce("Prod", shape_of(scores, 1))
    deltas = matching(deltas, shape_of(deltas), shape_of(scores) * [1, 4, 1, 1])
    image_sizes = reshape(image_sizes, size_of(scores, 0), 2)
    anchors, variances = reshape(anchors, count, 4), reshape(variances, count, 4)

    def propose(picture: Tensor) -> list[Tensor]:
        own = reshape(steps.transpose(pick(scores, picture), 1, 2, 0), [-1])
        best = _best_first(own, pre_nms_top_n if pre_nms_top_n > 0 else -1)
        moves = reshape(steps.transpose(pick(deltas, picture), 1, 2, 0), count, 4)
        moves = pick(moves, best) * pick(variances, best)
        boxes = decoded(pick(anchors, best), moves, pixel, _LARGEST_GROWTH)
        whole = pick(pick(image_sizes, picture), [1, 0])
        boxes = emit("Max", emit("Min", boxes, concat([whole, whole]) - pixel), 0)
        low, high = halves(boxes)
        is_fit = high - low + pixel >= max(min_size, 1)
        if pixel_offset:
            is_fit = is_fit & (low + (high - low + 1) / 2 <= whole)
        fit = _places(pick(is_fit, 0, 1) & pick(is_fit, 1, 1))
        limit = post_nms_top_n if post_nms_top_n > 0 else -1
        kept = pick(fit, _survivors(pick(boxes, fit), None, nms_thresh, pixel, limit))
        rows = concat([pick(boxes, kept), unsqueeze(pick(own, pick(best, kept)), 1)], 1)
        # A picture with no box gets one of zeros.
        rows = part(
            concat([rows, np.zeros((1, 5), rows.dtype)]), 0, emit("Max", size_of(kept, 0), 1)
        )
        return [part(rows, 0, 4, 1), part(rows, 4, 5, 1), shape_of(rows, 0, 1)]

    blanks = [np.zeros((0, 4), scores.dtype), np.zeros((0, 1), scores.dtype), np.zeros(0, INT32)]
    return tuple(control.joined(size_of(scores, 0), blanks, propose))
