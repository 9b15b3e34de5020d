"""Normalizations."""

from ndbridge.programs.building import Tensor, constant, emit
from ndbridge.programs.paddle.rules import steps
from ndbridge.programs.paddle.rules.declare import only, rule
from ndbridge.programs.paddle.rules.steps import channels_back, channels_first, reshape, shape_of


@rule()
def batch_norm(
    x: Tensor,
    mean: Tensor,
    variance: Tensor,
    scale: Tensor | None,
    bias: Tensor | None,
    *,
    is_test: bool,
    epsilon: float = 1e-5,
    use_global_stats: bool = False,
    trainable_statistics: bool = False,
    data_format: str = "NCHW",
) -> Tensor:
    only(use_global_stats or (is_test and not trainable_statistics), "the statistics of the batch")
    scale = emit("Expand", constant(1, mean.dtype), shape_of(mean)) if scale is None else scale
    bias = emit("Expand", constant(0, mean.dtype), shape_of(mean)) if bias is None else bias
    operands = channels_first(x, data_format), scale, bias, mean, variance
    return channels_back(
        emit("BatchNormalization", *operands, epsilon=epsilon), x.rank, data_format
    )


@rule()
def layer_norm(
    x: Tensor,
    scale: Tensor | None,
    bias: Tensor | None,
    *,
    epsilon: float = 1e-5,
    begin_norm_axis: int = 1,
) -> Tensor:
    sizes = shape_of(x, begin_norm_axis)
    scale = emit("Expand", constant(1, x.dtype), sizes) if scale is None else scale
    if begin_norm_axis % x.rank != x.rank - 1:
        scale, bias = reshape(scale, sizes), None if bias is None else reshape(bias, sizes)
    return emit("LayerNormalization", x, scale, bias, axis=begin_norm_axis, epsilon=epsilon)


@rule()
def instance_norm(
    x: Tensor, scale: Tensor | None, bias: Tensor | None, *, epsilon: float = 1e-5
) -> Tensor:
    return _affine(_standardized(x, steps.size_of(x, 1), epsilon), x.rank, scale, bias)


@rule()
def group_norm(
    x: Tensor,
    scale: Tensor | None,
    bias: Tensor | None,
    *,
    groups: int,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
) -> Tensor:
    y = _standardized(channels_first(x, data_format), constant(groups), epsilon)
    return channels_back(_affine(y, x.rank, scale, bias), x.rank, data_format)


@rule()
def affine_channel(x: Tensor, scale: Tensor, bias: Tensor, *, data_format: str = "NCHW") -> Tensor:
    only(data_format in ("NCHW", "NHWC"), f"data_layout={data_format}")
    y = _affine(channels_first(x, data_format), x.rank, scale, bias)
    return channels_back(y, x.rank, data_format)


def _standardized(x: Tensor, groups: Tensor, epsilon: float) -> Tensor:
    """Gives each sample's groups of channels a mean of 0 and a variance of 1."""
    length = steps.reduce("Prod", shape_of(x, 1)) / groups
    rows = reshape(x, steps.size_of(x, 0), groups, length)
    ones, zeros = (emit("Expand", constant(n, x.dtype), steps.vector(groups)) for n in (1, 0))
    return reshape(emit("InstanceNormalization", rows, ones, zeros, epsilon=epsilon), shape_of(x))


def _affine(x: Tensor, rank: int, scale: Tensor | None, bias: Tensor | None) -> Tensor:
    for op, each in (("Mul", scale), ("Add", bias)):
        if each is not None:  # The reshape refuses a tensor of one channel, which would broadcast.
            x = emit(op, x, reshape(each, steps.size_of(x, 1), [1] * (rank - 2)))
    return x
