"""Waiting for a model: deadlines, interrupts, a full queue, merged calls, and their counts."""

import os
import queue
import signal
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jpype
import numpy as np
import pytest

import ndbridge
from ndbridge.jvm.hosting.classpath import engine_jars
from support import djl, output_of, python_command, run
from support.serving import wait_until

GATED = """
    import asyncio, os, pathlib, time
    calls = []

    def hold(name):
        (marks / "held").touch()
        while not (marks / name).exists():
            time.sleep(0.01)

    async def forever():
        try:
            (marks / "held").touch()
            await asyncio.sleep(600)
        finally:
            calls.append("cancelled")

    def items():
        try:
            yield 1
            hold("go")
            yield 2
        finally:
            (marks / "closed").touch()

    def endless():
        while True:
            yield "a"

    def call(source):
        calls.append(source)
        return eval(source)

    def load(folder, options):
        global marks
        marks = pathlib.Path(options["marks"])
        if (marks / "slow load").exists():
            hold("go")
        return call
"""


@pytest.fixture
def marks(tmp_path):
    yield tmp_path
    (tmp_path / "go").touch()


@pytest.fixture
def gated(java, serve, marks):
    """Gives a function that returns a predictor of a model that can be held, and its counts."""

    def gated(output="Object", **options):
        model = serve(GATED, ("String", output), marks=marks, **options)
        return model.newPredictor(), java("org.ndbridge.NDBridgeModels").countsOf(model)

    return gated


@pytest.fixture
def pool(marks):
    with ThreadPoolExecutor(300) as pool:
        yield pool
        (marks / "go").touch()


def cause_of(call, *args):
    with pytest.raises(jpype.JClass("ai.djl.translate.TranslateException")) as caught:
        call(*args)
    return str(caught.value.getCause().getClass().getSimpleName())


@pytest.fixture
def interrupt(java, pool):
    """Gives a function that interrupts a call once `is_ready`, and returns its failure's cause."""

    def interrupt(is_ready, call, *args):
        threads = queue.SimpleQueue()

        def work():
            threads.put(java("java.lang.Thread").currentThread())
            return cause_of(call, *args), java("java.lang.Thread").interrupted()

        outcome = pool.submit(work)
        wait_until(is_ready)
        threads.get().interrupt()
        return outcome.result(60)

    return interrupt


@pytest.mark.slow
def test_a_timeout_frees_running_and_waiting_callers_and_drops_the_waiting(gated, marks):
    predictor, counts = gated(timeout=2)
    assert cause_of(predictor.predict, "hold('go')") == "TimeoutException"
    assert cause_of(predictor.predict, "'dropped'") == "TimeoutException"
    assert (counts.getTimedOut(), counts.getRunning(), counts.isHealthy()) == (2, 1, False)
    (marks / "go").touch()
    wait_until(counts.isHealthy)
    assert "'dropped'" not in list(predictor.predict("calls"))


def test_an_interrupt_frees_the_caller_and_stays_set(gated, marks, interrupt):
    predictor, counts = gated()
    freed = ("InterruptedException", True)
    assert interrupt((marks / "held").exists, predictor.predict, "hold('go')") == freed
    assert interrupt(counts.getWaiting, predictor.predict, "'dropped'") == freed
    (marks / "go").touch()
    assert list(predictor.predict("calls")) == ["hold('go')", "calls"]
    assert (counts.getCancelled(), counts.getDone(), counts.getFailed()) == (2, 1, 0)


@pytest.mark.parametrize("threads", [1, 2])
def test_async_code_is_cancelled(gated, marks, interrupt, threads):
    predictor, counts = gated(threads=threads)
    interrupt((marks / "held").exists, predictor.predict, "forever()")
    wait_until(lambda: not counts.getRunning())
    assert "cancelled" in list(predictor.predict("calls"))


@pytest.mark.slow
def test_a_worker_is_killed_for_a_call_that_is_given_up(gated, marks, interrupt):
    predictor, counts = gated(workers=1)
    first = predictor.predict("os.getpid()")
    interrupt((marks / "held").exists, predictor.predict, "hold('never')")
    assert predictor.predict("os.getpid()") != first
    assert (counts.getWorkerRestarts(), counts.getWorkerMemoryBytes() > 10**7) == (1, True)


