"""What ONNX Runtime does to memory and to the process, if nothing stops it."""

import importlib.util
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import ndbridge
from ndbridge.jvm.driving.interop import java
from ndbridge.memory.dtypes import Array
from ndbridge.testing import collect
from ndbridge.testing._cases import support as s
from ndbridge.testing._cases.catalogue import case
from ndbridge.testing._cases.support import expect, expect_ones

_SESSION = "ndbridge.models.onnx.session"
_ROW_SUMS = "(float[n, 4] x) => (float[n, 1] y) { y = MatMul(x, ones) }"


def _model(graph: str, *, is_external: bool = False, **weights: Array) -> Path:
    """Saves a graph that is given in ONNX's text form, and returns its folder."""
    if not importlib.util.find_spec("onnxruntime"):
        raise s.UnavailableError("needs ONNX Runtime")
    import onnx.parser

    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 19]> model {graph}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(x, n) for n, x in weights.items())
    folder = s.scratch_folder()
    onnx.save(model, folder / "model.onnx", save_as_external_data=is_external, location="weights")
    return folder


def _row_sums() -> Path:
    return _model(_ROW_SUMS, ones=np.ones((4, 1), np.float32))


@case(1)
def buffer_collected_under_onnx_runtime(control: bool) -> None:
    _, predictor = s.load(_row_sums())
    array = s.borrowed(control)
    collect()
    expect_ones(s.predict(predictor, array).div(4))


@case(4)
def weights_file_changes_under_onnx_runtime(control: bool) -> None:
    graph = "(int64[n] x) => (float[n] y) { y = Gather(table, x) }"
    folder = _model(graph, is_external=True, table=np.ones(1 << 20, np.float32))
    if control:  # Given the path, the runtime maps the file into memory.
        from ndbridge.models.onnx.session import onnxruntime

        s.require_posix()
        path = folder / "model.onnx"
        s.replace(_SESSION, "_open", lambda *_: onnxruntime().InferenceSession(path))
    with ndbridge.load_model(folder) as model:
        (folder / "weights").write_bytes(b"")
        expect(model.predict(np.array([1 << 19])), 1)


@case(5)
def export_outlives_onnx_model(control: bool) -> None:
    model, predictor = s.load(_row_sums())
    with model:
        ones = model.getNDManager().ones(java("ai.djl.ndarray.types.Shape")(2, 4))
        buffer = s.export(s.predict(predictor, ones), control)
    collect()
    expect(buffer.getFloat(), 4)


@case(7)
def input_closed_during_onnx_run(control: bool) -> None:
    is_inside, is_closed = threading.Event(), threading.Event()
    _, predictor = s.load(_row_sums())
    from ndbridge.models.onnx.session import GraphSession

    run = GraphSession.run

    def run_late(session: GraphSession, arrays: Sequence[Array]) -> list[Any]:
        is_inside.set()
        is_closed.wait()
        return run(session, arrays)

    s.replace(_SESSION, "GraphSession.run", run_late)
    array = s.borrowed(control)
    with ThreadPoolExecutor() as pool:
        result = pool.submit(s.predict, predictor, array)
        is_inside.wait()
        array.close()
        collect()
        is_closed.set()
        expect_ones(result.result().div(4))


def _refuses(folder: Path, control: bool, *arrays: Array) -> None:
    if control:
        s.replace("ndbridge.programs.guards", "guard", lambda *_: None)
    with ndbridge.load_model(folder) as model:
        try:
            answer = model.predict(*arrays)
        except ValueError:
            return
    raise s.CorruptionError(f"the model answered {answer}")


@case(10)
def picture_smaller_than_its_pooling(control: bool) -> None:
    graph = """(float[n, 1, h, w] x) => (float[n, 16, 1, 1] y) {
        wide = Conv(x, filters)
        pooled = MaxPool<kernel_shape = [3, 3]>(wide)
        y = GlobalAveragePool(pooled)
    }"""
    folder = _model(graph, filters=np.ones((16, 1, 1, 1), np.float32))
    _refuses(folder, control, np.ones((1, 1, 2, 2), np.float32))


@case(10)
def smallest_integer_divided(control: bool) -> None:
    folder = _model("(int64[n] a, int64[n] b) => (int64[n] y) { y = Div(a, b) }")
    _refuses(folder, control, np.array([-(2**63)]), np.array([-1]))


@case(10)
def empty_batch_reaches_lstm(control: bool) -> None:
    graph = "(float[t, n, 2] x) => (float[t, 1, n, 2] y) { y = LSTM<hidden_size = 2>(x, w, w) }"
    _refuses(
        _model(graph, w=np.ones((1, 8, 2), np.float32)), control, np.ones((3, 0, 2), np.float32)
    )
