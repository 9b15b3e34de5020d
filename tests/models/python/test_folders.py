"""Models that are a model.py, in this process and in workers."""

import os
import signal
import subprocess
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ndbridge
from support import environment, java_command, output_of, run

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("java")]

X = np.arange(3, dtype="f4")


def write(folder, predict, **modules):
    """Writes a model whose callable has the body `predict`."""
    folder.mkdir(parents=True, exist_ok=True)
    head = "import ctypes, logging, os, sys, time, numpy as np\nkept = []\n"
    head += "def load(model_dir, options):\n  def predict(*inputs):\n"
    body = textwrap.indent(textwrap.dedent(predict), "    ")
    (folder / "model.py").write_text(f"{head}{body}\n  return predict\n")
    for name, source in modules.items():
        (folder / f"{name}.py").write_text(source)
    return folder


@pytest.fixture(params=[0, 1], ids=["in process", "in a worker"])
def load(request, tmp_path):
    models = []

    def load(predict, name="model", **modules):
        folder = write(tmp_path / name, predict, **modules)
        options = {"runtime": "python", "workers": request.param, "scale": 3}
        models.append(ndbridge.load_model(folder, options=options))
        return models[-1]

    yield load
    for model in models:
        model.close()


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().split()[2] != "Z"


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_model_py_runs_only_when_asked(tmp_path):
    (tmp_path / "model.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(FileNotFoundError, match="only with the option runtime=python"):
        ndbridge.load_model(tmp_path)
    assert not (tmp_path / "ran").exists()
    with pytest.raises(ndbridge.MalformedModelError, match="must define load"):
        ndbridge.load_model(tmp_path, options={"runtime": "python"})


def test_arrays_strings_options_and_names(load):
    model = load("""
        x, words = inputs
        return {"scaled": x * int(options["scale"]), "loud": np.array([w.upper() for w in words])}
    """)
    named = model.predict_named(X, np.array(["é", "b"]))
    np.testing.assert_equal(named, {"scaled": X * 3, "loud": np.array(["É", "B"], object)})


def test_inputs_and_fresh_outputs_are_not_copied(tmp_path):
    folder = write(
        tmp_path, "y = inputs[0] + 1\nreturn y, np.array([inputs[0].ctypes.data, y.ctypes.data])"
    )
    with ndbridge.load_model(folder, options={"runtime": "python"}) as model:
        y, addresses = model.predict(X)
    assert addresses.tolist() == [X.ctypes.data, y.ctypes.data]


def test_a_model_may_keep_inputs_and_reuse_its_output(load):
    model = load("""
        kept.extend([inputs[0]] if kept else [np.zeros(3), inputs[0]])
        kept[0][:] = sum(kept[1:])
        return kept[0][:], kept[0]
    """)
    results = [model.predict(X * n) for n in (1, 2)]
    np.testing.assert_equal(results, [(X, X), (X * 3, X * 3)])


def test_a_dlpack_producer_is_a_result(load):
    model = load(
        "import ndbridge\nreturn ndbridge.NDManager().create(inputs[0], 'bfloat16').to_type('f8')"
    )
    np.testing.assert_equal(model.predict(X), X)


def test_modules_of_one_name_do_not_collide(load):
    body = "import helper\nfrom helper import N\nreturn np.array([helper.N, N])"
    models = [load(body, f"m{n}", helper="from deeper import N", deeper=f"N = {n}") for n in (1, 2)]
    assert [model.predict(X).tolist() for model in models] == [[1, 1], [2, 2]]


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ("1 / 0", r'(?s)model.py", line \d+, in predict.*ZeroDivisionError'),
        ("sys.exit(3)", "SystemExit: 3"),
        ("return object()", "the model's result .*object"),
    ],
)
def test_a_failure_is_one_calls_own(load, failure, message):
    model = load(f"if inputs[0].size == 1: {failure}\nreturn inputs[0]")
    with pytest.raises(ndbridge.ModelError, match=message):
        model.predict(X[:1])
    np.testing.assert_equal(model.predict(X), X)


@pytest.mark.parametrize("workers", [0, 1])
def test_from_java_logs_reach_slf4j_and_exit_does_not_end_the_jvm(tmp_path, workers):
    write(tmp_path, "logging.getLogger('mine').info('50% there')\nnp.zeros(1) / 0\nsys.exit(4)")
    done = run(*java_command("RunModel", tmp_path.as_uri(), "runtime=python", f"workers={workers}"))
    assert output_of(done).count("EngineException: the model failed") == 2
    assert done.stderr.count("INFO mine - 50% there") == 2


def test_a_paddle_model_runs_in_workers(zoo):
    rows = np.ones((2, 4), "f4")
    with ndbridge.load_model(zoo / "dense", options={"workers": 1}) as model:
        with pytest.raises(ValueError, match="must have shape"):
            model.predict(rows.T)
        assert model.predict(rows).tolist() == [[19, 23, 27]] * 2


FRAGILE = """
    if inputs[0].size == 1: ctypes.string_at(0)
    if inputs[0].size == 2: time.sleep(600)
    return np.array([os.getpid()])
"""


def test_a_dead_worker_fails_its_own_call_and_is_replaced(tmp_path):
    options = {"runtime": "python", "workers": 1, "timeout": 6}  # A new worker starts in it.
    with ndbridge.load_model(write(tmp_path, FRAGILE), options=options) as model:
        results = [model.predict(X)]
        for size, reason in [(1, "died of SIGSEGV"), (2, "time limit of 6.0 s")]:
            with pytest.raises(ndbridge.ModelError, match=reason):
                model.predict(X[:size])
            results.append(model.predict(X))
        os.kill(results[-1].item(), signal.SIGKILL)
        os.waitid(os.P_PID, results[-1].item(), os.WEXITED | os.WNOWAIT)  # All its threads too.
        results.append(model.predict(X))
    pids = {result.item() for result in results}
    assert len(pids) == 4
    assert not any(map(is_running, pids))


def test_two_workers_run_at_once(java, tmp_path):
    """Each call returns only when it has seen the other's mark."""
    body = """
        open(f"{model_dir}/{os.getpid()}.mark", "w").close()
        while sum(name.endswith(".mark") for name in os.listdir(model_dir)) < 2: time.sleep(0.01)
        return inputs[0]
    """
    options = {"runtime": "python", "workers": 2, "timeout": 60}
    with ndbridge.load_model(write(tmp_path, body), options=options) as model:
        np.testing.assert_equal(
            list(ThreadPoolExecutor(2).map(model.predict, [X, X + 1])), [X, X + 1]
        )


def test_kill_9_of_the_jvm_leaves_nothing(tmp_path):
    # PyDLL keeps the GIL, as Paddle's predictor does.
    write(tmp_path, "print(os.getpid(), flush=True)\nctypes.PyDLL(None).sleep(600)")
    segments = set(os.listdir("/dev/shm"))
    command = map(str, java_command("RunModel", tmp_path.as_uri(), "runtime=python", "workers=1"))
    with subprocess.Popen(list(command), env=environment(), stdout=subprocess.PIPE) as jvm:
        worker = int(jvm.stdout.readline())
        jvm.kill()
    wait_until(lambda: not is_running(worker))
    assert set(os.listdir("/dev/shm")) <= segments
