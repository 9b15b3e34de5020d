"""A model owns its threads and what it sets on them, and its results are the caller's."""

import asyncio
import decimal
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import jpype
import numpy as np
import pytest

import ndbridge
from support import djl
from support.serving import wait_until

BOUND_TO_A_THREAD = """
    import contextvars, sqlite3, threading
    local, variable = threading.local(), contextvars.ContextVar("variable")

    def start():
        global database
        database, local.name = sqlite3.connect(":memory:"), "set"
        variable.set(0)

    def call(x):
        variable.set(variable.get() + 1)
        return [database.execute("select ?", [x]).fetchone()[0], local.name, variable.get()]

    async def call_async(x):
        return call(x)

    def plain(folder, options):
        start()
        return globals()[options["call"]]

    async def awaited(folder, options):
        return plain(folder, options)

    load = lambda folder, options: globals()[options["load"]](folder, options)
"""


@pytest.mark.parametrize(
    ("load", "call"), [("plain", "call"), ("plain", "call_async"), ("awaited", "call")]
)
def test_load_and_every_call_share_a_thread_and_a_context(serve, workers, load, call):
    predictor = serve(BOUND_TO_A_THREAD, workers=workers, load=load, call=call).newPredictor()
    with ThreadPoolExecutor(4) as pool:
        results = [list(result) for result in pool.map(predictor.predict, range(40))]
    assert [result[:2] for result in results] == [[n, "set"] for n in range(40)]
    assert sorted(result[2] for result in results) == list(range(1, 41))


def test_each_thread_starts_from_the_context_of_load(serve, workers):
    source = """
        import decimal, numpy as np, threading
        barrier = threading.Barrier(3)
        def call(n):
            before = decimal.getcontext().prec
            decimal.getcontext().prec = n
            barrier.wait(60)
            return [before, np.geterr()["over"], decimal.getcontext().prec]
        def load(folder, options):
            np.seterr(over="raise")
            decimal.getcontext().prec = 7
            return call
    """
    predictor = serve(source, workers=workers, threads=3).newPredictor()
    with ThreadPoolExecutor(3) as pool:
        results = list(map(list, pool.map(predictor.predict, [1, 2, 3])))
    assert results == [[7, "raise", n] for n in (1, 2, 3)]


def test_a_session_and_its_streams_stay_on_one_thread(serve, workers):
    source = """
        import sqlite3
        class Model:
            def session(self):
                database = sqlite3.connect(":memory:")
                def rows(n):
                    yield from (database.execute("select ?", [i]).fetchone()[0] for i in range(n))
                return rows
        load = lambda folder, options: Model()
    """
    model = serve(source, ("Object", "List"), workers=workers, threads=3)

    def converse(_):
        with model.newPredictor() as predictor:
            return [list(predictor.predict(3)) for _ in range(5)]

    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(converse, range(5))) == [[[0, 1, 2]] * 5] * 5


def test_numpys_settings_reach_no_array_op(serve, jmanager):
    source = "import numpy\nload = lambda *_: lambda x: numpy.seterr(all='raise')"
    with serve(source) as model:
        model.newPredictor().predict(1)
    assert djl.read(djl.create(jmanager, np.float32([0, -200])).softmax(0)).tolist() == [1, 0]


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_generator_keeps_its_context_to_itself(serve, typed, kind):
    source = f"""
        from decimal import Decimal, localcontext
        {kind} rough():
            with localcontext() as context:
                context.prec = 3
                while True:
                    yield Decimal("1234.56") + 0
        load = lambda *_: lambda streams: rough() if streams else Decimal("1234.56") + 0
    """
    first, second = serve(source), serve(source)
    with typed(first, "Iterator") as predictor:
        items = predictor.predict(True)
        for model in (first, second):
            assert items.next() == "1.23E+3"
            assert model.newPredictor().predict(False) == "1234.56"


