"""Activations."""

from ndbridge.programs.building import Tensor, emit
from ndbridge.programs.paddle.rules import steps
from ndbridge.programs.paddle.rules.declare import RULES, only, rule
from ndbridge.programs.paddle.rules.steps import where

RULES.update(
    relu=lambda x: emit("Relu", x),
    sigmoid=lambda x: emit("Sigmoid", x),
    tanh=lambda x: emit("Tanh", x),
    softsign=lambda x: emit("Softsign", x),
    logsigmoid=lambda x: -emit("Softplus", -x),
    celu=lambda x, *, alpha=1.0: emit("Celu", x, alpha=alpha),
    elu=lambda x, *, alpha=1.0: emit("Elu", x, alpha=alpha),
    selu=lambda x, *, scale, alpha: emit("Selu", x, alpha=alpha, gamma=scale),
    leaky_relu=lambda x, *, negative_slope=0.02: emit("LeakyRelu", x, alpha=negative_slope),
    relu6=lambda x, *, threshold=6.0: emit("Clip", x, 0, threshold),
    hardtanh=lambda x, *, t_min=0.0, t_max=24.0: emit("Clip", x, t_min, t_max),
)


@rule()
def hardsigmoid(x: Tensor, *, slope: float = 0.2, offset: float = 0.5) -> Tensor:
    return emit("HardSigmoid", x, alpha=slope, beta=offset)


@rule()
def hardswish(x: Tensor, *, threshold: float = 6, scale: float = 6, offset: float = 3) -> Tensor:
    only(threshold == scale, "a threshold that is not its scale")
    return x * hardsigmoid(x, slope=1 / scale, offset=offset / scale)


@rule("swish silu")
def swish(x: Tensor, *, beta: float = 1) -> Tensor:
    return x * emit("Sigmoid", x if beta == 1 else x * beta)


@rule()
def gelu(x: Tensor, *, approximate: bool = False) -> Tensor:
    return emit("Gelu", x, approximate="tanh" if approximate else "none")


@rule()
def softplus(x: Tensor, *, beta: float = 1, threshold: float = 20) -> Tensor:
    scaled = x * beta
    return where(scaled > threshold, x, emit("Softplus", scaled) / beta)


@rule()
def mish(x: Tensor, *, threshold: float = 20) -> Tensor:
    return x * emit("Tanh", softplus(x, threshold=threshold))


@rule()
def prelu(x: Tensor, alpha: Tensor, *, data_format: str = "NCHW", mode: str = "all") -> Tensor:
    if mode == "all":
        alpha = steps.reshape(alpha, [])
    elif mode == "channel":
        is_last = data_format[-1] == "C"
        x = steps.matching(x, steps.size_of(x, -1 if is_last else 1), emit("Size", alpha))
        alpha = steps.per_channel(alpha, 2 if is_last else x.rank)
    return emit("PRelu", x, alpha)


def _along(op: str, x: Tensor, axis: int) -> Tensor:
    if x.rank == 0:
        return steps.reshape(emit(op, steps.reshape(x, [1])), [])
    return emit(op, x, axis=axis)


@rule()
def softmax(x: Tensor, *, axis: int = -1) -> Tensor:
    return _along("Softmax", x, axis)


@rule()
def log_softmax(x: Tensor, *, axis: int = -1) -> Tensor:
    """Paddle puts no element more than 64 below the largest."""
    y = _along("LogSoftmax", x, axis)
    return emit("Max", y, steps.reduce("Max", y, axis, keep=True) - 64) if x.rank else y


@rule()
def dropout(
    x: Tensor,
    seed_tensor: Tensor | None,
    p: Tensor | float,
    *,
    is_test: bool,
    mode: str = "downgrade_in_infer",
) -> Tensor:
    only(is_test, "is_test=False")
    return x if mode == "upscale_in_train" else x * (1 - steps.scalar(p, x.dtype))
