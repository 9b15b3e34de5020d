"""Normalizations."""

import math

from ndbridge.ops.axes import axis_of
from ndbridge.ops.table import Tensor
from ndbridge.programs.guards import TOO_SMALL
from ndbridge.programs.running.functions.declare import (
    elements,
    only,
    op,
    padded,
    per_channel,
    require,
    tensor,
)


@op("BatchNormalization")
def batch_norm(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
    outputs: int,
) -> Tensor:
    only(spatial)
    is_training = bool(training_mode) or outputs > 1
    if is_training:  # The saved statistics stay as they are.
        mean, variance = tensor(elements(mean)), tensor(elements(variance))
    y = (x.expand_dims(1) if x.ndim == 1 else x).batch_norm(
        mean, variance, scale, bias, 1, momentum, epsilon, is_training
    )
    return y.reshape(x.shape) if x.ndim == 1 else y


@op("LayerNormalization")
def layer_norm(
    x: Tensor,
    scale: Tensor,
    bias: Tensor | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Tensor:
    inner = x.shape[axis_of(axis, x.ndim) :]
    if scale.shape == inner and (bias is None or bias.shape == inner):
        return x.layer_norm(inner, scale, bias, epsilon)
    y = x.layer_norm(inner, None, None, epsilon) * scale.broadcast(x.shape)
    return y if bias is None else y + bias.broadcast(x.shape)


@op("com.microsoft::SkipLayerNormalization")
def skip_layer_norm(
    x: Tensor,
    skip: Tensor,
    scale: Tensor,
    shift: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    epsilon: float = 1e-12,
) -> Tensor:
    return layer_norm(x + skip if bias is None else x + skip + bias, scale, shift, epsilon=epsilon)


@op("RMSNormalization SimplifiedLayerNormalization")
def rms_norm(
    x: Tensor, scale: Tensor, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Tensor:
    power = x._widened().square().mean(range(axis_of(axis, x.ndim), x.ndim), True)
    return (x / (power + epsilon).sqrt()).to_type(x.dtype) * scale.broadcast(x.shape)


def _standardized(x: Tensor, groups: int, epsilon: float) -> Tensor:
    length = math.prod(x.shape[1:]) // groups
    require(length and x.shape[1] % groups == 0, TOO_SMALL)
    rows = x.reshape((x.shape[0], groups, length))
    return rows.layer_norm(length, None, None, epsilon).reshape(x.shape)


@op("InstanceNormalization")
def instance_norm(x: Tensor, scale: Tensor, bias: Tensor, *, epsilon: float = 1e-5) -> Tensor:
    return _standardized(x, x.shape[1], epsilon) * per_channel(scale, x) + per_channel(bias, x)


@op("GroupNormalization")
def group_norm(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
    opset: int,
) -> Tensor:
    """Before version 21, the channels of a group shared a scale and a bias."""
    if opset < 21:
        scale, bias = (each.repeat(x.shape[1] // num_groups) for each in (scale, bias))
    return _standardized(x, num_groups, epsilon) * per_channel(scale, x) + per_channel(bias, x)


@op("LpNormalization")
def lp_norm(x: Tensor, *, axis: int = -1, p: int = 2) -> Tensor:
    size = x.norm(p, axis, True)
    return x / (size + size.eq(0))


@op("LRN")
def local_response_norm(
    x: Tensor, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1
) -> Tensor:
    squares = x._widened().square().flatten(2).expand_dims(1)
    means = padded(squares, [((size - 1) // 2, size // 2), (0, 0)]).avg_pool((size, 1), 1)
    return (x / (means.reshape(x.shape) * alpha + bias) ** beta).to_type(x.dtype)
