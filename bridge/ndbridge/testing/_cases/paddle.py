"""What Paddle's predictor does to memory, and to other predictors, if nothing stops it."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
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


@case(1)
def buffer_collected_under_paddle(control: bool) -> None:
    _, predictor = s.load(s.row_sums_model())
    array = s.borrowed(control)
    collect()
    expect_ones(s.predict(predictor, array).div(4))


@case(3)
def identity_output_aliases_input(control: bool) -> None:
    _, predictor = s.load(s.export_model(lambda _, x: x, [-1, 4]))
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
    model, predictor = s.load(s.row_sums_model())
    with model:
        ones = model.getNDManager().ones(java("ai.djl.ndarray.types.Shape")(2, 4))
        buffer = s.export(s.predict(predictor, ones), control)
    collect()
    expect(buffer.getFloat(), 4)


@case(6)
def next_run_overwrites_output(control: bool) -> None:
    if control:  # Takes outputs as tensors, which are the predictor's own memory, and keeps them.
        s.import_paddle()
        s.replace(_PREDICTOR, "can_release_gil", lambda *_: False)
        s.replace(_PREDICTOR, "_keep", lambda output: output)
    with ndbridge.load_model(s.row_sums_model(), options={"enableMKLDNN": False}) as model:
        first = model.predict(np.ones((2, 4), np.float32))
        model.predict(np.zeros((2, 4), np.float32))
        expect(first, 4)


@case(6)
def model_writes_input(control: bool) -> None:
    folder = s.export_model(lambda paddle, x: paddle._C_ops.increment_(x, 1.0) * 2, [1])
    with ndbridge.load_model(folder) as model:
        if control:
            s.replace(_PREDICTOR, "_may_share", lambda *_: True)
        value = np.ones(1, np.float32)
        expect(model.predict(value), 4)
        expect(value, 1)


def _sum_rows(rows: Any, control: bool) -> None:
    with ndbridge.load_model(s.row_sums_model()) as model:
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


def _convolution_model(old: bool) -> Path:
    """Returns a model that only applies a leaky ReLU, after a convolution that changes nothing."""

    def network(paddle: Any, x: Any) -> Any:
        same = paddle.nn.Conv2D(
            1, 1, 1, weight_attr=paddle.nn.initializer.Constant(1), bias_attr=False
        )
        return paddle.nn.functional.leaky_relu(same(x), 0.5)

    return s.export_model(network, [-1, 1, -1, -1], old)


@case(10)
def crashing_fusion(control: bool) -> None:
    options = {"enableMKLDNN": True} if control else {}  # Which runs oneDNN's passes unchecked.
    with ndbridge.load_model(_convolution_model(old=False), options=options) as model:
        expect(model.predict(np.array([[[[-1, 2]]]], np.float32)), [-0.5, 2])


@case(10, is_race=True)
def parallel_runs_beside_loading(control: bool) -> None:
    folder, done = _convolution_model(old=True), threading.Event()
    options = {"enableMKLDNN": True, "predictors": 4}
    if control:  # All predictors then share Paddle's one cache of kernels.
        s.replace("ndbridge.models.paddle.native", "EntryPoints.enter_context", lambda _: None)

    def keep_predicting(model: ndbridge.Model) -> None:
        sizes = itertools.cycle(range(1, 40))
        while not done.is_set():
            expect(model.predict(np.ones((1, 1, 32, next(sizes)), np.float32)), 1)

    with ndbridge.load_model(folder, options=options) as model, ThreadPoolExecutor() as pool:
        runs = [pool.submit(keep_predicting, model) for _ in range(4)]
        try:
            for _ in range(100):
                ndbridge.load_model(folder, options=options).close()
        finally:
            done.set()
        for run in runs:
            if run.exception() is not None:
                raise s.CorruptionError(run.exception())
