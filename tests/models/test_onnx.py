"""Models in .onnx files, and how a model's runtime is chosen."""

import shutil
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import ndbridge
from ndbridge.memory.dtypes import BFLOAT16, cast
from ndbridge.models import loading
from ndbridge.models.interface import Request
from ndbridge.models.onnx import cores, session
from support import djl, java_command, models, output_of, run
from support.onnx_models import save

pytestmark = pytest.mark.usefixtures("java")

ROWS = np.arange(8, dtype="f4").reshape(2, 4)
WEIGHT = np.arange(1200, dtype="f4").reshape(4, 300)
DENSE = "(float[n, 4] x) => (float[n, 300] y) { y = MatMul(x, w) }"


def predict(path, *inputs, **options):
    with ndbridge.load_model(path, options=options) as model:
        return model.predict(*inputs)


@pytest.mark.parametrize("external", [None, "权重.bin"])
@pytest.mark.parametrize("form", ["file", "folder", "zip", "gztar", "links"])
def test_a_model_loads_as_people_have_it(tmp_path, form, external):
    file = save(tmp_path / "top" / "onnx" / "模型 #1.onnx", DENSE, external=external, w=WEIGHT)
    (tmp_path / "top" / "config.json").write_text("{}")
    (file.parent / f"._{file.name}").write_text("left by macOS")
    path = {"file": file, "folder": tmp_path / "top", "links": tmp_path / "links"}.get(form)
    if form == "links":  # As in a model hub's cache.
        path.mkdir()
        for each in file.parent.iterdir():
            (path / each.name).symlink_to(each)
    path = path or shutil.make_archive(tmp_path / "archive", form, tmp_path / "top")
    np.testing.assert_equal(predict(path, ROWS), ROWS @ WEIGHT)


@pytest.mark.slow
def test_java_loads_one_with_no_option(tmp_path):
    graph = "(float[n, 4] x) => (float[n, 4] y) { y = Add(x, x) }"
    file = save(tmp_path / "model.onnx", graph)
    for path in (file, tmp_path):
        done = run(*java_command("RunModel", path.as_uri()))
        assert output_of(done) == "[2.0, 2.0, 2.0, 2.0]\n" * 2


def test_inputs_are_described_bound_by_name_and_checked(tmp_path):
    graph = "(float[n, 2] a, float[n, 2] b) => (float[n, 2] y) { y = Sub(a, b) }"
    with ndbridge.load_model(save(tmp_path / "model.onnx", graph)) as model:
        assert model.inputs[0] == ("a", (-1, 2), np.float32)
        assert model.predict_named(b=[[1, 1]], a=[[3, 5]])["y"].tolist() == [[2, 4]]
        for message, *inputs in [
            (r"b must have shape \(-1, 2\), not \(2, 4\)", ROWS[:, :2], ROWS),
            ("a must have dtype float32", np.ones((1, 2)), ROWS[:, :2]),
            ("its Sub fails", np.ones((3, 2), "f4"), ROWS[:, :2]),
        ]:
            with pytest.raises(ValueError, match=message):
                model.predict(*inputs)


def test_a_negative_index_keeps_onnxs_meaning(tmp_path):
    file = save(
        tmp_path / "m.onnx", "(int64[n] i) => (float[n, 300] y) { y = Gather(w, i) }", w=WEIGHT
    )
    np.testing.assert_equal(predict(file, np.array([-1])), WEIGHT[-1:])
    with pytest.raises(ValueError, match="its Gather fails"):
        predict(file, np.array([4]))


def test_texts_bfloat16_lists_and_a_classifiers_maps(tmp_path):
    graph = """(string[n] s, bfloat16[n] h, float[n, 2] x) =>
        (string[n] t, bfloat16[n] g, seq(float[]) parts, seq(map(int64, float[])) scores) {
        t = Identity(s)
        g = Identity(h)
        parts = SplitToSequence<axis = 1>(x)
        scores = ai.onnx.ml.ZipMap<classlabels_int64s = [3, 7]>(x)
    }"""
    texts, halves = np.array(["中", ""], object), cast(np.float32([1, 2.5]), BFLOAT16)
    with ndbridge.load_model(save(tmp_path / "model.onnx", graph)) as model:
        outputs = model.predict_named(texts, halves, ROWS[:, :2])
    parts = {"parts.0": ROWS[:, :1], "parts.1": ROWS[:, 1:2]}
    np.testing.assert_equal(outputs, {"t": texts, "g": halves, **parts, "scores": ROWS[:, :2]})


