"""The rules of convolution and pooling."""

from ndbridge.gradients.rules.declare import rule
from ndbridge.gradients.rules.layers import channel_sums

rule(
    "_convolve",
    lambda g, weight, shapes, stride, padding, dilation, groups: g._convolve_input_gradient(
        weight, shapes[0], stride, padding, dilation, groups
    ),
    lambda g, x, shapes, stride, padding, dilation, groups: g._convolve_weight_gradient(
        x, shapes[1], stride, padding, dilation, groups
    ),
    lambda g: channel_sums(g, 1),
)
rule(
    "_convolve_input_gradient",
    lambda g, weight, stride, padding, dilation, groups: g._convolve(
        weight, None, stride, padding, dilation, groups
    ),
    lambda g, x, shapes, stride, padding, dilation, groups: x._convolve_weight_gradient(
        g, shapes[1], stride, padding, dilation, groups
    ),
)
rule(
    "_window_max",
    lambda g, x, result, kernel, stride, ends: g._window_max_gradient(
        x, result, kernel, stride, ends
    ),
)
rule(
    "_window_mean",
    lambda g, shapes, kernel, stride, ends: g._window_mean_gradient(
        shapes[0], kernel, stride, ends
    ),
)
