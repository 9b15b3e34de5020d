"""Pooling."""

from collections.abc import Sequence

import numpy as np

from ndbridge.memory.dtypes import INT64, as_dtype
from ndbridge.programs.building import Tensor, constant, emit, emit_several, refuse_if
from ndbridge.programs.guards import TOO_SMALL
from ndbridge.programs.paddle.rules import steps
from ndbridge.programs.paddle.rules.convolutions import fixed_pads, same_pads
from ndbridge.programs.paddle.rules.declare import only, rule
from ndbridge.programs.paddle.rules.steps import (
    END,
    Sizes,
    channels_back,
    channels_first,
    count_to,
    pick,
    shape_of,
    size_of,
    where,
)


@rule("pool2d pool3d")
def pool(
    x: Tensor,
    kernel_size: Sizes,
    *,
    pooling_type: str,
    strides: list[int],
    paddings: list[int],
    ceil_mode: bool = False,
    exclusive: bool = True,
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
    data_format: str = "NCHW",
) -> Tensor:
    rank, window, x = x.rank, steps.known(kernel_size), channels_first(x, data_format)
    is_max = pooling_type == "max"
    if global_pooling or (adaptive and set(window) == {1}):
        y = emit("GlobalMaxPool" if is_max else "GlobalAveragePool", x)
    elif adaptive:
        y = _adaptive(x, window, is_max)
    else:
        pads: list[int] | Tensor = fixed_pads(paddings, padding_algorithm, rank - 2)
        if padding_algorithm == "SAME":
            pads = same_pads(x, window, strides)
        # To round the count of windows up is to pad by a stride less one, which is never counted.
        spare = [stride - 1 if ceil_mode else 0 for stride in strides]
        y = (_max if is_max else _average)(x, window, strides, pads, spare, exclusive)
    return channels_back(y, rank, data_format)


def _own_pads(pads: list[int] | Tensor, spare: list[int], window: list[int]) -> list[int] | None:
    """Returns the whole padding, if it is fixed and narrower than the window, as ONNX wants it."""
    if isinstance(pads, Tensor):
        return None
    whole = np.add(pads, [0] * len(spare) + spare)
    return list(whole.tolist()) if (whole < window * 2).all() else None


def _padded(x: Tensor, pads: list[int] | Tensor, spare: list[int], value: float) -> Tensor:
    x = refuse_if(shape_of(x, 2) < 1, TOO_SMALL, x)
    whole = steps.vector(pads) + ([0] * len(spare) + spare)
    return emit("Pad", x, whole, constant(value, x.dtype), range(2, 2 + len(spare)))


def _max(
    x: Tensor,
    window: list[int],
    strides: list[int],
    pads: list[int] | Tensor,
    spare: list[int],
    _: bool,
) -> Tensor:
    if own := _own_pads(pads, spare, window):
        return emit("MaxPool", x, kernel_shape=window, strides=strides, pads=own)
    x = _padded(x, pads, spare, float(np.finfo(x.dtype).min))
    return emit("MaxPool", x, kernel_shape=window, strides=strides)


def _average(
    x: Tensor,
    window: list[int],
    strides: list[int],
    pads: list[int] | Tensor,
    spare: list[int],
    exclusive: bool,
) -> Tensor:
    count, options = len(window), {"kernel_shape": window, "strides": strides}
    if own := _own_pads(pads, spare, window):
        if exclusive or not any(own[:count]):
            return emit("AveragePool", x, pads=own, **options)
        if own[:count] == own[count:]:
            return emit("AveragePool", x, pads=own, count_include_pad=1, **options)
    # Else the share of a window that counts is itself pooled, from a picture of ones.
    sizes, rest = shape_of(x, 2), steps.vector(pads)
    if not exclusive:  # Paddle then counts as much padding after the picture as before it.
        before = steps.part(rest, 0, count)
        sizes, rest = (
            sizes + before * 2,
            steps.concat([before * 0, steps.part(rest, count, END) - before]),
        )
    ones = emit("Expand", constant(1, x.dtype), steps.vector([1, 1], sizes))
    share = emit("AveragePool", _padded(ones, rest, spare, 0), **options)
    return emit("AveragePool", _padded(x, pads, spare, 0), **options) / share


def _cells(size: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Divides an axis into `count` cells, which may overlap.

    Returns their places as rows, in which a short cell repeats its last, which are its own, and
    the cells' lengths.
    """
    size = refuse_if(size < 1, TOO_SMALL, size)
    numbers = np.arange(count).reshape(-1, 1)
    starts, ends = size * numbers / count, (size * (numbers + 1) + (count - 1)) / count
    places = starts + count_to(steps.reduce("Max", ends - starts))
    return emit("Min", places, ends - 1), places < ends, ends - starts


def _adaptive(x: Tensor, sizes: Sequence[int], is_max: bool) -> Tensor:
    for axis, count in enumerate(sizes, 2):
        places, is_own, lengths = _cells(size_of(x, axis), count)
        cells, later = pick(x, places, axis), range(2, len(sizes) + 3 - axis)
        if is_max:
            x = steps.reduce("Max", cells, axis + 1)
        else:
            own = where(steps.unsqueeze(is_own, *later), cells, 0)
            total = steps.reduce("Sum", own, axis + 1, keep=True)
            x = emit(
                "Squeeze", total / steps.unsqueeze(lengths.astype(x.dtype), *later), [axis + 1]
            )
    return x


@rule()
def max_pool2d_with_index(
    x: Tensor,
    *,
    kernel_size: list[int],
    strides: list[int],
    paddings: list[int],
    dilations: Sequence[int] = (1, 1),
    global_pooling: bool = False,
    adaptive: bool = False,
    ceil_mode: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """An index counts within its own channel."""
    only(set(dilations) == {1}, "dilations")
    if adaptive or global_pooling:
        return _adaptive(x, [1, 1] if global_pooling else kernel_size, True), None
    spare = [stride - 1 if ceil_mode else 0 for stride in strides]
    pads = _own_pads(paddings * 2, spare, kernel_size)
    only(pads, "a padding as wide as its window")
    y, places = emit_several("MaxPool", 2, x, kernel_shape=kernel_size, strides=strides, pads=pads)
    area = steps.reduce("Prod", shape_of(x, 2))
    return y, emit("Mod", Tensor(places.name, INT64), area).astype(as_dtype("int32"))
