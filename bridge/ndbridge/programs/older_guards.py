"""The guards that only older releases of ONNX Runtime need, such as Python 3.10's newest.

A guard may use what ONNX has had since the version that brought the guarded op.
"""

import numpy as np

from ndbridge.memory.dtypes import FLOAT32, INT64
from ndbridge.programs.building import Tensor, constant, emit, refuse_if
from ndbridge.programs.graph import Node
from ndbridge.programs.guards import (
    EMPTY,
    TOO_SMALL,
    Guards,
    guard_sample,
    guard_size,
    padding_of,
    refuse,
    shape_of,
)

_RELEASE_THAT_CHECKS = (1, 32)
_FAR = 2**40
"""More than any size, and yet far from an overflow."""


def needed_by(runtime_version: str) -> Guards:
    """Returns the guard of each op that this release does not check by itself."""
    release = tuple(map(int, runtime_version.split(".")[:2]))
    return _GUARDS if release < _RELEASE_THAT_CHECKS else {}


def _integers(node: Node, operand: int) -> Tensor | None:
    """Returns an operand that may be left out."""
    name = node.inputs[operand] if operand < len(node.inputs) else ""
    return Tensor(name, INT64) if name else None


def _count(sizes: Tensor) -> Tensor:
    return emit("ReduceProd", sizes, keepdims=0)


def _guard_operands(node: Node) -> None:
    for operand in range(len(node.inputs)):
        guard_size(node, operand)


def _guard_rows(top: Node) -> None:
    if count := _integers(top, 1):
        refuse(top, _count(shape_of(top)).equals(0) & ~count.equals(0), EMPTY)


def _guard_heads(attention: Node) -> None:
    keys = shape_of(attention, 1)
    has_none = emit("Size", keys).equals(4) & emit("Gather", keys, [1]).equals(0)
    refuse(attention, has_none, "its keys have no heads")


def _guard_positions(rotary: Node) -> None:
    """Its second operand has a row for each position, and its fourth the positions."""
    if positions := _integers(rotary, 3):
        is_known = (positions >= 0) & (positions < emit("Gather", shape_of(rotary, 1), [0]))
        refuse(rotary, ~is_known, "a position is out of range")


def _guard_matrices(grid: Node) -> None:
    """It takes a matrix for each picture: 2 by 3 for one that is flat, and otherwise 3 by 4."""
    size = Tensor(grid.inputs[1], INT64)
    wanted = emit("Concat", emit("Gather", size, [0]), emit("Shape", size) - [2, 1], axis=0)
    refuse(grid, ~shape_of(grid).equals(wanted), "it takes a matrix for each picture")


def _guard_signal(dft: Node) -> None:
    """Its last axis has the real and the imaginary part. The default axis is 1, or later -2."""
    shape, axis = shape_of(dft), _integers(dft, 2)
    if axis is None and "axis" in dft.attributes:
        axis = constant(dft.attributes["axis"], INT64)
    if axis:
        is_last = axis.equals(-1) | axis.equals(emit("Size", shape) - 1)
        refuse(dft, is_last, "its axis is that of the real and imaginary parts")
    refuse(dft, emit("Gather", shape, axis or [1, -2]).equals(0), "its signal is empty")


def _guard_batches(gather: Node) -> None:
    if axes := list(range(gather.attributes.get("batch_dims", 0))):
        values, indices = (emit("Gather", shape_of(gather, at), axes) for at in (0, 1))
        refuse(gather, ~values.equals(indices), "its values and indices differ in their batch")


def _guard_places(unpool: Node) -> None:
    shape = _integers(unpool, 2)
    if shape is None:
        window = np.array(unpool.attributes["kernel_shape"], INT64)
        strides = np.array(unpool.attributes.get("strides", 1), INT64)
        sides = emit("Gather", shape_of(unpool), list(range(2, 2 + len(window))))
        sides = (sides - 1) * strides + window - padding_of(unpool)
        shape = emit("Concat", emit("Gather", shape_of(unpool), [0, 1]), sides, axis=0)
    places = Tensor(unpool.inputs[1], INT64)
    refuse(unpool, (places < 0) | ~(places < _count(shape)), "an index is out of range")


