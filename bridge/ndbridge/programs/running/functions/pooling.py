"""Pooling."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ndbridge.ops.table import Tensor
from ndbridge.programs.guards import TOO_SMALL
from ndbridge.programs.running.functions.declare import (
    FUNCTIONS,
    is_float,
    only,
    op,
    padded,
    pick,
    require,
    tensor,
)
from ndbridge.programs.running.functions.windows import Windows


class _Pooling:
    """The windows of one node over one picture."""

    def __init__(
        self,
        x: Tensor,
        *,
        kernel_shape: Sequence[int],
        auto_pad: str = "NOTSET",
        ceil_mode: int = 0,
        dilations: Sequence[int] = (),
        pads: Sequence[int] = (),
        strides: Sequence[int] = (),
    ) -> None:
        # With both, ONNX Runtime pads otherwise than the standard says.
        only(is_float(x) and not (auto_pad.startswith("SAME") and max(dilations, default=1) > 1))
        windows = Windows.over(x, kernel_shape, strides, dilations, pads, auto_pad)
        self.window, self.strides, self.ends = kernel_shape, windows.strides, windows.ends
        self._dilations, self._counts, self.overhang = windows.dilations, [], []
        for size, slack, stride, (before, _) in zip(
            windows.sizes, windows.slack(), self.strides, self.ends, strict=True
        ):
            # A lone window may overhang the picture by less than a stride.
            require(slack > -stride, TOO_SMALL)
            last = max(slack + (stride - 1 if ceil_mode else 0), 0) // stride
            last -= bool(ceil_mode and last * stride >= size + before)
            self._counts.append(last + 1)
            self.overhang.append((0, max(last * stride - slack, 0)))

    def own_padding(self) -> list[int] | None:
        """Returns the padding, if the engine's poolings can be given it as it is."""
        pairs = zip(self.ends, self.window, strict=True)
        fits = all(before == after <= side // 2 for (before, after), side in pairs)
        is_plain = set(self._dilations) == {1} and not any(map(any, self.overhang))
        return [before for before, _ in self.ends] if fits and is_plain else None

    def apply(self, pool: Callable[..., Tensor], x: Tensor, padding: float, past: float) -> Tensor:
        """Pools `x` with these values in the padding, and in the overhang past that."""
        x = padded(padded(x, self.ends, padding), self.overhang, past)
        if set(self._dilations) == {1}:
            return pool(x, self.window, self.strides)
        axes = zip(self._counts, self.strides, self.window, self._dilations, strict=True)
        for axis, (count, stride, side, gap) in enumerate(axes, 2):
            x = pick(
                x, np.add.outer(np.arange(count) * stride, np.arange(side) * gap).ravel(), axis
            )
        return pool(x, self.window, self.window)


@op("MaxPool")
def max_pool(x: Tensor, *, storage_order: int = 0, **layout: Any) -> Tensor:
    pooling = _Pooling(x, **layout)
    if (own := pooling.own_padding()) is not None:
        return x.max_pool(pooling.window, pooling.strides, own)
    return pooling.apply(Tensor.max_pool, x, -math.inf, -math.inf)


@op("AveragePool")
def average_pool(x: Tensor, *, count_include_pad: int = 0, **layout: Any) -> Tensor:
    pooling = _Pooling(x, **layout)
    if (own := pooling.own_padding()) is not None:
        return x.avg_pool(pooling.window, pooling.strides, own, False, bool(count_include_pad))
    ones = tensor(np.ones((1, 1, *x.shape[2:])), x.dtype)
    share = pooling.apply(Tensor.avg_pool, ones, count_include_pad, 0)
    return pooling.apply(Tensor.avg_pool, x, 0, 0) / share


@op("LpPool")
def lp_pool(x: Tensor, *, p: int = 2, **layout: Any) -> Tensor:
    pooling = _Pooling(x, **layout)
    means = pooling.apply(Tensor.avg_pool, x.abs() ** p, 0, 0)
    return (means * math.prod(pooling.window)) ** (1 / p)


def _picture_axes(x: Tensor) -> range:
    require(x.ndim > 2 and all(x.shape[1:]), TOO_SMALL)
    return range(2, x.ndim)


FUNCTIONS.update(
    GlobalAveragePool=lambda x: x.mean(_picture_axes(x), True),
    GlobalMaxPool=lambda x: x.max_pool(x.shape[_picture_axes(x).start :]),
    GlobalLpPool=lambda x, *, p=2: x.norm(p, _picture_axes(x), True),
)