def test_onnx_runtime_is_stopped(java, serve, jmanager, interrupt, tmp_path):
    import onnx.parser

    graph = """<ir_version: 9, opset_import: ["" : 19]> model (int64 n, float x) => (float y) {
        y = Loop(n, , x) <body = step (int64 i, bool go, float a) => (bool again, float b) {
            again = Identity(go)
            b = Neg(a)
        }>
    }"""
    onnx.save(onnx.parser.parse_model(graph), tmp_path / "model.onnx")
    model = serve(tmp_path, ("NDList", "NDList"), runtime=None, predictors=1)
    predictor, counts = model.newPredictor(), java("org.ndbridge.NDBridgeModels").countsOf(model)

    def negate(times):
        arrays = (djl.create(jmanager, np.array(x)) for x in (np.int64(times), np.float32(1)))
        return predictor.predict(djl.ndlist(*arrays)).head().getFloat()

    assert interrupt(counts.getRunning, negate, 10**15)[0] == "InterruptedException"
    wait_until(lambda: not counts.getRunning())
    assert negate(3) == -1


def test_the_result_of_a_call_that_was_given_up_is_freed(gated, marks, interrupt):
    predictor, _ = gated()
    before = ndbridge.memory_stats()["owned_bytes"]
    source = "[hold('go'), {'a': __import__('numpy').ones(10**6)}]"
    interrupt((marks / "held").exists, predictor.predict, source)
    (marks / "go").touch()
    predictor.predict("0")
    assert ndbridge.memory_stats()["owned_bytes"] < before + 10**6


@pytest.mark.slow
def test_a_full_queue_refuses_and_a_stuck_model_delays_no_other(gated, marks, pool):
    (stuck, counts), (other, _) = gated(queue=280), gated()
    calls = [pool.submit(stuck.predict, "hold('go')") for _ in range(281)]
    wait_until(lambda: counts.getWaiting() == 280)
    assert cause_of(stuck.predict, "1") == "RejectedExecutionException"
    assert other.predict("1 + 1") == 2
    (marks / "go").touch()
    assert [call.result(60) for call in calls] == [None] * 281
    assert (counts.getDone(), counts.getRejected(), counts.getWaiting()) == (281, 1, 0)


def test_closing_a_blocked_stream_frees_its_reader(gated, workers, marks, pool):
    predictor, _ = gated("Stream", workers=workers)
    stream = predictor.predict("items()")
    items = stream.iterator()
    items.next()
    reader = pool.submit(items.hasNext)
    wait_until((marks / "held").exists)
    stream.close()
    assert "closed" in str(reader.exception(60))
    (marks / "go").touch()
    assert list(predictor.predict("1").toList()) == [1]
    assert workers or (marks / "closed").exists()  # A worker may have been killed instead.


def test_a_generator_that_is_read_whole_has_the_calls_time(gated):
    assert cause_of(gated("String", timeout=0.2)[0].predict, "endless()") == "TimeoutException"


def test_loading_has_a_time_limit(gated, workers, marks):
    (marks / "slow load").touch()
    with pytest.raises(jpype.JException, match=r"time limit of 0\.2 s"):
        gated(workers=workers, model_loading_timeout=0.2)


@pytest.mark.slow
def test_callers_do_not_wait_for_ever_for_a_replacement(gated, marks):
    predictor, counts = gated(workers=1, timeout=2)
    (marks / "slow load").touch()
    os.kill(predictor.predict("os.getpid()"), signal.SIGKILL)
    wait_until(lambda: not counts.isHealthy())
    assert cause_of(predictor.predict, "1") == "TimeoutException"
    wait_until(lambda: not counts.getRunning())  # The caller is free before the lane is.
    (marks / "go").touch()
    wait_until(counts.isHealthy)
    assert list(predictor.predict("calls")) == ["calls"]


