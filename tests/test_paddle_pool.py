"""Paddle's predictors: pooled, parallel, and freed with their model."""

import shutil
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ndbridge.errors import ModelError
from ndbridge.models import loading
from ndbridge.models.interface import Request
from ndbridge.models.paddle import native
from support import ROOT, output_of, python_command, run
from support.models import convolved

IMAGE = np.random.default_rng(0).random((1, 3, 6, 7), "f4")


def load(folder, **options):
    return loading.load(Request(folder, None, None, options, None)).runner


def predict(model, array):
    return model.open_session(None)([array], [()])[0].array


def pool_of(model):
    (pool,) = model._pools.values()
    return pool


def runs_in_paddle():
    return sum(f.f_code is native.EntryPoints.run.__code__ for f in sys._current_frames().values())


@pytest.mark.parametrize("names", [("conv",), ("conv", "narrow")])
def test_two_runs_are_in_paddle_at_once_while_python_goes_on(zoo, names):
    models, seen = [load(zoo / name) for name in names], threading.Event()
    image = np.ones((1, 3, 600, 600), "f4")

    def keep_predicting(model):
        while not seen.is_set():
            predict(model, image)

    with ThreadPoolExecutor() as threads:
        jobs = [threads.submit(keep_predicting, model) for model in (models[0], models[-1])]
        deadline = time.monotonic() + 60
        while (count := runs_in_paddle()) < 2 and time.monotonic() < deadline:
            time.sleep(0.001)
        seen.set()
    assert (count, [job.result() for job in jobs]) == (2, [None, None])


def test_sessions_own_no_predictor_and_the_pool_keeps_its_limit(zoo):
    model = load(zoo / "conv", predictors="2")
    for session in [model.open_session(None) for _ in range(20)]:
        session([IMAGE], [()])
    assert len(pool_of(model)._all) == 1
    with ThreadPoolExecutor(8) as threads:
        for n, result in enumerate(threads.map(lambda n: predict(model, IMAGE * n), range(200))):
            np.testing.assert_allclose(result, convolved(IMAGE * n), atol=1e-3)
    assert len(pool_of(model)._all) <= 2


def test_dropping_a_model_frees_its_predictors_at_once_and_their_threads_are_reused(zoo):
    counts = []
    for _ in range(3):
        model = load(zoo / "conv")
        predict(model, IMAGE)
        freed = weakref.ref(pool_of(model)._all[0]._predictor)
        del model
        assert freed() is None
        counts.append(threading.active_count())
    assert counts[2] <= counts[0]


def test_a_model_that_changes_its_parameters_has_one_state(zoo):
    model = load(zoo / "counter")
    with ThreadPoolExecutor(4) as threads:
        totals = threads.map(lambda _: predict(model, np.ones(1, "f4")).item(), range(100))
    assert sorted(totals) == list(range(1, 101))


def test_files_that_change_after_loading_are_not_read_again(zoo, tmp_path):
    folder = shutil.copytree(zoo / "conv", tmp_path / "conv")
    model = load(folder)
    weights = folder / "inference.pdiparams"
    weights.write_bytes(weights.read_bytes()[:-16] + bytes(16))
    with ThreadPoolExecutor(4) as threads:
        for result in threads.map(lambda _: predict(model, IMAGE), range(100)):
            np.testing.assert_allclose(result, convolved(IMAGE), atol=1e-5)
    with pytest.raises(ModelError, match="has changed since it was loaded"):
        predict(model, IMAGE * np.float32("nan"))  # Which needs a predictor without oneDNN.


def test_without_the_entry_points_runs_hold_the_gil_and_one_line_says_so(zoo, caplog, monkeypatch):
    monkeypatch.setattr(native, "_RUN", "no_such_function")
    native.entry_points.cache_clear()
    try:
        for _ in range(2):
            result = predict(load(zoo / "conv"), IMAGE)
            np.testing.assert_allclose(result, convolved(IMAGE), atol=1e-5)
    finally:
        native.entry_points.cache_clear()
    assert caplog.text.count("will hold the GIL") == 1


def test_runs_beside_loading_failing_and_closing(paddle_models):
    """`make paddle-stress` runs this for longer, and shows a crash without private contexts."""
    done = run(sys.executable, ROOT / "tests" / "paddle_stress.py", 2000, paddle_models)
    assert "2000 right predictions" in output_of(done)


EXIT_WHILE_RUNNING = """
    import atexit, sys, threading, pathlib, numpy, paddle
    atexit.register(lambda: print(session([numpy.ones((1, 3, 9, 9), "f4")], [()])[0].array.ndim))
    atexit.register(lambda: print([thread.join() for thread in threads]))
    from ndbridge.models import interface, loading
    request = interface.Request(pathlib.Path(sys.argv[1]), None, None, {}, None)
    session, busy = loading.load(request).runner.open_session(None), threading.Barrier(3)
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


def test_at_exit_daemon_threads_leave_paddle_and_the_exiting_thread_still_predicts(paddle_models):
    done = run(*python_command(EXIT_WHILE_RUNNING, paddle_models / "pdmodel" / "conv"))
    assert output_of(done).splitlines() == ["[None, None]", "4"]
