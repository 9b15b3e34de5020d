"""Works out the shapes of a program's values from those of its inputs, without running it.

The shapes that a program declares are no help: they hold only for the sizes that it was saved with.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ndbridge.memory.dtypes import FLOAT32
from ndbridge.memory.layout import Shape
from ndbridge.models.paddle.graph import Graph, Op, Value, for_ops

Sizes: TypeAlias = list[Any]
"""A shape, in which None stands for a size that is not known."""

# What a rule raises when it needs a size, a number or an attribute that is not known.
_NOT_KNOWN = (LookupError, TypeError, ValueError, ArithmeticError)


class Shapes:
    """What is known of one run. It is given the program's ops in order."""

    def __init__(self, graph: Graph, inputs: Sequence[Shape]) -> None:
        self._sizes = {value: list(value.shape) for value in graph.parameters}
        self._sizes.update(zip(graph.inputs, map(list, inputs), strict=True))
        self._contents: dict[Value, Sizes] = {}

    def __getitem__(self, value: Value) -> Sizes:
        return list(self._sizes.get(value, [None] * len(value.shape)))

    def follow(self, op: Op) -> None:
        """Notes the shape of an op's first result, and its contents if they are sizes."""
        if op.name in ("data", "feed") or not op.results:
            return
        sizes, contents = (self._apply(rules, op) for rules in (_SHAPE_RULES, _CONTENT_RULES))
        for value in (*op.results, *op.overwrites):
            self._sizes.pop(value, None)
            self._contents.pop(value, None)
        if sizes is not None and len(sizes) == len(op.results[0].shape):
            self._sizes[op.results[0]] = sizes
        if contents is not None:
            self._contents[op.results[0]] = contents

    def contents(self, values: Sequence[Value]) -> Sizes:
        """Returns the integers that these values hold, end to end."""
        return [number for value in _unpacked(values) for number in self._contents[value]]

    def argument(self, op: Op, attribute: str, position: int = 1) -> Sizes:
        """Returns a .pdmodel's attribute, or the contents of a .json's operand."""
        if attribute not in op.attributes:
            return self.contents([op.operands[position]])
        if len(op.operands) > 1:
            raise LookupError(f"an operand overrides the attribute {attribute}")
        return list(op.attributes[attribute])

    def _apply(self, rules: "dict[str, Rule]", op: Op) -> Sizes | None:
        try:
            return rules[op.name](op, self) if op.name in rules else None
        except _NOT_KNOWN:
            return None


Rule: TypeAlias = Callable[[Op, Shapes], Sizes]


def picture_axes(op: Op) -> slice:
    """Returns the axes of an op's picture other than the batch and the channels."""
    return slice(2, None) if op.is_channels_first else slice(1, -1)


def _unpacked(values: Sequence[Value]) -> list[Value]:
    """A .json passes several tensors as one value, which the op `combine` makes."""
    return [
        part
        for value in values
        for part in (
            value.maker.operands if value.maker and value.maker.name == "combine" else [value]
        )
    ]


def _same(op: Op, known: Shapes) -> Sizes:
    return known[op.operands[0]]


def _broadcast(shapes: Sequence[Sizes]) -> Sizes:
    result: Sizes = [1] * max(map(len, shapes))
    for sizes in shapes:
        for axis, size in enumerate(sizes, len(result) - len(sizes)):
            if size != 1 and result[axis] in (1, None):
                result[axis] = size
    return result


def _elementwise(op: Op, known: Shapes) -> Sizes:
    shapes = [known[value] for value in op.operands]
    if (axis := op.attributes.get("axis", -1)) >= 0:  # Paddle 2 lines the shorter up from there.
        shorter, longer = sorted(shapes, key=len)
        shorter += [1] * (len(longer) - axis - len(shorter))
    return _broadcast(shapes)


def _with_picture(op: Op, known: Shapes, picture: Sizes, channels: int | None = None) -> Sizes:
    sizes = known[op.operands[0]]
    sizes[picture_axes(op)] = picture
    if channels is not None:
        sizes[1 if op.is_channels_first else -1] = channels
    return sizes


def _steps(op: Op, known: Shapes, window: Sizes) -> list[tuple[Any, int, int]]:
    """Returns each axis's length, its stride, and how far the window exceeds the padding."""
    picture, pads = known[op.operands[0]][picture_axes(op)], list(op.attributes["paddings"])
    pads = pads if len(pads) > len(picture) else [pad for pad in pads for _ in range(2)]
    if op.attributes.get("padding_algorithm") == "VALID":
        pads = [0] * len(pads)
    dilations = op.attributes.get("dilations") or [1] * len(window)
    excess = [
        (span - 1) * dilation + 1 - before - after
        for span, dilation, before, after in zip(
            window, dilations, pads[::2], pads[1::2], strict=True
        )
    ]
    return list(zip(picture, op.attributes["strides"], excess, strict=True))


