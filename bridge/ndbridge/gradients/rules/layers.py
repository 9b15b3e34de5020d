"""The rules of softmax, the dense layer, dropout, the norms and the collectives."""

import math

from ndbridge.gradients.graph import sum_to
from ndbridge.gradients.rules.declare import joint_rule, rule
from ndbridge.gradients.rules.linalg import as_rows, reshaped
from ndbridge.memory.layout import Shape
from ndbridge.ops.table import Tensor

rule("softmax", lambda g, result, axis: g._softmax_gradient(result, axis))
rule("log_softmax", lambda g, result, axis: g._log_softmax_gradient(result, axis))
rule("_drop", lambda g, rate, seed: g._drop(rate, seed))

rule("c_identity", lambda g, ring_id: g.mp_allreduce_sum(ring_id))
rule("mp_allreduce_sum", lambda g: g)


def _by_unit(g: Tensor, shapes: list[Shape]) -> Tensor:
    """Returns the gradient of a dense layer's product, with a column for each unit."""
    inputs, units = shapes[0][:-1], shapes[1][:-1]
    if units and g.shape == inputs + units:
        return as_rows(g)
    return as_rows(reshaped(sum_to(g, inputs + units), (*inputs, math.prod(units))))


rule(
    "linear",
    lambda g, weight, shapes: reshaped(_by_unit(g, shapes) @ as_rows(weight), shapes[0]),
    lambda g, x, shapes: reshaped(_by_unit(g, shapes).transpose() @ as_rows(x), shapes[1]),
    lambda g: g,
)


def channel_sums(g: Tensor, axis: int) -> Tensor:
    """Adds up all the axes but one."""
    return g.sum([other for other in range(g.ndim) if other != axis])


@joint_rule("_normalize_channels")
def _normalize_channels(
    g: list[Tensor], x: Tensor, gamma: Tensor | None, axis: int, eps: float, result_1: Tensor
) -> list[Tensor]:
    return g[0]._normalize_channels_gradient(x, _like(gamma, x), result_1, axis, eps)


@joint_rule("_normalize_rows")
def _normalize_rows(
    g: list[Tensor], x: Tensor, gamma: Tensor | None, axis: int, eps: float, result_1: Tensor
) -> list[Tensor]:
    return g[0]._normalize_rows_gradient(x, _like(gamma, x), result_1, axis, eps)


def _like(gamma: Tensor | None, x: Tensor) -> Tensor | None:
    return gamma if gamma is None or gamma.dtype == x.dtype else gamma.to_type(x.dtype)


rule(
    "_scale_channels",
    lambda g, scale, axis: g._scale_channels(None, scale, None, axis),
    lambda g, scale, axis: -channel_sums(g, axis) * scale,
    lambda g, x, centre, axis: g._channel_dots(x, centre, axis),
    lambda g, axis: channel_sums(g, axis),
)
