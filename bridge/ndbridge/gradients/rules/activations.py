"""The rules of the activations, each of which has an op of its own."""

from ndbridge.gradients.rules.declare import rule

rule("relu", lambda g, result: g._relu_gradient(result))
rule("sigmoid", lambda g, result: g._sigmoid_gradient(result))
rule("tanh", lambda g, result: g._tanh_gradient(result))
rule("erf", lambda g, x: g._erf_gradient(x))
rule("soft_plus", lambda g, x: g._soft_plus_gradient(x))
rule("soft_sign", lambda g, x: g._soft_sign_gradient(x))
rule("leaky_relu", lambda g, x, alpha: g._leaky_relu_gradient(x, alpha))
rule("elu", lambda g, x, alpha: g._elu_gradient(x, alpha))
rule("gelu", lambda g, x: g._gelu_gradient(x))
rule("swish", lambda g, x, beta: g._swish_gradient(x, beta))
rule("mish", lambda g, x: g._mish_gradient(x))