@pytest.mark.slow
def test_python_gets_its_own_exceptions_and_the_counts(java, marks, pool):
    (marks / "model.py").write_text(textwrap.dedent(GATED))
    options = {"runtime": "python", "marks": marks, "timeout": 2, "queue": 0}
    with ndbridge.load_model(marks, options=options) as model:
        with pytest.raises(TimeoutError, match=r"time limit of 2\.0 s"):
            model.predict("hold('go')")
        with pytest.raises(queue.Full, match="queue of 0 is full"):
            model.predict("1")
        counts = model.counts()
        (marks / "go").touch()
    assert {key: value for key, value in counts.items() if value} == {
        "running": 1,
        "timed_out": 1,
        "rejected": 1,
    }


@pytest.mark.slow
def test_ctrl_c_ends_a_scripts_wait(tmp_path):
    source = """
        import os, signal, time
        load = lambda *_: lambda x: os.kill(os.getpid(), signal.SIGINT) or time.sleep(600)
    """
    (tmp_path / "model.py").write_text(textwrap.dedent(source))
    script = """
        import signal, sys, ndbridge
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = ndbridge.load_model(sys.argv[1], options={"runtime": "python"})
        try:
            model.predict("a")
        except KeyboardInterrupt:
            print(model.counts()["cancelled"])
    """
    assert output_of(run(*python_command(script, tmp_path))) == "1\n"


@pytest.mark.slow
def test_a_caller_for_whom_jpype_keeps_the_gil_lets_the_model_run(tmp_path):
    (tmp_path / "model.py").write_text("load = lambda folder, options: str.upper")
    source = Path(__file__).with_name("Eager.java")
    output_of(run("javac", "-cp", os.pathsep.join(engine_jars()), "-d", tmp_path / "c", source))
    script = """
        import sys, jpype, ndbridge
        ndbridge.start_jvm([f"{sys.argv[1]}/c"], [f"-Dmodel={sys.argv[1]}"])
        eager = jpype.JClass("Eager")
        print(eager.AT_START, eager())
    """
    assert output_of(run(*python_command(script, tmp_path), timeout=120)) == "HI HI\n"


BATCHING = """
    import os, pathlib, time
    class Model:
        def __call__(self, x):
            while x[0] == 0 and not self.go.exists():
                time.sleep(0.01)
            return self.batch([x])[0]
        def batch(self, items):
            for x in items:
                x *= 2
            if any(x[0] == -2 for x in items):
                raise ValueError("a bad input")
            if any(x[0] == -4 for x in items):
                os._exit(3)
            return [x + 1 for x in items]
    def load(folder, options):
        Model.go = pathlib.Path(options["marks"], "go")
        return Model()
"""


@pytest.fixture
def merged(java, serve, jmanager, marks, pool):
    """Gives a function that has calls wait behind a held one, and returns how they end."""

    def merged(numbers, **options):
        model = serve(BATCHING, ("NDArray", "NDArray"), marks=marks, **options)
        counts = java("org.ndbridge.NDBridgeModels").countsOf(model)
        predictor, calls = model.newPredictor(), []
        for number in (0, *numbers):
            calls.append(pool.submit(predictor.predict, djl.create(jmanager, np.float32([number]))))
            wait_until(lambda: counts.getWaiting() + counts.getRunning() == len(calls))
        (marks / "go").touch()
        results = [None if call.exception(120) else call.result().getFloat(0) for call in calls]
        return results[1:], dict(counts.getBatchSizes())

    return merged


def test_waiting_calls_are_merged(merged, workers):
    results, sizes = merged(range(1, 8), workers=workers, batch_size=4)
    assert (results, sizes) == ([3, 5, 7, 9, 11, 13, 15], {1: 1, 4: 1, 3: 1})


def test_a_bad_input_fails_only_its_caller_and_spoils_no_other_input(merged, workers):
    assert merged([1, -1, 2], workers=workers)[0] == [3, None, 5]


@pytest.mark.slow
def test_so_does_one_that_kills_the_worker(merged):
    assert merged([1, -2, 2], workers=1)[0] == [3, None, 5]
