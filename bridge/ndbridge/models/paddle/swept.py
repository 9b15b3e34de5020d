"""What `make sweep` has shown to give eager Paddle's answers. Nothing else is trusted.

To add an op, add cases for it to tests/sweep/cases.py. The sweep fails for a row that none reaches.
"""

import functools
import math
from collections.abc import Callable
from typing import TypeAlias

from ndbridge.memory.dtypes import BOOL, FLOAT32, INT64, as_dtype
from ndbridge.models.paddle.graph import Op, for_ops

Rule: TypeAlias = Callable[[Op], bool]

BUILDS = frozenset({"3.3.1 on linux x86_64"})
"""The releases of Paddle that were swept, each with its system and processor."""

DTYPES = frozenset({FLOAT32, as_dtype("int32"), INT64, BOOL})
"""The dtypes that a program may have. oneDNN computes only the first, and leaves the rest plain."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _always(op: Op) -> bool:
    return True


def _has_constant_weights(op: Op) -> bool:
    """oneDNN keeps its own copy of an op's weights, from the first run."""
    return all(value.is_constant for value in op.operands[1:])


def _has(op: Op, **wanted: object) -> bool:
    """Tells whether each of these attributes is absent, or has the wanted value."""
    return all(op.attributes.get(name, value) == value for name, value in wanted.items())


def _convolution(op: Op) -> bool:
    same = op.attributes.get("padding_algorithm") == "SAME"
    return _has_constant_weights(op) and not (same and set(op.attributes["dilations"]) != {1})


def _transposed_convolution(op: Op) -> bool:
    return (
        _has_constant_weights(op)
        and _has(op, groups=1, padding_algorithm="EXPLICIT")
        and set(op.attributes["dilations"]) == {1}
        and not any(op.attributes.get("output_padding", ()))
        and not op.numbers("output_size", 2)
    )


def _batch_norm(op: Op) -> bool:
    return (
        len(op.operands) == 5
        and _has_constant_weights(op)
        and _has(op, is_test=True, trainable_statistics=False)
    )


def _pool(op: Op) -> bool:
    window = op.numbers("ksize", 1)
    if op.attributes.get("adaptive"):
        return window == [1, 1]
    return (
        _has(op, ceil_mode=False, padding_algorithm="EXPLICIT")
        # Otherwise the kernels divide differently when a window is larger than the picture.
        and (_has(op, exclusive=True) or max(window) <= 1 + 2 * min(op.attributes["paddings"]))
        and op.attributes["pooling_type"] in ("max", "avg")
        and len(op.attributes["paddings"]) == 2
        and 2 * max(op.attributes["paddings"]) <= min(window)
    )


def _binary(op: Op) -> bool:
    smaller, larger = sorted(op.operands, key=lambda value: len(value.shape))
    return bool(smaller.shape) and (len(smaller.shape) == len(larger.shape) or smaller.is_constant)


CONVOLUTIONS = _names("conv2d depthwise_conv2d")

ONEDNN: dict[str, Rule] = {
    **dict.fromkeys(CONVOLUTIONS, _convolution),
    "batch_norm": _batch_norm,
    "conv2d_transpose": _transposed_convolution,
    "pool2d": _pool,
    **for_ops("add multiply", _binary),
    "matmul": lambda op: all(len(x.shape) > 1 for x in op.operands),
    **for_ops("relu sigmoid tanh gelu leaky_relu softmax concat scale", _always),
    **for_ops("flatten reshape transpose full", _always),
    "relu6": functools.partial(_has, threshold=6),
    "swish": functools.partial(_has, beta=1),
    "hardswish": functools.partial(_has, threshold=6, scale=6, offset=3),
    "layer_norm": lambda op: (
        len(op.operands) == 3
        and _has_constant_weights(op)
        and _has(op, begin_norm_axis=len(op.operands[0].shape) - 1)
    ),
}
"""The ops whose oneDNN kernel is right for float32, each with the condition on that."""

PLAIN_BY_CHOICE = _names(
    """
    subtract divide abs exp sqrt elu mish softplus prelu round clip
    log_softmax mean sum max min add_n
    nearest_interp bilinear_interp pad pad3d cast shape shape64 slice split
    split_with_num stack expand squeeze matmul_v1 mul nearest_interp_v1
    """
)
"""The ops whose oneDNN kernel is wrong at times, or gains too little to be worth trusting."""

