"""Rewrites a graph into one that gives the same answers, within rounding, in less time.

ONNX Runtime keeps pictures in blocks of channels from one convolution to the next. Most steps here
remove an op that would make it copy them out of that layout and back.
"""

from collections.abc import Callable

import numpy as np

from ndbridge.programs.graph import Node, Program
from ndbridge.programs.rewrites import activations, affine, convolutions, folding
from ndbridge.programs.rewrites.editor import Editor

_STEPS: tuple[Callable[[Editor, Node], None], ...] = (
    activations.spatial_mean,
    activations.hard_swish,
    activations.gelu,
    activations.small_sigmoids,
    affine.into_conv_before,
    activations.residual_gate,
    affine.as_batch_norm,
    affine.into_conv_after,
    convolutions.widen_bottleneck,
    convolutions.flush_subnormal_weights,
)


def rewrite(program: Program) -> None:
    """Rewrites the main graph. Branches and loops stay as they are."""
    graph = program.graph
    folding.simplify(graph)
    with np.errstate(all="ignore"):
        for step in _STEPS:
            editor = Editor(program)
            nodes, graph.nodes = graph.nodes, []
            for node in nodes:
                step(editor, node)
                graph.nodes.append(node)
            folding.simplify(graph)
