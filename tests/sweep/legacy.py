"""Writes ops into a .pdmodel for which Paddle 2.6 has no function."""

import paddle
from paddle.base.layer_helper import LayerHelper


def is_exporting():
    return not paddle.framework.in_dynamic_or_pir_mode()


def append(kind, x, y=None, *, slot="X", others=(), **attributes):
    """Appends an op to the program, and returns its result. `others` names any more results."""
    inputs = {slot: x} if y is None else {"X": x, "Y": y}
    return append_named(kind, inputs, dict.fromkeys(["Out", *others], x.dtype), attributes)[0]


def append_named(kind, inputs, dtypes, attributes):
    """Appends an op whose inputs and results go by name, and returns the results."""
    helper = LayerHelper(kind)
    outputs = {name: helper.create_variable_for_type_inference(dtypes[name]) for name in dtypes}
    helper.append_op(type=kind, inputs=inputs, outputs=outputs, attrs=attributes)
    return list(outputs.values())
