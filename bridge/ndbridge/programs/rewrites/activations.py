"""Recognises activations and poolings that an exporter has spelt out."""

import math

import numpy as np

from ndbridge.programs.graph import Node
from ndbridge.programs.rewrites.editor import Affine, Editor, become, both_orders

_MICROSOFT = "com.microsoft"


def _is(found: Affine | None, scale: float = 1, shift: float = 0) -> bool:
    if found is None:
        return False
    return np.allclose(found.scale, scale, 1e-6, 0) and np.allclose(found.shift, shift, 1e-6, 0)


def hard_swish(editor: Editor, node: Node) -> None:
    """`x * clip(x + 3, 0, 6) / 6`, as older exporters write it, is `x * hardsigmoid(x)`."""
    last = editor.affine(node)
    if last is None or not _is(last, scale=1 / 6):
        return
    product = editor.private_maker(last.x, "Mul")
    for x, clipped in both_orders(product):
        if (clip := editor.private_maker(clipped, "Clip")) is None:
            continue
        limits = [clip.attributes.get(end) for end in ("min", "max")]
        limits = [editor.constants.get(name) for name in clip.inputs[1:]] or limits
        shifted = editor.affine(editor.private_maker(clip.inputs[0], "Add"))
        if limits == [0, 6] and shifted and shifted.x == x and _is(shifted, shift=3):
            become(clip, "HardSigmoid", x, alpha=1 / 6, beta=0.5)
            become(node, "Identity", last.x)


def spatial_mean(editor: Editor, node: Node) -> None:
    """The mean over rows and columns is a global pooling."""
    if node.op == "ReduceMean" and node.inputs[0] in editor.channels:
        axes = node.attributes.get("axes", editor.constants.get(node.inputs[-1], ()))
        is_listed = isinstance(axes, list | np.ndarray)
        if (
            is_listed
            and sorted(axis % 4 for axis in axes) == [2, 3]
            and node.attributes.get("keepdims", 1)
        ):
            become(node, "GlobalAveragePool", node.inputs[0])


def gelu(editor: Editor, node: Node) -> None:
    """`x * (erf(x / sqrt(2)) + 1)` is twice the GELU of `x`, wherever the half then comes."""
    for other, total in both_orders(node if node.op == "Mul" else None):
        plus_one = editor.affine(editor.private_maker(total, "Add"))
        erf = editor.private_maker(plus_one.x, "Erf") if plus_one else None
        if erf is None or not _is(plus_one, shift=1):
            continue
        scaled = editor.affine(editor.makers.get(erf.inputs[0]))
        if scaled is None or not _is(scaled, scale=math.sqrt(0.5)):
            continue
        halved = editor.affine(editor.makers.get(other))
        is_halved = halved is not None and halved.x == scaled.x and _is(halved, scale=0.5)
        if is_halved or other == scaled.x:
            editor.opsets.setdefault(_MICROSOFT, 1)
            result = editor.insert(node, f"{_MICROSOFT}::Gelu", scaled.x)
            become(node, "Mul", result, editor.store(f"{result}#factor", np.array(2 - is_halved)))
            return


def residual_gate(editor: Editor, node: Node) -> None:
    """`x + x * gate` is `x * (gate + 1)`, and a gate is small beside the picture."""
    for x, product in both_orders(node if node.op == "Add" else None):
        for same, gate in both_orders(editor.private_maker(product, "Mul")):
            if (
                same == x
                and gate in editor.channels
                and editor.private_maker(gate, "HardSigmoid", "Sigmoid")
            ):
                one = editor.store(f"{gate}#one", np.array(1))
                become(node, "Mul", x, editor.insert(node, "Add", gate, one))
                return


def small_sigmoids(editor: Editor, node: Node) -> None:
    """Keeps Paddle's small scores apart. The runtime's own sigmoid is exact only to about 1e-7.

    That does for a gate, and for a picture unless its logarithm is taken. There the time counts.
    """
    if node.op != "Sigmoid" or node.origin != "sigmoid":
        return
    uses = {reader and reader.op for reader in editor.readers[node.output]}
    is_rough = uses == {"Mul"} or (node.output in editor.channels and "Log" not in uses)
    if not is_rough and editor.is_float32(node.output):
        power = editor.insert(node, "Exp", editor.insert(node, "Neg", node.inputs[0]))
        one = editor.store(f"{node.output}#one", np.array(1))
        become(node, "Reciprocal", editor.insert(node, "Add", power, one))
