"""A close ends all that a model has, at once, and so does a normal exit."""

import gc
import sys
import textwrap
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import jpype
import numpy as np
import pytest

import ndbridge
from support import djl, java_command, output_of, python_command, run
from support.serving import wait_until

pytestmark = pytest.mark.slow

WRITER = """
    import atexit, sqlite3
    class Model:
        def __init__(self, folder):
            self.itself, self.database = self, sqlite3.connect(":memory:")
            self.file = open(f"{folder}/attribute.txt", "w")
        def __call__(self, x):
            for file in (log, self.file):
                file.write("line\\n" * 100)
            return x
        def close(self):
            log.write(self.database.execute("select 'closed '").fetchone()[0])
    log = open(__file__.replace("model.py", "global.txt"), "w")
    atexit.register(log.write, "exited")
    load = lambda folder, options: Model(folder)
"""
WRITTEN = ["line\n" * 100 + "closed exited", "line\n" * 100]
LEFT_OPEN = """
import ai.djl.repository.zoo.*;

public class LeftOpen {
    public static void main(String[] args) throws Exception {
        var model = Criteria.builder().setTypes(String.class, String.class).optModelUrls(args[0])
                .optOption("runtime", "python").optOption("workers", args[1]).build().loadModel();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            try {
                System.out.print(model.newPredictor().predict("in a hook"));
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }));
    }
}
"""


@pytest.fixture
def writer(tmp_path):
    (tmp_path / "model.py").write_text(textwrap.dedent(WRITER))
    return lambda: [(tmp_path / name).read_text() for name in ("global.txt", "attribute.txt")]


@pytest.fixture
def witness(monkeypatch):
    """A module that models can import, to tell the test what they hold. Nothing is collected."""
    module = types.ModuleType("witness")
    module.refs, module.kept = [], []
    module.watch = lambda thing: module.refs.append(weakref.ref(thing)) or thing
    monkeypatch.setitem(sys.modules, "witness", module)
    gc.disable()
    yield module
    gc.enable()


def test_closing_calls_close_and_flushes_files(serve, workers, writer, tmp_path):
    with serve(tmp_path, workers=workers) as model:
        model.newPredictor().predict(1)
    assert writer() == WRITTEN


def test_a_model_that_java_leaves_open_is_closed_after_the_hooks(workers, writer, tmp_path):
    (tmp_path / "LeftOpen.java").write_text(LEFT_OPEN)
    done = run(*java_command(tmp_path / "LeftOpen.java", tmp_path.as_uri(), workers))
    assert (output_of(done), writer()) == ("in a hook", WRITTEN)


def test_a_model_that_a_script_leaves_open_is_closed(workers, writer, tmp_path):
    script = """
        import sys, ndbridge
        options = {"runtime": "python", "workers": sys.argv[2]}
        model = ndbridge.load_model(sys.argv[1], options=options)
        model.predict("a")
    """
    output_of(run(*python_command(script, tmp_path, workers)))
    assert writer() == WRITTEN


@pytest.mark.parametrize("holder", ["None", "load", "Kind"])
def test_closing_frees_the_globals_even_if_a_library_holds_their_code(serve, witness, holder):
    source = f"""
        import numpy, witness
        weights = witness.watch(numpy.ones(9))
        class Kind:
            def method(self): pass
        load = lambda *_: lambda x: weights.size
        witness.kept.append({holder})
    """
    with serve(source) as model:
        assert model.newPredictor().predict(0) == 9
    assert witness.refs[0]() is None


def test_a_load_that_fails_leaves_nothing(serve, witness):
    source = "import numpy, witness\nweights = witness.watch(numpy.ones(9))\nload = lambda *_: 1/0"
    with pytest.raises(jpype.JException, match="ZeroDivisionError"):
        serve(source)
    assert witness.refs[0]() is None


def test_modules_from_a_path_that_the_model_added_go_too(serve):
    source = """
        import os, sys
        sys.path.insert(0, os.path.join(os.path.dirname(__file__), "src"))
        import vendored
        load = lambda *_: lambda x: vendored.N
    """
    for number in (1, 2):
        with serve(source, files={"src/vendored.py": f"N = {number}"}) as model:
            assert model.newPredictor().predict(0) == number


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_call_that_fails_frees_its_input_at_once(serve, witness, kind, threads):
    source = f"""
        import witness
        {kind} call(x):
            witness.watch(x)
            error = KeyError("held by the frame that it holds")
            raise error
        load = lambda *_: call
    """
    with pytest.raises(jpype.JException, match="KeyError"):
        serve(source, threads=threads).newPredictor().predict(jpype.JArray(jpype.JInt)(3))
    assert witness.refs[0]() is None


def test_models_load_and_close_side_by_side(serve):
    source = "async def call(x): raise KeyError(x)\nload = lambda *_: call"

    def cycle(folder):
        model = ndbridge.load_model(folder, options={"runtime": "python"})
        with model, pytest.raises(ndbridge.ModelError, match="KeyError"):
            model.predict("a")

    with ThreadPoolExecutor(3) as pool:
        assert len(list(pool.map(cycle, [str(serve(source).getModelPath())] * 6))) == 6


def threads_of(java, model):
    names = (str(thread.getName()) for thread in java("java.lang.Thread").getAllStackTraces())
    return [name for name in names if name.startswith(f"ndbridge-model-{model}-")]


def test_its_threads_and_its_bean_end_with_it_even_if_it_is_only_dropped(java, writer, tmp_path):
    server = java("java.lang.management.ManagementFactory").getPlatformMBeanServer()
    pattern = java("javax.management.ObjectName")("org.ndbridge:type=Model,name=dropped,*")
    model = java("ai.djl.Model").newInstance("dropped", "NDBridge")
    model.load(tmp_path, None, java("java.util.Map").of("runtime", "python"))
    (name,) = server.queryNames(pattern, None)
    assert (server.getAttribute(name, "Healthy"), len(threads_of(java, "dropped"))) == (True, 1)
    del model
    wait_until(lambda: java("java.lang.System").gc() or not threads_of(java, "dropped"))
    assert (list(server.queryNames(pattern, None)), writer()[0]) == ([], "closed exited")


def test_a_running_call_outlasts_the_close_and_a_waiting_one_fails(java, serve, jmanager, tmp_path):
    source = """
        import pathlib, time
        class Model:
            def __call__(self, x):
                while not self.go.exists():
                    time.sleep(0.01)
                return x + 1
            def close(self):
                self.go.unlink()
        def load(folder, options):
            Model.go = pathlib.Path(options["go"])
            return Model()
    """
    model = serve(source, ("NDArray", "NDArray"), go=tmp_path / "go")
    predictor, counts = model.newPredictor(), java("org.ndbridge.NDBridgeModels").countsOf(model)
    x = djl.create(jmanager, np.float32([1]))
    with ThreadPoolExecutor(2) as pool:
        running = pool.submit(predictor.predict, x)
        wait_until(counts.getRunning)
        waiting = pool.submit(predictor.predict, x)
        wait_until(counts.getWaiting)
        model.close()
        assert "closed" in str(waiting.exception(60))
        (tmp_path / "go").touch()
        assert running.result(60).getFloat(0) == 2
    wait_until(lambda: not (tmp_path / "go").exists())
