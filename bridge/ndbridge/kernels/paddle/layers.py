"""Paddle kernels for activations, norms, convolution and pooling."""

import functools

import numpy as np
import paddle
from paddle.nn import functional

from ndbridge.kernels.paddle.tensors import Tensor, to_tensor
from ndbridge.memory.dtypes import FLOATS
from ndbridge.memory.layout import Shape
from ndbridge.ops import resampling
from ndbridge.ops.axes import axis_of
from ndbridge.ops.registry import kernel, register

_LARGEST_FUSED_EPS = 1e-3

register("relu", "paddle", FLOATS, functional.relu)
register("sigmoid", "paddle", FLOATS, functional.sigmoid)
register("soft_plus", "paddle", FLOATS, functools.partial(functional.softplus, threshold=40))


def _below_peak(x: Tensor, axis: int) -> Tensor:
    return x - paddle.max(x.detach(), axis_of(axis, x.ndim), keepdim=True)


@kernel("paddle", FLOATS)
def softmax(x: Tensor, axis: int) -> Tensor:
    powers = paddle.exp(_below_peak(x, axis))
    return powers / powers.sum(axis, keepdim=True)


@kernel("paddle", FLOATS)
def log_softmax(x: Tensor, axis: int) -> Tensor:
    # Paddle's own softmax kernels clip at 64 below the peak, which caps a loss and unmasks masks.
    shifted = _below_peak(x, axis)
    return shifted - paddle.log(paddle.exp(shifted).sum(axis, keepdim=True))


def standardize(x: Tensor, eps: float) -> Tensor:
    """Also serves large arrays that are not recorded."""
    if x.stop_gradient and 0 <= eps <= _LARGEST_FUSED_EPS:
        return functional.layer_norm(x, x.shape[1:], epsilon=eps)
    # The fused kernel's gradient is slower than that of its parts.
    centred = x - x.mean(1, keepdim=True)
    return centred * paddle.rsqrt(centred.square().mean(1, keepdim=True) + eps)


register("_standardize", "paddle", FLOATS, standardize)


@kernel("paddle", FLOATS)
def _filter_axis(x: Tensor, axis: int, rule: resampling.Filter) -> Tensor:
    (band,) = resampling.bands(rule, rule.target)
    matrix = np.zeros((rule.source, rule.target))
    matrix[band.inputs] = band.weights.T
    product = paddle.moveaxis(x, axis, -1) @ to_tensor(matrix).astype(x.dtype)
    return paddle.moveaxis(product, -1, axis)


@kernel("paddle", FLOATS)
def _convolve(
    x: Tensor, weight: Tensor, stride: Shape, padding: Shape, dilation: Shape, groups: int
) -> Tensor:
    convolve = getattr(functional, f"conv{len(stride)}d")
    return convolve(x, weight, None, list(stride), list(padding), list(dilation), groups)


@kernel("paddle", FLOATS)
def _window_max(x: Tensor, window: Shape, stride: Shape) -> Tensor:
    return getattr(functional, f"max_pool{len(window)}d")(x, list(window), list(stride))


@kernel("paddle", FLOATS)
def _window_mean(x: Tensor, window: Shape, stride: Shape) -> Tensor:
    return getattr(functional, f"avg_pool{len(window)}d")(x, list(window), list(stride))