SCOPES = """
    import anyio, asyncio
    async def standard(pause):
        try:
            async with asyncio.timeout(0.05):
                yield "first"
                await asyncio.sleep(pause)
                while True:
                    yield "more"
        except TimeoutError:
            yield "timed out"
    async def portable(pause):
        try:
            with anyio.fail_after(0.05):
                yield "first"
                await asyncio.sleep(pause)
                while True:
                    yield "more"
        except TimeoutError:
            yield "timed out"
    load = lambda folder, options: globals()[options["scope"]]
"""


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("scope", ["standard", "portable"])
def test_an_async_generator_is_one_task(serve, scope, threads):
    if scope == "standard" and not hasattr(asyncio, "timeout"):
        pytest.skip("needs Python 3.11")
    predictor = serve(SCOPES, ("Object", "Iterator"), scope=scope, threads=threads).newPredictor()
    assert list(predictor.predict(600)) == ["first", "timed out"]
    items = predictor.predict(0)  # Its time passes between two items.
    wait_until(lambda: items.next() == "timed out")
    assert not items.hasNext()


def test_a_task_goes_on_between_calls_on_the_models_thread(serve, workers, tmp_path):
    source = """
        import asyncio, pathlib, sqlite3
        database, tasks = sqlite3.connect(":memory:"), []
        async def later(path):
            await asyncio.sleep(0.05)
            pathlib.Path(path).write_text(database.execute("select 'ran'").fetchone()[0])
        async def call(path):
            tasks.append(asyncio.create_task(later(path)))
        load = lambda *_: call
    """
    predictor = serve(source, workers=workers).newPredictor()
    for mark in (tmp_path / "first", tmp_path / "second"):
        predictor.predict(str(mark))
        wait_until(mark.exists)


def test_the_script_keeps_its_loop_and_its_settings(java, tmp_path):
    (tmp_path / "model.py").write_text(
        "import asyncio, decimal\n"
        "async def load(*_):\n"
        "    decimal.getcontext().prec = 2\n"
        "    return lambda x: asyncio.sleep(0, x)"
    )
    asyncio.set_event_loop(own := asyncio.new_event_loop())
    try:
        with ndbridge.load_model(tmp_path, options={"runtime": "python"}) as model:
            assert model.predict("a") == "a"
        assert (asyncio.get_event_loop(), own.is_closed()) == (own, False)
        assert decimal.getcontext().prec == decimal.DefaultContext.prec
    finally:
        asyncio.set_event_loop(None)
        own.close()


TOTALS = """
    class Total:
        total = None
        def __call__(self, x):
            if self.total is None:
                self.total = x
            else:
                self.total += x
            return eval(self.result, {"total": self.total})
    def load(folder, options):
        Total.result = options["result"]
        return Total()
"""


@pytest.mark.parametrize("result", ["total", "total[:]", "{'a': total, 'b': total.T}"])
@pytest.mark.parametrize("is_batch", [False, True])
def test_a_delivered_result_never_changes(java, serve, jmanager, result, is_batch):
    predictor = serve(TOTALS, ("NDList", "NDList"), result=result).newPredictor()
    inputs = [djl.ndlist(djl.create(jmanager, np.float32([n]))) for n in (1, 2, 4)]
    if is_batch:
        results = predictor.batchPredict(java("java.util.List").of(*inputs))
    else:
        results = list(map(predictor.predict, inputs))
    assert [each[-1].getFloat(0) for each in results] == [1, 3, 7]


def test_nor_does_an_item_that_is_the_generators_input(serve, jmanager):
    source = """
        def doubles(x):
            for _ in range(3):
                x *= 2
                yield x
        load = lambda *_: doubles
    """
    items = serve(source, ("Object", "List")).newPredictor()
    results = items.predict(djl.create(jmanager, np.float32([1])))
    assert [each.getFloat(0) for each in results] == [2, 4, 8]


def test_a_view_of_an_input_that_the_model_has_let_go_is_not_copied(java, tmp_path):
    (tmp_path / "model.py").write_text("load = lambda *_: lambda x: x[1:]")
    x = np.arange(2000.0)
    with ndbridge.load_model(tmp_path, options={"runtime": "python"}) as model:
        assert np.shares_memory(model.predict(x), x)
        for _ in range(50):
            x = model.predict(x)
    depth, link = 0, x
    while (link := getattr(link, "base", None)) is not None:
        depth += 1
    assert (x[0], depth < 10) == (50, True)


