"""Refuses a picture that is too small for a program, because Paddle crashes on one.

A filter that is larger than its picture gives a result of negative size. Paddle's kernels accept
that, and write outside their memory.
"""

from collections.abc import Iterator, Sequence

from ndbridge.memory.layout import Shape
from ndbridge.models.paddle.graph import Graph, Op, Value
from ndbridge.models.paddle.shapes import WINDOWED, Shapes, picture_axes

_BRANCHES = ("if", "while", "conditional_block")


def check_sizes(graph: Graph, shapes: Sequence[Shape]) -> None:
    """Raises if inputs of these shapes leave a convolution or a pooling with no room."""
    known = Shapes(graph, shapes)
    for op in _before_a_choice_by_size(graph):
        known.follow(op)
        if op.name in WINDOWED and op.results:
            picture = tuple(known[op.results[0]][picture_axes(op)])
            if any(size is not None and size < 1 for size in picture):
                raise ValueError(
                    f"an input of shape {', '.join(map(str, shapes))} is too small for the model: "
                    f"its {op.name} would give a result of size {picture}"
                )


def _before_a_choice_by_size(graph: Graph) -> Iterator[Op]:
    """Yields ops up to a branch that depends on a size, which may pick the ops that fit."""
    from_sizes: set[Value] = set()
    for op in graph.ops:
        if op.name in ("shape", "shape64") or not from_sizes.isdisjoint(op.operands):
            if op.name in _BRANCHES:
                return
            from_sizes.update(x for x in op.results if x.dtype is None or x.dtype.kind in "biu")
        yield op
