"""Convolution and pooling, on arrays of (batch, channel, ...) with one to three spatial axes."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ndbridge.memory.dtypes import FLOATS
from ndbridge.memory.layout import Ends, Ints, Shape, as_ints
from ndbridge.ops.rules import KEEP, SAME
from ndbridge.ops.table.declare import Operand, composite, primitive
from ndbridge.ops.table.norms import NormOps

if TYPE_CHECKING:
    from typing_extensions import Self

_MAX_EXTENT = 2**31 - 1


class SpatialOps(NormOps):
    """Convolution and pooling. A single size, stride or padding serves every spatial axis."""

    __slots__ = ()

    @primitive(SAME)
    def _convolve(
        self,
        weight: Operand,
        bias: Operand | None = None,
        stride: Shape = (),
        padding: Shape = (),
        dilation: Shape = (),
        groups: int = 1,
    ) -> Self:
        """Cross-correlates, with arguments that have been checked."""

    @primitive(KEEP)
    def _convolve_input_gradient(
        self,
        weight: Operand,
        shape: Shape,
        stride: Shape,
        padding: Shape,
        dilation: Shape,
        groups: int,
    ) -> Self:
        """Returns the gradient of an input of `shape`, from this one of `_convolve`'s result."""

    @primitive(KEEP, differentiable=False)
    def _convolve_weight_gradient(
        self, x: Operand, shape: Shape, stride: Shape, padding: Shape, dilation: Shape, groups: int
    ) -> Self:
        """Returns the gradient of a weight of `shape`, from this one of `_convolve`'s result."""

    @primitive(KEEP)
    def _window_max(self, kernel: Shape, stride: Shape, ends: Ends) -> Self:
        """Returns the maximum of each whole window. The padding by `ends` never wins."""

    @primitive(KEEP, differentiable=False)
    def _window_max_gradient(
        self, x: Operand, result: Operand, kernel: Shape, stride: Shape, ends: Ends
    ) -> Self:
        """Returns the gradient of `x`. The first of the elements that tie gets it all."""

    @primitive(KEEP)
    def _window_mean(self, kernel: Shape, stride: Shape, ends: Ends) -> Self:
        """Returns the mean of each whole window. The padding by `ends` counts as zeros."""

    @primitive(KEEP, differentiable=False)
    def _window_mean_gradient(self, shape: Shape, kernel: Shape, stride: Shape, ends: Ends) -> Self:
        """Returns the gradient of an input of `shape`, from this one of `_window_mean`'s result."""

    @composite(SAME, FLOATS)
    def convolution(
        self,
        weight: Operand,
        bias: Operand | None = None,
        stride: Ints = 1,
        padding: Ints = 0,
        dilation: Ints = 1,
        groups: int = 1,
    ) -> Self:
        """Cross-correlates with `weight`, which has shape (filters, channels / groups, ...)."""
        (filters,) = self._peers([weight])
        steps, gaps = self._per_axis("stride", stride, 1), self._per_axis("dilation", dilation, 1)
        margins = self._per_axis("padding", padding, 0)
        if (
            filters.ndim != self.ndim
            or 0 in filters.shape
            or filters.shape[1] * groups != self.shape[1]
            or filters.shape[0] % groups
        ):
            raise ValueError(f"weight {filters.shape} in {groups} groups does not fit {self.shape}")
        reach = [(size - 1) * gap + 1 for size, gap in zip(filters.shape[2:], gaps, strict=True)]
        self._check_windows(tuple(reach), margins)
        shifts = None if bias is None else self._peers([bias])[0]
        if shifts is not None and shifts.shape != filters.shape[:1]:
            shifts = shifts.reshape(filters.shape[:1])
        return self._convolve(filters, shifts, steps, margins, gaps, groups)

    @composite(SAME, FLOATS)
    def deconvolution(
        self,
        weight: Operand,
        bias: Operand | None = None,
        stride: Ints = 1,
        padding: Ints = 0,
        out_padding: Ints = 0,
        dilation: Ints = 1,
        groups: int = 1,
    ) -> Self:
        """Returns the transposed convolution.

        `weight` has shape (channels, filters / groups, ...). If its first size is not the number
        of channels, it is read as (filters, channels / groups, ...), which DJL's block allocates.
        """
        (filters,) = self._peers([weight])
        steps, gaps = self._per_axis("stride", stride, 1), self._per_axis("dilation", dilation, 1)
        margins = self._per_axis("padding", padding, 0)
        extra = self._per_axis("out_padding", out_padding, 0)
        channels = self.shape[1]
        if (
            filters.ndim != self.ndim
            or 0 in filters.shape
            or groups < 1
            or filters.shape[0] % groups
            or channels not in (filters.shape[0], filters.shape[1] * groups)
        ):
            raise ValueError(f"weight {filters.shape} in {groups} groups does not fit {self.shape}")
        if filters.shape[0] != channels:
            grouped = filters.reshape((groups, -1, *filters.shape[1:]))
            filters = grouped.swap_axes(1, 2).flatten(0, 1)
        axes = zip(self.shape[2:], filters.shape[2:], steps, gaps, strict=True)
        spans = [(size - 1) * step + (taps - 1) * gap + 1 for size, taps, step, gap in axes]
        sizes = [span - 2 * n + more for span, n, more in zip(spans, margins, extra, strict=True)]
        if 0 in self.shape[2:] or not all(0 < size <= _MAX_EXTENT for size in sizes):
            raise ValueError(f"the result of deconvolving {self.shape} would have sizes {sizes}")
        # Padding the result by a whole stride leaves room for more windows, which are zeros.
        spread = self._pad_axes(
            2, [(0, n // step) for n, step in zip(extra, steps, strict=True)], 0
        )
        shape = (self.shape[0], filters.shape[1] * groups, *sizes)
        result = spread._convolve_input_gradient(filters, shape, steps, margins, gaps, groups)
        if bias is None:
            return result
        return result + self._peers([bias])[0].reshape(shape[1:2] + (1,) * len(sizes))

    @composite(KEEP, FLOATS)
    def max_pool(
        self, kernel: Ints, stride: Ints | None = None, padding: Ints = 0, ceil_mode: bool = False
    ) -> Self:
        """Returns the maximum of each window. `ceil_mode` keeps a last, partial window."""
        window, steps, _, ends = self._pooling(kernel, stride, padding, ceil_mode)
        return self._window_max(window, steps, ends)

    @composite(KEEP, FLOATS)
    def avg_pool(
        self,
        kernel: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> Self:
        """Returns the mean of each window. `count_include_pad` counts the padding as zeros."""
        window, steps, margins, ends = self._pooling(kernel, stride, padding, ceil_mode)
        means = self._window_mean(window, steps, ends)
        counted = margins if count_include_pad else (0,) * len(margins)
        rest = [(before - n, after - n) for (before, after), n in zip(ends, counted, strict=True)]
        if not any(map(any, rest)):
            return means
        sizes = [size + 2 * n for size, n in zip(self.shape[2:], counted, strict=True)]
        inside = self._constant(np.ones((1, 1, *sizes), self.dtype))
        return means / inside._window_mean(window, steps, tuple(rest))

    @composite(KEEP, FLOATS)
    def lp_pool(
        self,
        norm_type: float,
        kernel: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        ceil_mode: bool = False,
    ) -> Self:
        """Returns the `norm_type`-th root of each window's sum of `norm_type`-th powers."""
        if not norm_type > 0:
            raise ValueError(f"the norm type must be positive, not {norm_type}")
        means = (self ** float(norm_type)).avg_pool(kernel, stride, padding, ceil_mode)
        return (means * math.prod(self._per_axis("kernel", kernel, 1))) ** (1 / float(norm_type))

    @composite(KEEP, FLOATS)
    def global_max_pool(self) -> Self:
        """Returns the maximum of each channel, as (batch, channel)."""
        return self.max(self._spatial_axes())

    @composite(KEEP, FLOATS)
    def global_avg_pool(self) -> Self:
        """Returns the mean of each channel, as (batch, channel)."""
        return self.mean(self._spatial_axes())

    @composite(KEEP, FLOATS)
    def global_lp_pool(self, norm_type: float) -> Self:
        """Applies `lp_pool` to each whole channel, and returns (batch, channel)."""
        return self.lp_pool(norm_type, self.shape[2:]).reshape(self.shape[:2])

    def _spatial_axes(self) -> range:
        if not 3 <= self.ndim <= 5:
            raise ValueError(f"shape {self.shape} is not (batch, channel) and 1 to 3 more axes")
        return range(2, self.ndim)

    def _per_axis(self, name: str, values: Ints, least: int) -> Shape:
        count, given = len(self._spatial_axes()), as_ints(values)
        if len(given) not in (1, count) or not all(least <= n <= _MAX_EXTENT for n in given):
            raise ValueError(f"{name} {given} must be {count} numbers from {least} to 2^31 - 1")
        return given * (count // len(given))

    def _check_windows(self, window: Shape, margins: Shape) -> None:
        sizes = zip(self.shape[2:], window, margins, strict=True)
        if not all(size and reach <= size + 2 * n <= _MAX_EXTENT for size, reach, n in sizes):
            raise ValueError(f"window {window} does not fit {self.shape} padded by {margins}")

    def _pad_axes(self, first: int, ends: list[tuple[int, int]], value: float) -> Self:
        """Pads the axes from `first` on by (before, after) pairs."""
        pairs = ends + [(0, 0)] * (self.ndim - first - len(ends))
        counts = [count for pair in reversed(pairs) for count in pair]
        return self.pad(counts, value) if any(counts) else self

    def _pooling(
        self, kernel: Ints, stride: Ints | None, padding: Ints, ceil_mode: bool
    ) -> tuple[Shape, Shape, Shape, Ends]:
        """Returns the window, stride and padding, and the padding that makes all windows whole."""
        window, margins = self._per_axis("kernel", kernel, 1), self._per_axis("padding", padding, 0)
        steps = window if stride is None else self._per_axis("stride", stride, 1)
        ends = []
        for size, reach, step, margin in zip(self.shape[2:], window, steps, margins, strict=True):
            if 2 * margin > reach:
                raise ValueError(f"padding {margins} must be at most half of the window {window}")
            count = (size + 2 * margin - reach + (step - 1 if ceil_mode else 0)) // step + 1
            if (count - 1) * step >= size + margin:
                count -= 1
            if count < 1 or not size:
                raise ValueError(f"window {window} does not fit {self.shape} padded by {margins}")
            ends.append((margin, max(margin, (count - 1) * step + reach - size - margin)))
        return window, steps, margins, tuple(ends)