def test_code_that_is_imported_late_is_that_of_the_load(serve):
    model = serve("load = lambda *_: lambda x: __import__('late').N", files={"late.py": "N = 1"})
    with open(f"{model.getModelPath()}/late.py", "w") as file:
        file.write("N = 2")
    assert model.newPredictor().predict(0) == 1


VERSIONED = """
    import os
    def load(folder, options):
        factor, state = open(f"{folder}/factor.txt").read(), open(f"{folder}/state.txt").read()
        def call(text):
            with open(f"{folder}/state.txt", "w") as file:
                file.write(text)
            return [os.getpid(), "one", factor, state]
        return call
"""
FILES = {"factor.txt": "1", "state.txt": "", "notes.txt": ""}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "old"), [("model.py", "one"), ("factor.txt", "1")])
def test_a_worker_is_not_replaced_by_another_version(java, serve, name, old):
    model = serve(VERSIONED, files=FILES, workers=2)
    predictor, counts = model.newPredictor(), java("org.ndbridge.NDBridgeModels").countsOf(model)
    with open(f"{model.getModelPath()}/{name}", "r+") as file:
        text = file.read().replace(old, "two")
        file.seek(0)
        file.write(text)
    os.kill(predictor.predict("")[0], signal.SIGKILL)
    wait_until(lambda: not counts.isHealthy())
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(predictor.predict, [""] * 12))
    assert {tuple(result)[1:3] for result in results} == {("one", "1")}
    os.kill(results[0][0], signal.SIGKILL)
    wait_until(lambda: counts.getWorkerMemoryBytes() == 0)
    with pytest.raises(jpype.JException, match=f"{name} of .* has changed since it was loaded"):
        predictor.predict("")


def test_a_models_own_state_and_unread_files_may_change(java, serve):
    model = serve(VERSIONED, files=FILES, workers=1)
    predictor, counts = model.newPredictor(), java("org.ndbridge.NDBridgeModels").countsOf(model)
    with open(f"{model.getModelPath()}/notes.txt", "w") as file:
        file.write("edited")
    os.kill(predictor.predict("saved")[0], signal.SIGKILL)
    wait_until(lambda: counts.getWorkerRestarts() == 1)
    assert (predictor.predict("")[3], counts.isHealthy()) == ("saved", True)


def test_a_pickle_that_the_script_wrote_of_its_own_class(serve, workers):
    source = """
        import io, joblib, pickle
        class Thing:
            number = {}
        SAVED = b"c__main__\\nThing\\n)R."
        early = pickle.loads(SAVED)
        load = lambda *_: lambda x: early.number + joblib.load(io.BytesIO(SAVED)).number
    """
    models = [serve(source.format(n), workers=workers) for n in (1, 2)]
    assert [model.newPredictor().predict(0) for model in models] == [2, 4]
    assert not hasattr(__import__("__main__"), "Thing")


HANDLER = """
    import os
    from djl_python import Output
    def handle(inputs):
        if not inputs.is_empty():
            return Output().add(f"{open('labels.txt').read()} {os.environ['A']} {os.environ['C']}")
"""


def test_a_handler_has_a_directory_and_an_environment_of_its_own(serve, request_of):
    files = {"labels.txt": "cat", "serving.properties": "option.env=A=b,C=d=e"}
    model = serve(HANDLER, ("Input", "Output"), files)
    assert model.newPredictor().predict(request_of("?")).getData().getAsString() == "cat b d=e"
    assert "A" not in os.environ
    with pytest.raises(jpype.JException, match="env needs a process of its own"):
        serve(HANDLER, ("Input", "Output"), files, workers=0)


@pytest.mark.slow
def test_a_model_may_call_itself_through_java(serve):
    source = """
        import threading
        def call(n):
            return n and n + threading.itself.predict(n - 1)
        load = lambda *_: call
    """
    threading.itself = serve(source).newPredictor()
    try:
        assert threading.itself.predict(3) == 6
    finally:
        del threading.itself
