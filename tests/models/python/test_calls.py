"""How calls reach a model: by name, in batches, in sessions, and on several threads at once."""

import functools
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import jpype
import numpy as np
import pytest

import ndbridge
from ndbridge.models.python.callables import Parameters


def fails(pattern):
    return pytest.raises(jpype.JClass("ai.djl.translate.TranslateException"), match=pattern)


@pytest.fixture
def named(java, jmanager):
    def named(*pairs):
        arrays = java("ai.djl.ndarray.NDList")()
        for name, value in pairs:
            arrays.add(ndbridge.to_java(np.float32(value), jmanager))
            arrays[-1].setName(name)
        return arrays

    return named


def test_arrays_bind_by_name(serve, workers, named):
    source = "load = lambda folder, options: lambda input_ids, mask: input_ids - mask"
    predictor = serve(source, ("NDList", "NDList"), workers=workers).newPredictor()
    for first, second, difference in [("mask", "input_ids", 4), ("a", "b", -4), (None, "mask", -4)]:
        result = predictor.predict(named((first, [1]), (second, [5])))
        assert result.head().getFloat(0) == difference
    with fails("mask would be given in place of another"):
        predictor.predict(named(("mask", [1]), ("ids", [5])))


@pytest.mark.parametrize(
    ("function", "names", "bound"),
    [
        (lambda a, /, b: (a, b), "ba", (1, 0)),
        (lambda a, b=9, *, c=9: (a, b, c), "ca", (1, 9, 0)),
        (lambda a, b: (a, b), "aa", (0, 1)),
        (lambda *all, **named: (all, named), "ba", ((0, 1), {})),
        (lambda **named: named, "ba", {"b": 0, "a": 1}),
        (lambda x, **named: (x, named), "y", (0, {})),
        (functools.wraps(lambda a, b: 0)(lambda *all: all), "ba", (1, 0)),
        (max, "ba", 1),
    ],
)
def test_every_kind_of_parameter(function, names, bound):
    args, keywords = Parameters(function).bind(range(len(names)), list(names))
    assert function(*args, **keywords) == bound


def test_a_map_fills_several_parameters(java, serve):
    predictor = serve("load = lambda folder, options: lambda text, times: text * times")
    assert (
        predictor.newPredictor().predict(java("java.util.Map").of("times", 2, "text", "a")) == "aa"
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_paddle_model_binds_by_name(serve, named, tmp_path):
    import paddle

    class Subtract(paddle.nn.Layer):
        def forward(self, left, right):
            return left - right

    specs = [paddle.static.InputSpec([1], "float32", name) for name in ("left", "right")]
    paddle.jit.save(Subtract(), str(tmp_path / "inference"), specs)
    predictor = serve(tmp_path, ("NDList", "NDList"), runtime=None).newPredictor()
    assert predictor.predict(named(("right", [1]), ("left", [5]))).head().getFloat(0) == 4
    with fails("in place of another"):
        predictor.predict(named(("right", [1]), (None, [5])))


BATCHES = """
    class Model:
        def __call__(self, x, y):
            return "alone"
        def batch(self, items):
            if items == ["short", "batch"]:
                return [1]
            if isinstance(items[0], tuple):
                return [x - y + len(items) for x, y in items]
            return [f"{item} of {len(items)}" for item in items]
    load = lambda folder, options: Model()
"""


def test_a_batch_is_one_call(java, serve, workers, typed, named, request_of):
    model, of = serve(BATCHES, ("NDList", "NDList"), workers=workers), java("java.util.List").of
    assert list(typed(model, "String").batchPredict(of("a", "b"))) == ["a of 2", "b of 2"]
    assert list(typed(model, "String").batchPredict(of())) == []
    pairs = [named(("y", [n]), ("x", [10])) for n in (1, 2, 3)]
    assert [r.head().getFloat(0) for r in model.newPredictor().batchPredict(of(*pairs))] == [
        12,
        11,
        10,
    ]
    requests = [request_of(text, "text/plain") for text in "ab"]
    outputs = typed(model, "Output", "Input").batchPredict(of(*requests))
    assert [output.getData().getAsString() for output in outputs] == ["a of 2", "b of 2"]
    with fails("1 results for 2 inputs"):
        typed(model, "String").batchPredict(of("short", "batch"))


def test_a_batch_without_a_batch_method(java, serve):
    model = serve("load = lambda folder, options: len", ("String", "Integer"))
    assert list(model.newPredictor().batchPredict(java("java.util.List").of("a", "bc"))) == [1, 2]


SESSIONS = """
    import os
    class Counter:
        closed = 0
        def __init__(self):
            self.total = 0
        def __call__(self, step):
            self.total += step
            return [self.total, os.getpid(), Counter.closed]
        def close(self):
            Counter.closed += 1
    class Model:
        def session(self):
            return Counter()
    load = lambda folder, options: Model()
"""


def test_each_predictor_has_a_session_until_it_closes(serve, workers):
    model = serve(SESSIONS, workers=workers)
    first, second = model.newPredictor(), model.newPredictor()
    totals = [each.predict(n)[0] for each, n in [(first, 1), (second, 10), (first, 2), (second, 1)]]
    assert totals == [1, 10, 3, 11]
    first.close()
    assert second.predict(0)[2] == 1
    with fails("closed"):
        first.predict(1)


def test_a_session_stays_with_its_worker_and_dies_with_it(serve):
    model = serve(SESSIONS, workers=2)
    first, second = model.newPredictor(), model.newPredictor()
    (doomed,), (spared,) = ({each.predict(1)[1] for _ in range(3)} for each in (first, second))
    assert doomed != spared
    os.kill(doomed, signal.SIGTERM)
    for _ in range(2):
        with fails("worker process (died|exited)"):
            first.predict(1)
    assert second.predict(1)[0] == 4
    assert model.newPredictor().predict(1)[0] == 1


def test_an_attribute_named_session_is_no_session(serve):
    source = """
        class Model:
            def __init__(self):
                self.session, self.batch = Network(), 32
            def __call__(self, x):
                return self.session(x)
        class Network:
            def __call__(self, *x):
                return x
        load = lambda folder, options: Model()
    """
    assert list(serve(source).newPredictor().predict(1)) == [1]


CROWDS = """
    import asyncio, threading, time
    inside, barrier = [], threading.Barrier(3)
    def meet(wait):
        inside.append(1)
        barrier.wait(60) if wait else time.sleep(0.01)
        crowd = len(inside)
        if wait:
            barrier.wait(60)
        inside.pop()
        return crowd
    async def meet_async(wait):
        return await asyncio.to_thread(meet, wait)
    load = lambda folder, options: globals()[options["function"]]
"""


@pytest.mark.parametrize("function", ["meet", "meet_async"])
def test_threads_is_how_many_calls_run_at_once(serve, workers, function):
    predictor = serve(CROWDS, workers=workers, threads=3, function=function).newPredictor()
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(predictor.predict, [True] * 6)) == [3] * 6


@pytest.mark.slow
def test_one_call_at_a_time_by_default(serve):
    predictor = serve(CROWDS, function="meet").newPredictor()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(predictor.predict, [False] * 8)) == {1}
