"""Programs that are not compiled run on Paddle, by default in workers."""

import os
import re
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ndbridge import cli
from ndbridge.errors import ModelError
from ndbridge.kernels.paddle import loader
from ndbridge.models import loading
from ndbridge.models.interface import Call, Request
from ndbridge.models.paddle import embeddings, predictor, reading
from ndbridge.models.paddle.files import ModelFiles, find_program
from ndbridge.models.workers.process import WorkerProcess
from support import output_of, python_command, run
from support.models import convolved

pytestmark = pytest.mark.slow

IMAGE = np.random.default_rng(0).random((1, 3, 6, 7), "f4")


def load(folder, **options):
    model = loading.load(Request(folder, None, None, options, None)).new_predictor(None)
    return lambda array, lod=(): model.predict(Call([array], (), [lod]), "arrays")[0].array


@pytest.fixture
def workers(monkeypatch):
    """The processes of the workers that have started."""
    started, start = [], WorkerProcess.__init__

    def noting(self, *args):
        start(self, *args)
        started.append(self._process)

    monkeypatch.setattr(WorkerProcess, "__init__", noting)
    return started


def test_an_op_with_no_rule_runs_in_a_worker_and_one_line_says_why(zoo, caplog, workers):
    predict = load(zoo / "ruleless")
    for _ in range(3):
        np.testing.assert_allclose(predict(IMAGE), convolved(IMAGE), atol=1e-5)
    (record,) = caplog.records
    assert "runs on Paddle itself, because its op thresholded_relu has no rule" in record.message
    (worker,) = workers
    del predict
    assert worker.poll() is not None


def test_a_dtype_that_onnx_runtime_lacks_is_left_to_paddle(zoo, caplog):
    np.testing.assert_allclose(load(zoo / "doubles")(np.array([-1e-3])), np.expm1(-1e-3), 1e-12)
    assert "because ONNX Runtime does not take it" in caplog.text


def test_workers_start_as_callers_need_them_up_to_the_limit(paddle_models, workers):
    predict, deadline = load(paddle_models / "json" / "ruleless", predictors="2"), time.time() + 120
    with ThreadPoolExecutor(6) as threads:
        while len(workers) < 2 and time.time() < deadline:
            list(threads.map(predict, [IMAGE] * 12))
        for n, result in enumerate(threads.map(lambda n: predict(IMAGE * n), range(200))):
            np.testing.assert_allclose(result, convolved(IMAGE * n), atol=1e-3)
    assert len(workers) == 2


@pytest.mark.parametrize(("options", "count"), [({}, 1), ({"workers": "0"}, 0)])
def test_the_route_can_be_chosen_and_is_then_taken_in_silence(zoo, caplog, workers, options, count):
    predict = load(zoo / "conv", kernels="paddle", **options)
    np.testing.assert_allclose(predict(IMAGE), convolved(IMAGE), atol=1e-5)
    assert (len(workers), caplog.records) == (count, [])


def test_a_compiled_model_starts_no_worker_even_for_a_bad_input(zoo, workers):
    predict = load(zoo / "conv", enableMKLDNN="true")
    with pytest.raises(ValueError, match="must have shape"):
        predict(IMAGE[:, :2])
    assert (predict(IMAGE).shape, workers) == ((1, 4, 4, 5), [])


def test_a_model_that_changes_its_parameters_has_one_state(zoo, caplog):
    predict = load(zoo / "counter")
    with ThreadPoolExecutor(4) as threads:
        totals = threads.map(lambda _: predict(np.ones(1, "f4")).item(), range(100))
    assert sorted(totals) == list(range(1, 101))
    assert "because it changes its own parameters" in caplog.text


def test_no_worker_answers_with_weights_that_have_changed(paddle_models, tmp_path, workers):
    folder = shutil.copytree(paddle_models / "json" / "conv", tmp_path / "conv")
    compiled, on_paddle = load(folder), load(folder, kernels="paddle")
    weights = folder / "inference.pdiparams"
    weights.write_bytes(weights.read_bytes()[:-16] + bytes(16))
    np.testing.assert_allclose(on_paddle(IMAGE), convolved(IMAGE), atol=1e-5)
    os.kill(workers[0].pid, signal.SIGKILL)
    workers[0].wait()
    for predict, lod in ((on_paddle, ()), (compiled, [[0, 1]])):
        with pytest.raises(ModelError, match="has changed since it was loaded"):
            predict(IMAGE, lod)


def test_without_its_twin_a_padded_embedding_takes_any_id(zoo, monkeypatch):
    monkeypatch.setattr(embeddings, "with_checked_ids", lambda content, is_json: content)
    assert load(zoo / "padded", kernels="paddle", workers="0")(np.array([100])).shape == (1, 16)


def test_an_input_is_shared_only_with_ops_that_just_read_it(zoo):
    def shared(name):
        files = ModelFiles.of(find_program(Request(zoo / name, None, None, {}, None)))
        return predictor.only_read(reading.read_program(files))

    assert (shared("pair"), shared("reshape")) == ({"x"}, set())


def test_a_release_before_3_3_is_refused(monkeypatch):
    monkeypatch.setattr(loader.import_paddle("This test needs"), "__version__", "3.2.2")
    with pytest.raises(NotImplementedError, match=r"3\.3 or later.* has 3\.2\.2"):
        loader._import.__wrapped__()


@pytest.mark.usefixtures("java")
@pytest.mark.parametrize(
    ("name", "inputs", "option", "verdict"),
    [
        ("conv", {"image": IMAGE}, "false", r" +[\d.]+ ms +largest difference (0|.*e-0[6-9])\n"),
        ("tripled", {"y": [10, 20], "x": [1, 2]}, "true", r" +[\d.]+ ms +largest difference 44"),
        ("leaky", {"image": IMAGE}, "true", " +fails: .*SIGSEGV"),
    ],
)
def test_compare_shows_both_routes(paddle_models, tmp_path, capsys, name, inputs, option, verdict):
    np.savez(tmp_path / "in.npz", **inputs)
    command = ["run", paddle_models / "json" / name, tmp_path / "in.npz", "--compare"]
    assert cli.main([*map(str, command), "--option", f"enableMKLDNN={option}"]) == 0
    assert re.search(rf"compiled +[\d.]+ ms\nkernels=paddle{verdict}", capsys.readouterr().out)


EXIT_WHILE_RUNNING = """
    import atexit, os, sys, threading, pathlib, numpy
    atexit.register(lambda: print([thread.join() for thread in threads]))
    from ndbridge.models import interface, loading
    options = {"kernels": sys.argv[2], "workers": "0"}
    request = interface.Request(pathlib.Path(sys.argv[1]), None, None, options, None)
    session, busy = loading.load(request).runner.open_session(None), threading.Barrier(3)
    print("OMP_NUM_THREADS" in os.environ)
    def keep_predicting(image=numpy.ones((1, 3, 600, 600), "f4")):
        session([image], [()])
        busy.wait()
        while True:
            session([image], [()])
    threads = [threading.Thread(target=keep_predicting, daemon=True) for _ in range(2)]
    for thread in threads:
        thread.start()
    busy.wait()
"""


@pytest.mark.parametrize("kernels", ["onnx", "paddle"])
def test_other_libraries_keep_their_threads_and_at_exit_daemon_threads_leave(
    paddle_models, kernels
):
    done = run(*python_command(EXIT_WHILE_RUNNING, paddle_models / "pdmodel" / "conv", kernels))
    assert output_of(done).splitlines() == ["False", "[None, None]"]