def _slide(op: Op, known: Shapes, window: Sizes) -> Sizes:
    def places(length: int, stride: int, excess: int) -> int:
        if op.attributes.get("padding_algorithm") == "SAME":
            return -(-length // stride)
        room = length - excess + (stride - 1 if op.attributes.get("ceil_mode") else 0)
        return int(room / stride) + 1  # Paddle rounds towards zero.

    return [None if step[0] is None else places(*step) for step in _steps(op, known, window)]


def _convolution(op: Op, known: Shapes) -> Sizes:
    channels, _, *window = op.operands[1].shape
    if min(channels, *window) < 1:
        channels, _, *window = known[op.operands[1]]
    return _with_picture(op, known, _slide(op, known, window), channels)


def _transposed_convolution(op: Op, known: Shapes) -> Sizes:
    if op.numbers("output_size", 2) or op.attributes.get("padding_algorithm") == "SAME":
        raise LookupError("the result has a size of its own")
    _, channels, *window = known[op.operands[1]]
    extras = op.attributes.get("output_padding") or [0] * len(window)
    picture = [
        (length - 1) * stride + excess + extra
        for (length, stride, excess), extra in zip(_steps(op, known, window), extras, strict=True)
    ]
    return _with_picture(op, known, picture, channels * op.attributes["groups"])


def _pool(op: Op, known: Shapes) -> Sizes:
    window = known.argument(op, "kernel_size" if "kernel_size" in op.attributes else "ksize")
    if op.attributes.get("global_pooling"):
        return _with_picture(op, known, [1] * len(window))
    picture = window if op.attributes.get("adaptive") else _slide(op, known, window)
    return _with_picture(op, known, picture)


def _resize(op: Op, known: Shapes) -> Sizes:
    picture = known[op.operands[0]][picture_axes(op)]
    given = op.operands[1:]  # Integers are the new sizes, and floats are scales.
    if given and given[0].dtype != FLOAT32:
        return _with_picture(op, known, known.contents(given))
    if scales := known.contents(given) or op.attributes.get("scale"):
        pairs = zip(picture, scales, strict=True)
        return _with_picture(op, known, [int(np.float32(scale) * size) for size, scale in pairs])
    return _with_picture(op, known, [op.attributes["out_h"], op.attributes["out_w"]])


def _padded(sizes: Sizes, pads: Sizes) -> Sizes:
    axes = zip(sizes, pads[::2], pads[1::2], strict=True)
    return [None if size is None else size + before + after for size, before, after in axes]


def _pad3d(op: Op, known: Shapes) -> Sizes:
    picture = known[op.operands[0]][picture_axes(op)]
    return _with_picture(op, known, _padded(picture, known.argument(op, "paddings")[::-1]))


def _transpose(op: Op, known: Shapes) -> Sizes:
    sizes = known[op.operands[0]]
    return [sizes[axis] for axis in op.attributes.get("perm") or op.attributes["axis"]]


def _reshape(op: Op, known: Shapes) -> Sizes:
    old = known[op.operands[0]]
    new = known.contents(op.operands[1:]) if op.operands[1:] else op.attributes["shape"]
    new = [old[axis] if size == 0 else size for axis, size in enumerate(new)]
    rest = None if None in old + new or 0 in new else math.prod(old) // -math.prod(new)
    return [rest if size == -1 else size for size in new]


def _flatten(op: Op, known: Shapes) -> Sizes:
    sizes = known[op.operands[0]]
    start, stop = (op.attributes[name] % len(sizes) for name in ("start_axis", "stop_axis"))
    return [*sizes[:start], math.prod(sizes[start : stop + 1]), *sizes[stop + 1 :]]


def _without(sizes: Sizes, axes: Sizes) -> Sizes:
    dropped = {axis % len(sizes) for axis in axes}
    return [size for axis, size in enumerate(sizes) if axis not in dropped]


def _unsqueeze(op: Op, known: Shapes) -> Sizes:
    sizes = known[op.operands[0]]
    for axis in known.argument(op, "axes"):
        sizes.insert(axis % (len(sizes) + 1), 1)
    return sizes


def _reduce(op: Op, known: Shapes) -> Sizes:
    sizes = known[op.operands[0]]
    axes = known.argument(op, "axis" if "axis" in op.attributes else "dim")
    if op.attributes.get("reduce_all") or not axes:
        axes = list(range(len(sizes)))
    if not (op.attributes.get("keepdim") or op.attributes.get("keep_dim")):
        return _without(sizes, axes)
    for axis in axes:
        sizes[axis] = 1
    return sizes


def _cuts(op: Op, known: Shapes) -> dict[int, slice]:
    names = ("starts", "ends", "strides")[: 2 if op.name == "slice" else 3]
    bounds = [known.argument(op, name, place) for place, name in enumerate(names, 1)]
    if any(None in each for each in bounds) or min(itertools.chain([1], *bounds[2:])) < 1:
        raise LookupError("a bound is not known, or the slice runs backwards")
    return {axis: slice(*cut) for axis, *cut in zip(op.attributes["axes"], *bounds, strict=True)}


def _slice(op: Op, known: Shapes) -> Sizes:
    sizes = known[op.operands[0]]
    for axis, cut in _cuts(op, known).items():
        sizes[axis] = None if sizes[axis] is None else len(range(sizes[axis])[cut])
    return _without(sizes, op.attributes.get("decrease_axis", []))


def _concat(op: Op, known: Shapes) -> Sizes:
    if "axis" in op.attributes:
        parts, axis = op.operands, op.attributes["axis"]
    else:
        parts, (axis,) = _unpacked(op.operands[:1]), known.contents(op.operands[1:])
    lengths = [known[part][axis] for part in parts]
    sizes = _broadcast([known[part] for part in parts])
    sizes[axis] = None if None in lengths else sum(lengths)
    return sizes


def _matmul(op: Op, known: Shapes) -> Sizes:
    left, right = (known[value] for value in op.operands)
    flips = [op.attributes.get(f"transpose_{x}") or op.attributes.get(f"trans_{x}") for x in "xy"]
    batch = _broadcast([left[:-2], right[:-2]])
    return [*batch, left[-1 if flips[0] else -2], right[-2 if flips[1] else -1]]


def _literal(op: Op, known: Shapes) -> Sizes:
    if op.name == "full_int_array":
        return list(op.attributes["value"])
    number = float(op.attributes.get("str_value") or op.attributes["value"])
    if op.operands or op.results[0].shape not in ((), (1,)) or not number.is_integer():
        raise LookupError("it is not one size")
    return [int(number)]


WINDOWED: dict[str, Rule] = {
    **for_ops("conv2d depthwise_conv2d conv3d", _convolution),
    **for_ops(
        "conv2d_transpose depthwise_conv2d_transpose conv3d_transpose", _transposed_convolution
    ),
    **for_ops("pool2d pool3d max_pool2d_with_index max_pool3d_with_index", _pool),
}
"""The ops that move a window over a picture."""

_SHAPE_RULES: dict[str, Rule] = {
    **WINDOWED,
    **for_ops(
        """
        fetch assign cast scale clip dropout pow abs sign square sqrt rsqrt reciprocal exp expm1 log
        log2 log10 log1p erf sin cos floor ceil round flip roll full_like channel_shuffle
        batch_norm group_norm instance_norm layer_norm lrn softmax log_softmax relu relu6 leaky_relu
        prelu elu celu selu gelu mish silu swish hardswish hardsigmoid hardtanh brelu sigmoid
        logsigmoid tanh softplus softsign
        """,
        _same,
    ),
    **for_ops("add subtract multiply divide maximum minimum elementwise_pow where", _elementwise),
    **for_ops("nearest_interp bilinear_interp", _resize),
    **for_ops("slice strided_slice", _slice),
    **for_ops("max mean min sum", _reduce),
    "concat": _concat,
    "embedding": lambda op, known: [*known[op.operands[0]], known[op.operands[1]][1]],
    "flatten": _flatten,
    "matmul": _matmul,
    "pad": lambda op, known: _padded(known[op.operands[0]], op.attributes["paddings"]),
    "pad3d": _pad3d,
    "reshape": _reshape,
    "squeeze": lambda op, known: _without(known[op.operands[0]], known.argument(op, "axes")),
    "transpose": _transpose,
    "unsqueeze": _unsqueeze,
}

# A reshape is often given sizes that the program reads from another tensor.
_CONTENT_RULES: dict[str, Rule] = {
    **for_ops("shape shape64", _same),
    **for_ops("full full_int_array", _literal),
    **for_ops("assign cast reshape", lambda op, known: known.contents(op.operands[:1])),
    "slice": lambda op, known: known.contents(op.operands[:1])[_cuts(op, known)[0]],
    "stack": lambda op, known: known.contents(op.operands),
}