def _guard_blocks(fold: Node) -> None:
    """Its operands are a column for each block, the sides of the picture, and those of a block."""
    reason = "its columns are not the blocks of its picture"
    picture, block = (Tensor(name, INT64) for name in fold.inputs[1:])
    length, columns = (emit("Gather", shape_of(fold), [axis]) for axis in (1, 2))
    block = refuse_if(~emit("Shape", picture).equals(emit("Shape", block)), reason, block)
    block = refuse_if((block < 1) | (block > length) | (picture > _FAR), reason, block)
    strides, dilations = (
        np.array(fold.attributes.get(key, 1), INT64) for key in ("strides", "dilations")
    )
    room = picture + padding_of(fold) - (block - 1) * dilations - 1
    is_whole = _count(room / strides + 1).equals(columns)
    is_whole &= emit("Mod", length, _count(block)).equals(0)
    refuse(fold, (room < 0) | ~is_whole, reason)


def _guard_scales(resize: Node) -> None:
    """Since version 11 of ONNX its scales come third, and may be empty. First they came second."""
    if scales := _integers(resize, 1 if len(resize.inputs) == 2 else 2):
        axes, count = resize.attributes.get("axes"), emit("Size", scales)
        wanted = len(axes) if axes else emit("Size", shape_of(resize))
        refuse(resize, ~(count.equals(0) | count.equals(wanted)), "it takes a scale for each axis")


def _guard_pads(pad: Node) -> None:
    """The runtime mirrors or wraps an axis only once, and makes up what lies beyond."""
    if widths := _integers(pad, 1):
        refuse(pad, (widths > _FAR) | (widths < -_FAR), "its padding is too large")
    if (mode := pad.attributes.get("mode")) in ("reflect", "wrap"):
        sizes, axes = shape_of(pad), _integers(pad, 3)
        sizes = (emit("Gather", sizes, axes) if axes else sizes).astype(FLOAT32)
        widths = widths or constant(pad.attributes["pads"], INT64)
        ends = emit("Reshape", widths, [2, -1]).astype(FLOAT32)
        first, last = (emit("Gather", emit("Relu", -ends), [row]) for row in (0, 1))
        widest = sizes - first - last - (mode == "reflect")
        refuse(pad, (ends > 0) & (ends > widest), TOO_SMALL)


def _reverse_at_least_one(reverse: Node) -> None:
    """For a length of 0 the runtime leaves the row unwritten. A length of 1 means the same."""
    lengths = Tensor(reverse.inputs[1], INT64)
    is_none = lengths.equals(0) & (_count(shape_of(reverse)) > 0)
    reverse.inputs[1] = (lengths + is_none.astype(INT64)).name


def _bring_diagonal_near(triangle: Node) -> None:
    """The runtime's sums overflow, and all diagonals far outside a matrix mean the same."""
    if diagonal := _integers(triangle, 1):
        diagonal = emit("Where", diagonal > _FAR, _FAR, diagonal)
        triangle.inputs[1] = emit("Where", diagonal < -_FAR, -_FAR, diagonal).name


_GUARDS: Guards = {
    **dict.fromkeys(("GridSample", "LRN"), guard_sample),
    **dict.fromkeys(("Resize", "Upsample"), _guard_scales),
    "AffineGrid": _guard_matrices,
    "Attention": _guard_heads,
    "Col2Im": _guard_blocks,
    "DFT": _guard_signal,
    "Einsum": _guard_operands,
    "GatherND": _guard_batches,
    "MaxUnpool": _guard_places,
    "OneHot": guard_size,
    "Pad": _guard_pads,
    "ReverseSequence": _reverse_at_least_one,
    "RotaryEmbedding": _guard_positions,
    "TopK": _guard_rows,
    "Trilu": _bring_diagonal_near,
}
