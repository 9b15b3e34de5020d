"""Batch norm and layer norm."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ndbridge.memory.dtypes import FLOATS, INEXACT
from ndbridge.memory.layout import Ints, as_ints
from ndbridge.ops.axes import axis_of
from ndbridge.ops.rules import KEEP, OWN
from ndbridge.ops.table.declare import Operand, composite, primitive, update
from ndbridge.ops.table.layers import LayerOps

if TYPE_CHECKING:
    from typing_extensions import Self


class NormOps(LayerOps):
    """Norms."""

    __slots__ = ()

    @primitive(KEEP)
    def _normalize_channels(
        self, gamma: Operand | None, beta: Operand | None, axis: int, eps: float
    ) -> list[Self]:
        """Standardises, scales and shifts each channel of `axis`, which counts from the front.

        Also returns the channels' means and variances, as two rows of float64 without a gradient.
        """

    @primitive(OWN, differentiable=False)
    def _normalize_channels_gradient(
        self, x: Operand, gamma: Operand | None, moments: Operand, axis: int, eps: float
    ) -> list[Self]:
        """Returns the gradients of the input, gamma and beta, from this one of the result."""

    @primitive(KEEP)
    def _normalize_rows(
        self, gamma: Operand | None, beta: Operand | None, axis: int, eps: float
    ) -> list[Self]:
        """Like `_normalize_channels`, for each row: the elements along the axes from `axis` on.

        `gamma` and `beta` have the shape of a row.
        """

    @primitive(OWN, differentiable=False)
    def _normalize_rows_gradient(
        self, x: Operand, gamma: Operand | None, moments: Operand, axis: int, eps: float
    ) -> list[Self]:
        """Returns the gradients of the input, gamma and beta, from this one of the result."""

    @primitive(KEEP)
    def _scale_channels(
        self, centre: Operand | None, scale: Operand, shift: Operand | None, axis: int
    ) -> Self:
        """Returns `(self - centre) * scale + shift`, with one of each for a channel of `axis`."""

    @primitive(KEEP, differentiable=False)
    def _channel_dots(self, x: Operand, centre: Operand | None, axis: int) -> Self:
        """Returns the sum of `self * (x - centre)` for each channel of `axis`."""

    @update
    def _follow_moments(
        self, moments: Operand, variance: Operand, momentum: float, correction: float
    ) -> Self:
        """Moves these means and `variance` toward `moments`, whose variances it first corrects."""

    @composite(KEEP, FLOATS)
    def layer_norm(
        self,
        normalized_shape: Ints,
        gamma: Operand | None = None,
        beta: Operand | None = None,
        eps: float = 1e-5,
    ) -> Self:
        """Standardises over the last axes, which have `normalized_shape`; scales and shifts."""
        inner = as_ints(normalized_shape)
        axis = self.ndim - len(inner)
        if not inner or axis < 0 or self.shape[axis:] != inner:
            raise ValueError(f"shape {self.shape} does not end in {inner}")
        if all(x is None or x.shape == inner for x in self._peers([gamma, beta])):
            return self._normalize_rows(gamma, beta, axis, float(eps))[0]
        result = self._normalize_rows(None, None, axis, float(eps))[0]
        result = result if gamma is None else result * gamma
        return result if beta is None else result + beta

    @composite(OWN)
    def batch_norm(
        self,
        running_mean: Operand,
        running_var: Operand,
        gamma: Operand | None = None,
        beta: Operand | None = None,
        axis: int = 1,
        momentum: float = 0.9,
        eps: float = 1e-5,
        training: bool = False,
    ) -> Self:
        """Standardises each channel of `axis`, then scales and shifts it, in the array's dtype.

        Training uses the batch's statistics, and moves the running ones toward them in place.
        """
        mean, variance, *_ = given = self._peers([running_mean, running_var, gamma, beta])
        shape, channel = self.shape, axis_of(axis, self.ndim)
        shapes = [x.shape for x in given if x is not None]
        if len(shape) < 2 or set(shapes) != {(shape[channel],)}:
            raise ValueError(f"shapes {shapes} do not fit axis {axis} of shape {shape}")
        if training:
            count = math.prod(shape[:channel] + shape[channel + 1 :])
            if count < 2:
                raise ValueError("batch norm needs more than one value a channel to train on")
            result, moments = self._widened()._normalize_channels(gamma, beta, channel, float(eps))
            mean._follow_moments(moments, variance, momentum, count / (count - 1))
        else:
            scale = (1 if gamma is None else given[2]) / (variance._widened() + float(eps)).sqrt()
            work = self if self.dtype in INEXACT else self.to_type(scale.dtype)
            result = work._scale_channels(mean, scale, beta, channel)
        return result if result.dtype == self.dtype else result.to_type(self.dtype)
