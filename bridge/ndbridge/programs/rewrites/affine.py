"""Moves the scaling and shifting of channels into the convolutions around it."""

import numpy as np

from ndbridge.memory.dtypes import FLOAT32
from ndbridge.programs.graph import Node
from ndbridge.programs.rewrites.editor import Editor, become


def into_conv_before(editor: Editor, node: Node) -> None:
    """A convolution scales and shifts its result for nothing."""
    if (affine := editor.affine(node)) is None:
        return
    conv = editor.private_maker(affine.x, "Conv", "ConvTranspose")
    if conv is None or (found := editor.filter_of(conv)) is None:
        return
    (weight, bias), scale = found, affine.scale.astype(FLOAT32)
    if conv.op == "Conv":
        weight = weight * scale.reshape(-1, 1, 1, 1)
    else:
        groups = conv.attributes.get("group", 1)
        scale = np.broadcast_to(scale, bias.shape).reshape(groups, 1, -1, 1, 1)
        weight = (weight.reshape(groups, -1, *weight.shape[1:]) * scale).reshape(weight.shape)
    if editor.set_filter(conv, weight, bias * affine.scale + affine.shift):
        become(node, "Identity", affine.x)
        editor.makers[node.output] = conv


def as_batch_norm(editor: Editor, node: Node) -> None:
    """A batch norm, unlike a product or a sum with a constant, works on blocks of channels."""
    if (last := editor.affine(node)) is None:
        return
    x, scale, shift = last
    first = editor.affine(editor.private_maker(x, "BatchNormalization"))
    if first is not None:
        x, scale, shift = first.x, first.scale * scale, first.shift * scale + shift
    if (scale == 1).all() and not shift.any():
        become(node, "Identity", x)
    elif np.isfinite(np.array([*scale, *shift], FLOAT32)).all():
        ones = np.ones(editor.channels[x])
        parts = enumerate((scale * ones, shift * ones, ones * 0, ones))
        names = (editor.store(f"{node.output}#{n}", values) for n, values in parts)
        become(node, "BatchNormalization", x, *names, epsilon=0.0)


def into_conv_after(editor: Editor, conv: Node) -> None:
    """The padding of a convolution is not shifted, so a padded one can take only a scale."""
    if conv.op != "Conv" or (found := editor.filter_of(conv)) is None:
        return
    affine = editor.affine(editor.makers.get(conv.inputs[0]))
    (weight, bias), groups = found, conv.attributes.get("group", 1)
    if affine is None or affine.scale.size != weight.shape[1] * groups:
        return
    is_same = conv.attributes.get("auto_pad", "").startswith("SAME")
    if affine.shift.any() and (is_same or any(conv.attributes.get("pads", ()))):
        return
    grouped = weight.reshape(groups, -1, *weight.shape[1:])
    scale, shift = (x.reshape(groups, 1, -1, 1, 1) for x in (affine.scale, affine.shift))
    bias = bias + (grouped * shift).sum((2, 3, 4)).ravel()
    if editor.set_filter(conv, (grouped * scale.astype(FLOAT32)).reshape(weight.shape), bias):
        conv.inputs[0] = affine.x
