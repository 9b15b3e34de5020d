"""The ops of detectors: boxes, their suppression, and sampling between pixels."""

import itertools

import paddle
from paddle.nn import functional as F  # noqa: N812
from paddle.vision import ops

from sweep import legacy
from sweep.case import Case, Input, given

FEATURES = Input((-1, 4, -1, -1), ((2, 4, 6, 8),))


def corners(x, side=30):
    """Makes boxes of numbers between 0 and 1, many of which overlap."""
    return paddle.concat([x[..., :2], x[..., :2] + x[..., 2:] + 0.1], -1) * side


def unit(*shapes):
    return given(*shapes, between=(0, 1))


def multiclass_nms(boxes, scores, counts=None, **changes):
    """PaddleDetection calls this op, for which Paddle has no function."""
    options = {"score_threshold": 0.3, "nms_top_k": 12, "keep_top_k": 9, "nms_threshold": 0.4}
    options |= {"normalized": True, "nms_eta": 1.0, "background_label": -1, **changes}
    if not legacy.is_exporting():
        return paddle._C_ops.multiclass_nms3(boxes, scores, counts, *options.values())
    inputs = {"BBoxes": boxes, "Scores": scores} | ({} if counts is None else {"RoisNum": counts})
    outputs = {"Out": "float32", "Index": "int32", "NmsRoisNum": "int32"}
    return legacy.append_named("multiclass_nms3", inputs, outputs, options)


def halves(x):
    """Shares the rows of `x` between two pictures."""
    count = paddle.shape(x)[:1].astype("int32")
    return paddle.concat([count // 3, count - count // 3])


def _suppressions():
    scored = (unit((2, 20, 4), (1, 1, 4), (3, 50, 4)), unit((2, 3, 20), (1, 1, 1), (3, 2, 50)))
    for options in [
        {},
        {"normalized": False, "background_label": 0},
        {"nms_top_k": -1, "keep_top_k": -1},
        {"score_threshold": 2.0},
    ]:
        yield Case(
            f"multiclass_nms {options}",
            lambda w, b, s, o=options: multiclass_nms(corners(b, 5), s, **o),
            scored,
        )
    yield Case(
        "multiclass_nms with a box for each class",
        lambda w, b, s: multiclass_nms(corners(b), s, halves(s), normalized=False),
        (unit((20, 3, 4)), unit((20, 3))),
    )
    for options in [{}, {"use_gaussian": True, "normalized": False, "background_label": -1}]:
        yield Case(
            f"matrix_nms {options}",
            lambda w, b, s, o=options: ops.matrix_nms(
                corners(b), s, 0.2, 0.25, 12, 9, return_index=True, **o
            ),
            scored,
        )
    yield Case("nms", lambda w, b, s: ops.nms(corners(b), 0.3, s), (unit((20, 4)), unit((20,))))
    for offset in (False, True):
        yield Case(
            f"generate_proposals with pixel_offset {offset}",
            lambda w, scores, deltas, sizes, anchors, o=offset: ops.generate_proposals(
                *(scores, deltas, sizes, corners(anchors), anchors + 0.5, 30, 12, 0.5, 4),
                pixel_offset=o,
                return_rois_num=True,
            ),
            (
                unit((2, 3, 4, 5)),
                given((2, 12, 4, 5), between=(-1, 1)),
                given((2, 2), between=(30, 50)),
                unit((4, 5, 3, 4)),
            ),
        )
        yield Case(
            f"distribute_fpn_proposals with pixel_offset {offset}",
            lambda w, b, o=offset: ops.distribute_fpn_proposals(
                corners(b, 300), 2, 5, 4, 224, o, halves(b)
            ),
            (unit((20, 4), (3, 4)),),
        )


def _boxes():
    for options in [{}, {"clip_bbox": False, "scale_x_y": 1.2}, {"iou_aware": True}]:
        channels = 16 if "iou_aware" in options else 14
        yield Case(
            f"yolo_box {options}",
            lambda w, x, size, o=options: ops.yolo_box(x, size, [10, 13, 16, 30], 2, 0.3, 8, **o),
            (
                Input((-1, channels, -1, -1), ((2, channels, 3, 5),)),
                given((2, 2), dtype="int32", between=(20, 90), fixed=[1]),
            ),
        )
    for options in [
        {},
        {"max_sizes": [9.0, 12.0], "aspect_ratios": [2.0, 1.0], "flip": True, "clip": True},
        {"max_sizes": [9.0, 12.0], "aspect_ratios": [3.0], "steps": [4.0, 5.0]}
        | {"min_max_aspect_ratios_order": True},
    ]:
        yield Case(
            f"prior_box {options}",
            lambda w, x, image, o=options: ops.prior_box(x, image, [4.0, 6.0], **o),
            (FEATURES, given((2, 3, 24, 40))),
        )
    for normalized, axis in [(True, 0), (False, 1)]:
        yield Case(
            f"box_coder along {axis}",
            lambda w, prior, x, n=normalized, a=axis: ops.box_coder(
                corners(prior), [0.1, 0.1, 0.2, 0.2] if n else prior, x, "decode_center_size", n, a
            ),
            (unit((5, 4)), given((5, 5, 4))),
        )


def _samplings():
    for aligned, ratio in [(True, -1), (False, 2)]:
        yield Case(
            f"roi_align {aligned} {ratio}",
            lambda w, x, b, a=aligned, r=ratio: ops.roi_align(
                x, corners(b, 12), halves(b), (2, 3), 0.5, r, a
            ),
            (FEATURES, unit((7, 4))),
        )
    for mode, padding, align in itertools.product(
        ("bilinear", "nearest"), ("zeros", "border", "reflection"), (True, False)
    ):
        yield Case(
            f"grid_sample {mode} {padding} {align}",
            lambda w, x, grid, o=(mode, padding, align): F.grid_sample(x, grid, *o),
            (FEATURES, given((2, 3, 5, 2), between=(-1.4, 1.4))),
        )
    for align in (True, False):
        yield Case(
            f"affine_grid {align}",
            lambda w, theta, a=align: F.affine_grid(theta, [2, 1, 3, 5], a),
            (given((2, 2, 3), fixed=[1, 2]),),
        )
    yield Case(
        "deform_conv2d",
        lambda w, x, offset, mask: ops.deform_conv2d(
            x, offset, w(6, 2, 3, 3), w(6), 2, 1, deformable_groups=2, groups=2, mask=mask
        ),
        (FEATURES, given((2, 36, 3, 4)), unit((2, 18, 3, 4))),
    )


def cases():
    return [*_suppressions(), *_boxes(), *_samplings()]
