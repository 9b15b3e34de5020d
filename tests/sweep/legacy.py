"""Writes the ops of a .pdmodel as Paddle 2 did. Paddle 3.3 can no longer export some of them."""

import sys

import paddle
from paddle.base.layer_helper import LayerHelper
from paddle.nn import functional as F  # noqa: N812


def is_exporting():
    return not paddle.framework.in_dynamic_or_pir_mode()


def append(kind, x, y=None, *, slot="X", result_dtype=None, **attributes):
    """Appends an op to the program, and returns its result."""
    helper = LayerHelper(kind)
    result = helper.create_variable_for_type_inference(result_dtype or x.dtype)
    inputs = {slot: x} if y is None else {"X": x, "Y": y}
    helper.append_op(type=kind, inputs=inputs, outputs={"Out": result}, attrs=attributes)
    return result


def _sum(x, axis=None, keepdim=False):
    axes = [] if axis is None else axis if isinstance(axis, list) else [axis]
    return append("reduce_sum", x, dim=axes, keep_dim=keepdim, reduce_all=not axes)


def _matmul(x, y, transpose_x=False, transpose_y=False):
    return append("matmul_v2", x, y, trans_x=transpose_x, trans_y=transpose_y)


_EXPORTERS = {
    **{
        name: lambda x, kind=name: append(kind, x)
        for name in "sigmoid tanh abs sqrt exp round log logical_not".split()
    },
    "gelu": lambda x, approximate=False: append("gelu", x, approximate=approximate),
    "softplus": lambda x, beta=1, threshold=20: append(
        "softplus", x, beta=float(beta), threshold=float(threshold)
    ),
    "multiply": lambda x, y: append("elementwise_mul", x, y, axis=-1),
    "maximum": lambda x, y: append("elementwise_max", x, y, axis=-1),
    "minimum": lambda x, y: append("elementwise_min", x, y, axis=-1),
    "argmax": lambda x, axis: append("arg_max", x, result_dtype=paddle.int64, axis=axis),
    "sum": _sum,
    "matmul": _matmul,
}


def restore_exporters():
    """Makes Paddle's functions work in an old program again."""
    for name, exporter in _EXPORTERS.items():
        for module in (paddle, paddle.tensor, sys.modules["paddle.tensor"], F):
            if hasattr(module, name):
                setattr(module, name, _either(getattr(module, name), exporter))


def _either(function, exporter):
    def choose(*args, **options):
        return (exporter if is_exporting() else function)(*args, **options)

    choose.__name__ = function.__name__
    return choose
