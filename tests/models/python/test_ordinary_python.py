"""What any Python program may do works in a model too."""

import importlib.util
import sys
import textwrap
import threading
import types
from pathlib import Path

import jpype
import pytest

from support import java_command, output_of, run

pytestmark = pytest.mark.slow

MODEL = """
    import asyncio, importlib, io, joblib, multiprocessing, pickle, sys, time
    from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
    import helper

    def in_child(method):
        with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
            return pool.submit(helper.Thing.make).result()

    def terminated():
        child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[60])
        child.start()
        child.terminate()
        child.join()
        return child.exitcode

    async def leave():
        sys.exit(3)

    def load(model_dir, options):
        global loop, loaded
        loop = asyncio.get_event_loop()
        loaded = loop.run_until_complete(asyncio.sleep(0, "slept"))
        return lambda source: eval(source)
"""
HELPER = """
    class Thing:
        number = {}
        @staticmethod
        def make():
            return Thing()
"""
SAVED = b"chelper\nThing\n)R."  # As a training script beside helper.py would have pickled it.
SAVED_DEEP = b"cparts.deep\nThing\n)R."


def folder(number):
    source = HELPER.format(number)
    return {"helper.py": source, "parts/__init__.py": "", "parts/deep.py": source}


@pytest.fixture(scope="module")
def predictors(serve, workers):
    return [serve(MODEL, files=folder(n), workers=workers).newPredictor() for n in (1, 2)]


@pytest.mark.parametrize(
    "source",
    [
        f"pickle.loads({SAVED})",
        f"pickle.loads({SAVED_DEEP})",
        f"joblib.load(io.BytesIO({SAVED}))",
        f"joblib.load(io.BytesIO({SAVED_DEEP}))",
        "pickle.loads(pickle.dumps(helper.Thing()))",
        "importlib.import_module('helper') is helper and helper.Thing",
        "importlib.import_module('.deep', 'parts').Thing",
        "__import__('pydoc').locate('helper.Thing')",
        "ThreadPoolExecutor().submit(lambda: __import__('helper').Thing).result()",
    ],
)
def test_each_folder_finds_its_own_classes(predictors, source):
    assert [each.predict(f"({source}).number") for each in predictors * 2] == [1, 2, 1, 2]


def test_the_application_keeps_its_own_module_of_that_name(serve, monkeypatch):
    own = types.ModuleType("mine")
    own.__spec__ = importlib.util.spec_from_file_location("mine", "/app/mine.py")
    own.Thing = "the application's"
    monkeypatch.setitem(sys.modules, "mine", own)
    model = serve(MODEL, files={**folder(1), "mine.py": HELPER.format(5)})
    assert model.newPredictor().predict(r"pickle.loads(b'cmine\nThing\n.').number") == 5
    assert __import__("mine").Thing == "the application's"


def test_a_closed_model_leaves_no_module_and_no_thread(serve):
    before = set(sys.modules), set(threading.enumerate())
    source = """
        import asyncio, pickle
        async def load(folder, options):
            pickle.loads(b"cfleeting\\nThing\\n.")
            return lambda x: asyncio.sleep(0, x)
    """
    with serve(source, files={"fleeting.py": HELPER.format(1)}, threads=2) as model:
        assert model.newPredictor().predict(1) == 1
        (thread,) = (t for t in set(threading.enumerate()) - before[1] if "asyncio" in t.name)
    thread.join(60)
    assert not thread.is_alive()
    assert not [name for name in set(sys.modules) - before[0] if "fleeting" in name]


@pytest.mark.parametrize("method", ["spawn", "fork"] if sys.platform == "linux" else ["spawn"])
def test_a_child_process_runs_the_folders_code(predictors, method):
    assert predictors[1].predict(f"type(in_child({method!r})) is helper.Thing") == True  # noqa: E712


def test_asyncio(predictors):
    predict = predictors[0].predict
    assert predict("loaded") == "slept"
    assert predict("asyncio.run(asyncio.sleep(0, 1))") == 1
    assert predict("asyncio.get_event_loop().run_until_complete(asyncio.sleep(0, 2))") == 2
    with pytest.raises(jpype.JException, match="SystemExit: 3"):
        predict("leave()")
    assert predict("asyncio.sleep(0, 3)") == 3


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_processes_in_a_python_that_java_started(tmp_path):
    run_all = """
        import numpy as np
        def load(model_dir, options):
            asyncio.get_event_loop()
            numbers = [in_child("spawn").number, in_child("fork").number, terminated()]
            return lambda x: np.float32(numbers)
    """
    (tmp_path / "model.py").write_text(textwrap.dedent(MODEL) + textwrap.dedent(run_all))
    (tmp_path / "helper.py").write_text(textwrap.dedent(HELPER.format(7)))
    done = run(*java_command("RunModel", tmp_path.as_uri(), "runtime=python"))
    assert output_of(done).splitlines() == ["[7.0, 7.0, -15.0]"] * 2


def test_a_pickle_of_the_models_own_class_loads_after_the_folder_has_moved(serve, tmp_path):
    source = """
        import pathlib, pickle

        class Scale:
            def __call__(self, x):
                return x * self.factor

        def load(model_dir, options):
            file = pathlib.Path(model_dir, "scale.pickle")
            if not file.exists():
                made = Scale()
                made.factor = int(options["factor"])
                file.write_bytes(pickle.dumps(made))
            return pickle.loads(file.read_bytes())
    """
    first = Path(str(serve(source, factor=3, workers=1).getModelPath()))
    assert serve(first.rename(tmp_path / "moved")).newPredictor().predict("a") == "aaa"