PLAIN_ONLY = _names(
    """
    data feed fetch combine unpack full_int_array assign assign_value dropout unsqueeze
    hardsigmoid silu pow log erf maximum minimum
    argmax topk embedding gather tile where greater_than equal
    pixel_shuffle instance_norm group_norm full_like rnn fill_constant_batch_size_like
    """
)
"""The ops that have no oneDNN kernel, and that read the results of one correctly."""

KNOWN = ONEDNN.keys() | PLAIN_BY_CHOICE | PLAIN_ONLY

FAIL_ON_EMPTY_BATCH = _names("matmul_v1 fill_constant_batch_size_like")
"""The known ops whose plain kernel may crash, or be wrong, on a batch of no rows."""

NEED_ROW_MAJOR = _names("matmul layer_norm")
"""The ops whose oneDNN kernel misreads a tensor that another has left in blocks of channels."""

NEED_FINITE = _names("relu relu6 leaky_relu sigmoid tanh gelu swish hardswish pool2d softmax")
"""The ops whose oneDNN kernel treats NaN or infinity in its own way."""


def makes_blocks(op: Op) -> bool:
    """Tells whether oneDNN chooses the order of an op's result for itself."""
    return op.name in {*CONVOLUTIONS, "conv2d_transpose", "pool2d", "concat", "batch_norm"}


def undoes_blocks(op: Op) -> bool:
    """Tells whether an op's result is row-major whatever its operands are."""
    return op.name in ("flatten", "reshape", "transpose", "matmul")


def may_not_be_finite(op: Op) -> bool:
    """Tells whether an op is apt to make NaN or infinity from finite numbers."""
    if op.name == "divide":
        return not op.operands[1].is_constant
    if op.name in ("full", "assign_value"):
        fields = [op.attributes.get(name, ()) for name in ("values", "fp32_values")]
        numbers = [op.attributes.get("value", 0), *fields[0], *fields[1]]
        return any(not isinstance(x, int | float) or not math.isfinite(x) for x in numbers)
    return op.name in ("log", "sqrt", "pow", "exp")


def _followers(convolution: Op) -> list[Op]:
    """Returns the ops that a fusion may join to a convolution: its readers, and a bias's too."""
    followers = list(convolution.results[0].readers)
    for op in followers:
        if op.name == "batch_norm" or (
            op.name == "add" and any(x.is_constant for x in op.operands)
        ):
            followers += op.results[0].readers
    return followers


def _is_bias(add: Op) -> bool:
    x, bias = add.operands
    channels = x.shape[1] if len(x.shape) == 4 else None
    axis = add.attributes.get("axis", -1)
    return (bias.shape, axis) in (((channels,), 1), ((1, channels, 1, 1), -1))


def _folds_weights(convolution: Op) -> bool:
    """A fusion takes any constant for a bias, and changes weights that other ops may share."""
    for op in (convolution, *_followers(convolution)):
        constants = [value for value in op.operands if value.is_constant]
        if op.name == "add" and constants and not _is_bias(op):
            return False
        if op.name == "batch_norm" and not _batch_norm(op):
            return False
        if op.name in {*CONVOLUTIONS, "add"} and any(len(value.readers) > 1 for value in constants):
            return False
    return True


_UNSWEPT_ACTIVATIONS = _names("abs sqrt clip gelu leaky_relu mish")


def _joins_activation(convolution: Op) -> bool:
    """The fusion crashes on some activations, and drops the attributes of others."""
    return not any(
        op.name in _UNSWEPT_ACTIVATIONS or not ONEDNN.get(op.name, _always)(op)
        for op in _followers(convolution)
    )


PDMODEL_FUSIONS: dict[str, Rule] = {
    "depthwise_conv_onednn_pass": _always,
    "conv_bn_fuse_pass": _folds_weights,
    "conv_eltwiseadd_bn_fuse_pass": _folds_weights,
    "conv_bias_onednn_fuse_pass": _folds_weights,
    "conv_activation_onednn_fuse_pass": _joins_activation,
}
JSON_FUSIONS: dict[str, Rule] = {
    "depthwise_conv_onednn_pass": _always,
    "conv2d_bn_onednn_fuse_pass": _folds_weights,
    "conv2d_bias_bn_onednn_fuse_pass": _folds_weights,
    "conv2d_bias_fuse_pass": _folds_weights,
    "conv_activation_onednn_fuse_pass": _joins_activation,
}
"""The passes that may run, in order, each with a condition that every convolution must meet."""