def test_nodes_out_of_order_and_weights_listed_as_inputs(tmp_path):
    graph = "(float[n, 4] x, float[4, 300] w) => (float[n, 300] y) { y = Neg(z) z = MatMul(x, w) }"
    np.testing.assert_equal(
        predict(save(tmp_path / "m.onnx", graph, w=WEIGHT), ROWS), -ROWS @ WEIGHT
    )


@pytest.mark.parametrize("name", ["model.onnx", "weights"])
@pytest.mark.parametrize("keep", [0, 30, -1])
def test_a_truncated_file_is_refused(tmp_path, name, keep):
    save(tmp_path / "model.onnx", DENSE, external="weights", w=WEIGHT)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:keep])
    with pytest.raises(ndbridge.MalformedModelError, match=f"{name} is truncated"):
        ndbridge.load_model(tmp_path)


def test_weights_that_are_missing_or_outside_the_folder_are_refused(tmp_path):
    file = save(tmp_path / "model" / "model.onnx", DENSE, external="weights", w=WEIGHT)
    (file.parent / "weights").rename(tmp_path / "weights")
    with pytest.raises(FileNotFoundError, match=r"are missing: .*weights"):
        ndbridge.load_model(file)
    model = onnx.load(file, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../weights"
    file.write_bytes(model.SerializeToString())
    with pytest.raises(ndbridge.MalformedModelError, match="outside its folder"):
        ndbridge.load_model(file)


def test_an_op_that_the_runtime_lacks_is_named(tmp_path):
    file = save(tmp_path / "model.onnx", "(float[n] x) => (float[n] y) { y = Juggle(x) }")
    with pytest.raises(ndbridge.MalformedModelError, match=r"cannot load.*Juggle"):
        ndbridge.load_model(file)


def test_a_damaged_node_is_refused(tmp_path):
    file = save(tmp_path / "model.onnx", "(float[n] x) => (float[n] y) { y = Conv(x) }")
    with pytest.raises(ndbridge.MalformedModelError, match="one of its nodes is damaged"):
        ndbridge.load_model(file)


@pytest.mark.parametrize("name", [b"source", b"middle", b"Relu", b"alpha", b"ours"])
def test_a_name_that_is_not_utf_8_is_refused(tmp_path, name):
    nodes = "middle = Relu(source) z = Elu<alpha = 2.0>(middle) y = ours.Neg(z)"
    file = save(tmp_path / "model.onnx", f"(float[n] source) => (float[n] y) {{ {nodes} }}")
    file.write_bytes(file.read_bytes().replace(name, b"\xff" + name[1:]))
    with pytest.raises(ndbridge.MalformedModelError, match="not UTF-8"):
        ndbridge.load_model(file)


def test_a_folder_that_nothing_recognises_says_what_it_holds_and_what_would_load(tmp_path):
    for name in ("model.safetensors", "config.json"):
        (tmp_path / name).write_text("{}")
    message = r"holds config\.json, model\.safetensors.*inference\.json.*\.onnx.*runtime=python"
    with pytest.raises(FileNotFoundError, match=message):
        ndbridge.load_model(tmp_path)
    with pytest.raises(ValueError, match=r"must be one of .*paddle, .*onnx, .*python"):
        ndbridge.load_model(tmp_path, options={"runtime": "tf"})


def test_a_name_or_the_option_chooses_among_several_models(paddle_models, tmp_path):
    folder = shutil.copytree(paddle_models / "json" / "dense", tmp_path / "both")
    save(folder / "large.onnx", DENSE, w=WEIGHT)
    assert predict(folder, ROWS).shape == (2, 3)
    assert predict(folder, ROWS, runtime="onnx").shape == (2, 300)
    save(folder / "small.onnx", "(float[n, 4] x) => (float[n, 4] y) { y = Neg(x) }")
    with pytest.raises(ValueError, match=r"several models \(large.onnx, small.onnx\)"):
        predict(folder, ROWS, runtime="onnx")
    assert predict(folder / "small.onnx", ROWS).shape == (2, 4)


def test_a_model_runs_in_workers_and_not_on_a_gpu_that_is_not_there(tmp_path):
    file = save(tmp_path / "model.onnx", DENSE, w=WEIGHT)
    np.testing.assert_equal(predict(file, ROWS, workers=1), ROWS @ WEIGHT)
    with pytest.raises(ValueError, match="install onnxruntime-gpu"):
        loading.load(Request(file, None, None, {}, 0))


def test_a_java_array_is_read_in_place_and_an_output_is_a_copy(
    tmp_path, java, jmanager, monkeypatch
):
    fed, readable = [], session._readable
    graph = "(float[n, 4] x) => (float[n, 4] x) {}"
    with java("ai.djl.Model").newInstance("model", "NDBridge") as model:
        model.load(save(tmp_path / "model.onnx", graph))
        monkeypatch.setattr(session, "_readable", lambda x: fed.append(readable(x)) or fed[-1])
        rows = djl.create(jmanager, ROWS)
        predictor = model.newPredictor(java("ai.djl.translate.NoopTranslator")())
        output = predictor.predict(djl.ndlist(rows)).head()
        assert np.shares_memory(fed[0], np.asarray(ndbridge.from_java(rows)))
        rows.muli(0)
        np.testing.assert_equal(djl.read(output), ROWS)


def test_the_runtime_has_its_own_copy_of_the_weights_and_ends_with_the_model(tmp_path, monkeypatch):
    """The arrays that it was given are gone by the first run."""
    given, write = [], session.onnx_format.write

    def noting(program):
        content, weights = write(program)
        given.extend(copies := [x.copy() for x in weights.values()])
        return content, dict(zip(weights, copies, strict=True))

    monkeypatch.setattr(session.onnx_format, "write", noting)
    graph = "(int64[n] i) => (float[n, 300] y) { y = Gather(w, i) }"
    model = loading.load(Request(save(tmp_path / "m.onnx", graph, w=WEIGHT), None, None, {}, None))
    given[0][:] = 0
    np.testing.assert_equal(model.runner.open_session(None)([np.arange(4)], [()])[0].array, WEIGHT)
    native = weakref.ref(model.runner._session._held[0])
    del model
    assert native() is None


def test_two_runs_are_in_the_runtime_at_once_while_python_goes_on(ocr_models):
    seen, inside = threading.Event(), session.onnxruntime().InferenceSession.run.__code__
    with ndbridge.load_model(ocr_models / "det") as model, ThreadPoolExecutor() as threads:

        def keep_predicting():
            while not seen.is_set():
                model.predict(np.ones((1, 3, 320, 320), "f4"))

        jobs, deadline = [threads.submit(keep_predicting) for _ in range(2)], time.time() + 60
        count = 0
        while count < 2 and time.time() < deadline:
            time.sleep(0.001)
            count = sum(frame.f_code is inside for frame in sys._current_frames().values())
        seen.set()
    assert (count, [job.result() for job in jobs]) == (2, [None, None])


def test_a_lone_caller_gets_all_cores_and_each_of_a_crowd_one(tmp_path, monkeypatch):
    library, threads, inside = session.onnxruntime(), [], threading.Barrier(1)
    run_natively = library.InferenceSession.run

    def noting(self, *arguments):
        threads.append(self.get_session_options().intra_op_num_threads)
        inside.wait(60)
        return run_natively(self, *arguments)

    monkeypatch.setattr(session, "usable_cores", lambda: 2)
    monkeypatch.setattr(library.InferenceSession, "run", noting)
    monkeypatch.setattr(cores._Callers, "crowded_until", 0)
    with ndbridge.load_model(save(tmp_path / "model.onnx", DENSE, w=WEIGHT)) as model:
        model.predict(ROWS)
        inside = threading.Barrier(2)
        with ThreadPoolExecutor(2) as callers:
            np.testing.assert_equal(
                list(callers.map(model.predict, [ROWS] * 2)), [ROWS @ WEIGHT] * 2
            )
    assert (threads[0], min(threads[1:])) == (2, 1)


@pytest.mark.parametrize("name", ["v4 det", "v4 cls", "v4 rec", "v6 det", "v6 rec"])
def test_ocr_models_give_the_answers_of_the_runtime_alone(name):
    file = models.fetch_onnx_ocr()[name]
    image = (
        np.random.default_rng(0).normal(size=(2, 3, 64 if "det" in name else 48, 192)).astype("f4")
    )
    (expected,) = session.onnxruntime().InferenceSession(file).run(None, {"x": image})
    np.testing.assert_allclose(predict(file, image), expected, atol=1e-4)
    assert np.float32(1e-40) * np.float32(2) > 0, "this thread now flushes small numbers to zero"
