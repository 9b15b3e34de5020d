"""Ops that put the same elements in another shape or order, or repeat them."""

import itertools
import math
from collections.abc import Sequence

from ndbridge.memory.dtypes import INT64
from ndbridge.programs.building import Tensor, constant, emit, emit_several, refuse_if
from ndbridge.programs.guards import TOO_SMALL
from ndbridge.programs.paddle.program import Value
from ndbridge.programs.paddle.rules import steps
from ndbridge.programs.paddle.rules.declare import RULES, rule
from ndbridge.programs.paddle.rules.steps import (
    END,
    Sizes,
    channels_back,
    channels_first,
    count_to,
    known,
    known_axis,
    pick,
    shape_of,
    size_of,
    vector,
    where,
)

_PAD_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "edge": "edge"}


@rule()
def reshape(x: Tensor, shape: Sizes) -> Tensor:
    """In both, 0 keeps the size that the axis has."""
    sizes = vector(shape)
    given = [] if sizes.value is None else known(sizes)
    kept = len(list(itertools.takewhile(lambda size: size == 0, given)))
    if kept and given.count(-1) == 1 and all(given[kept:]):
        # ONNX cannot work the open size out for a batch of no rows.
        rest = steps.reduce("Prod", shape_of(x, kept)) / -math.prod(given[kept:])
        sizes = where(sizes.equals(-1), rest, sizes)
    return emit("Reshape", x, sizes)


@rule()
def flatten(x: Tensor, *, start_axis: int, stop_axis: int) -> Tensor:
    if x.rank == 0:
        return steps.reshape(x, [1])
    start, end = start_axis % x.rank, stop_axis % x.rank + 1
    if (start, end) == (1, x.rank):
        return emit("Flatten", x, axis=1)
    joined = steps.reduce("Prod", shape_of(x, start, end), keep=True)
    return steps.reshape(x, shape_of(x, 0, start), joined, shape_of(x, end))


@rule()
def flatten_v1(x: Tensor, *, axis: int = 1) -> Tensor:
    return emit("Flatten", x, axis=axis)


@rule()
def squeeze(x: Tensor, axes: Sizes) -> Tensor:
    """Paddle leaves an axis that is wider than 1. An open size was taken for 1 at the export."""
    if x.rank == 0:
        return x
    asked = {axis % x.rank for axis in known(axes)}
    dropped = [axis for axis in sorted(asked) if x.shape[axis] in (1, -1)]
    if not asked:
        return emit("Squeeze", x)
    return emit("Squeeze", x, dropped) if dropped else x


@rule()
def unsqueeze(x: Tensor, axes: Sizes) -> Tensor:
    for axis in known(axes):  # Each counts in the result of the one before.
        x = steps.unsqueeze(x, axis)
    return x


@rule()
def transpose(x: Tensor, *, perm: list[int]) -> Tensor:
    return steps.transpose(x, *(axis % len(perm) for axis in perm))


@rule()
def concat(parts: list[Tensor], axis: Tensor) -> Tensor:
    return steps.concat([x.astype(parts[0].dtype) for x in parts], known_axis(axis))


@rule()
def stack(parts: list[Tensor], *, axis: int = 0) -> Tensor:
    return steps.stack([x.astype(parts[0].dtype) for x in parts], axis)


@rule()
def split(x: Tensor, sections: Sizes, axis: Tensor, *, results: list[Value]) -> list[Tensor]:
    sizes = vector(sections)
    if sizes.value is not None and not sizes.value.size:
        return split_with_num(x, axis, num=len(results))
    rest = size_of(x, known_axis(axis)) - steps.reduce("Sum", emit("Max", sizes, 0))
    sizes = where(sizes.equals(-1), rest, sizes)
    return emit_several("Split", len(results), x, sizes, axis=known_axis(axis))


@rule()
def split_with_num(x: Tensor, axis: Tensor | int, *, num: int) -> list[Tensor]:
    """Sizes that do not add up are refused, where ONNX's own division would leave a short part."""
    sizes = emit("Expand", size_of(x, known_axis(axis)) / num, [num])
    return emit_several("Split", num, x, sizes, axis=known_axis(axis))


@rule("unbind unstack")
def unbind(x: Tensor, *, axis: int = 0, num: int = 0, results: list[Value]) -> list[Tensor]:
    parts = emit_several("Split", len(results), x, [1] * len(results), axis=axis)
    return [emit("Squeeze", part, [axis]) for part in parts]


@rule()
def expand(x: Tensor, shape: Sizes) -> Tensor:
    """ONNX would also let a size of `x` stand where the shape has 1."""
    sizes = vector(shape)
    is_kept = sizes.equals(-1)
    y = emit("Expand", x, where(is_kept, 1, sizes))
    return steps.matching(y, where(is_kept, sizes, shape_of(y)), sizes)


@rule()
def expand_as(x: Tensor, y: Tensor | None, *, target_shape: Sequence[int] = ()) -> Tensor:
    return expand(x, target_shape if y is None else shape_of(y))


@rule()
def broadcast_tensors(parts: list[Tensor]) -> list[Tensor]:
    whole = parts[0]
    for other in parts[1:]:
        whole = emit("Expand", whole, shape_of(other))
    return [emit("Expand", x, shape_of(whole)) for x in parts]


@rule()
def meshgrid(parts: list[Tensor]) -> list[Tensor]:
    sizes, axes = vector([emit("Size", x) for x in parts]), range(len(parts))
    lines = (steps.reshape(x, [-1 if a == at else 1 for a in axes]) for at, x in enumerate(parts))
    return [emit("Expand", line, sizes) for line in lines]


