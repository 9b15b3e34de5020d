"""What Paddle's own predictor does to memory, if nothing stops it."""

from pathlib import Path
from typing import Any

import numpy as np

import ndbridge
from ndbridge.jvm.driving.interop import java
from ndbridge.testing import collect
from ndbridge.testing._cases import support as s
from ndbridge.testing._cases.catalogue import case
from ndbridge.testing._cases.support import expect, expect_ones

_PREDICTOR = "ndbridge.models.paddle.predictor"
_IN_PROCESS = {"kernels": "paddle", "workers": "0"}


@case(1)
def buffer_collected_under_paddle(control: bool) -> None:
    _, predictor = s.load(s.row_sums_model(), _IN_PROCESS)
    array = s.borrowed(control)
    collect()
    expect_ones(s.predict(predictor, array).div(4))


@case(3)
def identity_output_aliases_input(control: bool) -> None:
    _, predictor = s.load(s.export_model(lambda _, x: x, [-1, 4]), _IN_PROCESS)
    if control:
        s.replace(_PREDICTOR, "_may_share", lambda *_: True)
        s.replace(_PREDICTOR, "_let_go", lambda *_: None)
        s.replace(_PREDICTOR, "_keep", lambda output: output)
    array = s.create(s.new_manager())
    output = s.predict(predictor, array)
    array.muli(0)
    expect_ones(output)


@case(5)
def export_outlives_model(control: bool) -> None:
    model, predictor = s.load(s.row_sums_model(), _IN_PROCESS)
    with model:
        ones = model.getNDManager().ones(java("ai.djl.ndarray.types.Shape")(2, 4))
        buffer = s.export(s.predict(predictor, ones), control)
    collect()
    expect(buffer.getFloat(), 4)


@case(6)
def next_run_overwrites_output(control: bool) -> None:
    if control:  # Keeps the outputs as they come, in the predictor's own memory.
        s.replace(_PREDICTOR, "_keep", lambda output: output)
    with ndbridge.load_model(s.row_sums_model(), options=_IN_PROCESS) as model:
        first = model.predict(np.ones((2, 4), np.float32))
        model.predict(np.zeros((2, 4), np.float32))
        expect(first, 4)


@case(6)
def model_writes_input(control: bool) -> None:
    folder = s.export_model(lambda paddle, x: paddle._C_ops.increment_(x, 1.0) * 2, [1])
    with ndbridge.load_model(folder, options=_IN_PROCESS) as model:
        if control:
            s.replace(_PREDICTOR, "_may_share", lambda *_: True)
        value = np.ones(1, np.float32)
        expect(model.predict(value), 4)
        expect(value, 1)


def _sum_rows(rows: Any, control: bool) -> None:
    with ndbridge.load_model(s.row_sums_model(), options=_IN_PROCESS) as model:
        if control:
            s.replace(_PREDICTOR, "_may_share", lambda *_: True)
            s.replace("ndbridge.kernels.paddle.tensors", "to_tensor", s.import_paddle().from_dlpack)
        expect(model.predict(rows), rows.sum(1, keepdims=True))


@case(6)
def strided_input_reaches_paddle(control: bool) -> None:
    _sum_rows(np.arange(16, dtype=np.float32).reshape(4, 4).T, control)


@case(6)
def broadcast_input_reaches_paddle(control: bool) -> None:
    row = np.asarray(ndbridge.NDManager().ones(4))
    _sum_rows(np.lib.stride_tricks.as_strided(row, (s.COUNT // 4, 4), (0, 4)), control)


def _convolution_model() -> Path:
    """Returns a model that only applies a leaky ReLU, after a convolution that changes nothing."""

    def network(paddle: Any, x: Any) -> Any:
        same = paddle.nn.Conv2D(
            1, 1, 1, weight_attr=paddle.nn.initializer.Constant(1), bias_attr=False
        )
        return paddle.nn.functional.leaky_relu(same(x), 0.5)

    return s.export_model(network, [-1, 1, -1, -1])


@case(10)
def crashing_fusion(control: bool) -> None:
    options = {**_IN_PROCESS, "enableMKLDNN": control}  # Which turns on all of Paddle's fusions.
    with ndbridge.load_model(_convolution_model(), options=options) as model:
        expect(model.predict(np.array([[[[-1, 2]]]], np.float32)), [-0.5, 2])
