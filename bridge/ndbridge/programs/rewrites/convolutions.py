"""Puts convolutions in the forms that ONNX Runtime is fast on."""

import numpy as np

from ndbridge.memory.dtypes import FLOAT32
from ndbridge.programs.graph import Node
from ndbridge.programs.rewrites.editor import Editor

_BLOCK = 8
_ACTIVATIONS = ("Relu", "HardSigmoid", "HardSwish", "LeakyRelu", "Sigmoid", "Tanh")


def widen_bottleneck(editor: Editor, second: Node) -> None:
    """Fills the channels between two convolutions up to a whole block, with idle ones.

    Otherwise the second works outside of blocks, and so does all that is combined with its result.
    """
    if second.op != "Conv" or editor.channels.get(second.inputs[0], 0) % 4 == 0:
        return
    activation = editor.private_maker(second.inputs[0], *_ACTIVATIONS)
    first = editor.private_maker((activation or second).inputs[0], "Conv")
    if first is None or any(conv.attributes.get("group", 1) != 1 for conv in (first, second)):
        return
    if (inner := editor.filter_of(first)) and (outer := editor.filter_of(second)):
        spare, none = (0, -len(inner[1]) % _BLOCK), (0, 0)
        if all(np.isfinite(x).all() for x in (*inner, *outer)):
            editor.set_filter(
                first, np.pad(inner[0], (spare, none, none, none)), np.pad(inner[1], spare)
            )
            editor.set_filter(second, np.pad(outer[0], (none, spare, none, none)), outer[1])


def flush_subnormal_weights(editor: Editor, node: Node) -> None:
    """Processors are slow on numbers below 1e-38, which training leaves in some filters.

    The runtime's own setting for that would change how the calling thread rounds, Java's code too.
    """
    for at, name in enumerate(node.inputs if node.op in ("Conv", "ConvTranspose") else ()):
        if at and (weight := editor.floats(name)) is not None:
            is_tiny = np.abs(weight) < np.finfo(FLOAT32).smallest_normal
            if weight[is_tiny].any():
                node.inputs[at] = editor.store(name, np.where(is_tiny, np.float32(0), weight))