@rule()
def tile(x: Tensor, repeat_times: Sizes, *, results: list[Value]) -> Tensor:
    rank = len(results[0].shape)
    times = steps.part(vector([1] * rank, repeat_times), -rank, END)
    times = refuse_if(times < 0, "a count is negative", times)
    return emit("Tile", steps.unsqueeze(x, *range(rank - x.rank)), times) if rank else x


@rule()
def repeat_interleave(x: Tensor, *, repeats: int, axis: int, output_size: int = -1) -> Tensor:
    return pick(x, count_to(size_of(x, axis) * repeats) / repeats, axis)


@rule()
def flip(x: Tensor, *, axis: list[int]) -> Tensor:
    count = len(axis)
    return emit("Slice", x, [-1] * count, [-END] * count, axis, [-1] * count) if x.rank else x


@rule()
def roll(x: Tensor, shifts: Sizes, *, axis: list[int]) -> Tensor:
    y = x if axis else steps.reshape(x, [-1])
    for at, along in enumerate(axis or [0]):
        size = size_of(y, along)
        cut = size - emit("Mod", pick(vector(shifts), at), emit("Max", size, 1))
        y = steps.concat([steps.part(y, cut, END, along), steps.part(y, 0, cut, along)], along)
    return y if axis else steps.reshape(y, shape_of(x))


@rule()
def tril_triu(x: Tensor, *, diagonal: int = 0, lower: bool) -> Tensor:
    return emit("Trilu", x, constant(diagonal, INT64), upper=int(not lower))


RULES.update(
    tril=lambda x, *, diagonal=0: tril_triu(x, diagonal=diagonal, lower=True),
    triu=lambda x, *, diagonal=0: tril_triu(x, diagonal=diagonal, lower=False),
)


@rule()
def pad(x: Tensor, pad_value: Tensor | float, *, paddings: list[int]) -> Tensor:
    return emit("Pad", x, [*paddings[::2], *paddings[1::2]], steps.scalar(pad_value, x.dtype))


@rule()
def pad3d(
    x: Tensor, paddings: Sizes, *, mode: str, pad_value: float = 0, data_format: str
) -> Tensor:
    """The paddings are left, right, top, bottom, front and back."""
    axes = [1, 2, 3] if data_format[-1] == "C" else [2, 3, 4]
    sizes = vector(paddings)
    order = [4, 2, 0, 5, 3, 1]
    sizes = pick(sizes, order) if sizes.value is None else constant(sizes.value[order])
    return _pad(x, sizes, axes, mode, pad_value)


@rule()
def pad2d(
    x: Tensor, *, paddings: list[int], mode: str, pad_value: float = 0, data_format: str = "NCHW"
) -> Tensor:
    axes = [1, 2] if data_format[-1] == "C" else [2, 3]
    return _pad(x, vector(paddings[::2], paddings[1::2]), axes, mode, pad_value)


def _pad(x: Tensor, sizes: Tensor, axes: list[int], mode: str, value: float) -> Tensor:
    if sizes.value is None or sizes.value.min() < 0:
        sizes = refuse_if((sizes < 0) | (sizes >= 2**30), "a padding is out of range", sizes)
    if mode == "constant":
        return emit("Pad", x, sizes, steps.scalar(value, x.dtype), axes)
    if mode == "reflect":
        picture = pick(shape_of(x), axes * 2)
        sizes = refuse_if(sizes >= picture, "a padding is as wide as the picture", sizes)
    return emit("Pad", x, sizes, None, axes, mode=_PAD_MODES.get(mode, "wrap"))


@rule()
def pixel_shuffle(x: Tensor, *, upscale_factor: int, data_format: str = "NCHW") -> Tensor:
    y = emit("DepthToSpace", channels_first(x, data_format), blocksize=upscale_factor, mode="CRD")
    return channels_back(y, 4, data_format)


@rule()
def pixel_unshuffle(x: Tensor, *, downscale_factor: int, data_format: str = "NCHW") -> Tensor:
    x, side = channels_first(x, data_format), downscale_factor
    front, rows, columns = shape_of(x, 0, 2), size_of(x, 2) / side, size_of(x, 3) / side
    cells = steps.transpose(steps.reshape(x, front, rows, side, columns, side), 0, 1, 3, 5, 2, 4)
    return channels_back(steps.reshape(cells, front * [1, side**2], rows, columns), 4, data_format)


@rule()
def channel_shuffle(x: Tensor, *, groups: int, data_format: str = "NCHW") -> Tensor:
    axis = 3 if data_format[-1] == "C" else 1
    order = steps.reshape(count_to(size_of(x, axis)), [groups, -1])
    return pick(x, steps.reshape(steps.transpose(order, 1, 0), [-1]), axis)


@rule()
def unfold(
    x: Tensor,
    *,
    kernel_sizes: list[int],
    strides: list[int],
    paddings: list[int],
    dilations: list[int],
) -> Tensor:
    y = emit("Pad", x, paddings, None, [2, 3])
    for at in (1, 0):
        reach = [step * dilations[at] for step in range(kernel_sizes[at])]
        end = size_of(y, 2 + at) - reach[-1]
        end = refuse_if(end < 1, TOO_SMALL, end)
        starts = emit("Range", 0, end, strides[at])
        y = pick(y, steps.unsqueeze(constant(reach, INT64), 1) + starts, 2 + at)
    y = steps.transpose(y, 0, 1, 2, 4, 3, 5)
    rows, columns = (steps.reduce("Prod", shape_of(y, *ends)) for ends in ((1, 4), (4, 6)))
    return steps.reshape(y, size_of(x, 0), rows, columns)
