"""The rules of activations, the dense layer, the norms and the collectives."""

import math
from typing import Any

import numpy as np

from ndbridge.gradients.graph import sum_to
from ndbridge.gradients.rules.declare import joint_rule, masked, rule, rule_of
from ndbridge.gradients.rules.linalg import as_rows
from ndbridge.gradients.rules.movement import kernel_of
from ndbridge.kernels import ranks
from ndbridge.kernels.numpy.layers.norms import channel_sums, column
from ndbridge.kernels.numpy.summation import matrix_product, total
from ndbridge.memory.dtypes import Array
from ndbridge.memory.layout import Shape
from ndbridge.ops.axes import axes_of

rule("relu", lambda g, result: masked(g, result != 0))
rule("sigmoid", lambda g, result: g * result * (1 - result))
rule("soft_plus", lambda g, x: g * kernel_of("sigmoid")(x))

rule("c_identity", lambda g, ring_id: ranks.sum_in_place(g.copy(), ring_id))
rule("mp_allreduce_sum", lambda g: g)


@rule_of("_normal_cdf")
def _normal_cdf(g: Array, x: Array) -> Any:
    density = np.asarray(x * x)
    density *= -0.5
    density -= math.log(2 * math.pi) / 2
    return np.multiply(np.exp(density, out=density), g, out=density)


@rule_of("softmax")
def _softmax(g: Array, axis: int, result: Array) -> Any:
    weighted = g * result
    weighted -= result * total(weighted, axes_of(axis, g.ndim), True)
    return weighted


@rule_of("log_softmax")
def _log_softmax(g: Array, axis: int, result: Array) -> Any:
    return g - np.exp(result) * total(g, axes_of(axis, g.ndim), True)


def _by_unit(g: Array, shapes: list[Shape]) -> Array:
    """Returns the gradient of a dense layer's product, with a column for each unit."""
    inputs, units = shapes[0][:-1], shapes[1][:-1]
    return as_rows(sum_to(g, inputs + units).reshape(*inputs, math.prod(units)))


rule(
    "linear",
    lambda g, weight, shapes: (_by_unit(g, shapes) @ as_rows(weight)).reshape(shapes[0]),
    lambda g, x, shapes: matrix_product(_by_unit(g, shapes).T, as_rows(x)).reshape(shapes[1]),
    lambda g: g,
)


@joint_rule("_normalize")
def _normalize(
    g: list[Array], x: Array, gamma: Array | None, eps: float, result: list[Array]
) -> list[Array]:
    """The statistics among the results are only ever used outside the graph."""
    slope, (_, mean, variance) = g[0], result
    count, precision = x.shape[0] * x.shape[2], 1 / np.sqrt(variance + eps)
    rounded = column(mean, x)
    centred, error = np.subtract(x, rounded, order="C"), mean - rounded[:, 0]
    of_beta = channel_sums(slope)
    of_gamma = (channel_sums(slope, centred) - error * of_beta) * precision
    # Take from the gradient its mean, and its part along the standardised values.
    along = of_gamma * precision / count
    centred *= column(-along, x)
    centred += slope
    centred += column(along * error - of_beta / count, x)
    centred *= column(precision if gamma is None else precision * gamma, x)
    return [centred, of_gamma, of_beta]
