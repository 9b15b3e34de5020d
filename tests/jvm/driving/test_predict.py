"""The ways of calling a model from Python: by name, in batches and as a stream. And its errors."""

import textwrap
import zipfile

import numpy as np
import pandas as pd
import pytest

import ndbridge
from support import ROOT, output_of, python_command, run

pytestmark = pytest.mark.usefixtures("java")

ROWS = np.arange(8, dtype="f4").reshape(2, 4)


@pytest.fixture
def python_model(tmp_path):
    models = []

    def load(source, **named):
        (tmp_path / "model.py").write_text(textwrap.dedent(source), encoding="utf-8")
        models.append(ndbridge.load_model(tmp_path, options={"runtime": "python"}, **named))
        return models[-1]

    before = ndbridge.memory_stats()["live_arrays"]
    yield load
    assert ndbridge.memory_stats()["live_arrays"] <= before
    for model in models:
        model.close()


def test_a_paddle_model_tells_its_inputs_and_takes_them_by_name(zoo):
    with ndbridge.load_model(zoo / "pair") as model:
        assert model.inputs == [("x", (-1, 4), np.float32), ("n", (-1,), np.int64)]
        n = np.arange(2)
        expected = model.predict(ROWS, n)
        for result in (
            model.predict(n=n, x=ROWS),
            model.predict(ROWS, n=[0, 1]),
            model.predict({"n": n, "x": ROWS.tolist()}),
            *model.batch_predict([(ROWS, n), {"n": n, "x": ROWS}]),
        ):
            np.testing.assert_equal(result, expected)
        named = model.predict_named(ROWS, n)
        assert [(x.name, x.dtype) for x in model.outputs] == [
            (k, x.dtype) for k, x in named.items()
        ]
        np.testing.assert_equal(tuple(named.values()), expected)
        for inputs, keywords in [((), {"x": ROWS}), ((), {"x": ROWS, "m": n}), ((n,), {"x": ROWS})]:
            with pytest.raises(TypeError, match=r"inputs are \['x', 'n'\], not"):
                model.predict(*inputs, **keywords)
        with pytest.raises(ValueError, match="n is int64, which cannot hold"):
            model.predict(x=ROWS, n=[0.5, 1])


def test_a_data_frame_is_the_matrix_of_a_models_only_input(zoo):
    frame = pd.DataFrame(ROWS.astype("f8"), columns=list("abcd")).astype({"a": int})
    with ndbridge.load_model(zoo / "dense") as model:
        np.testing.assert_equal(model.predict(frame), model.predict(ROWS))
        with pytest.raises(TypeError, match="a list of inputs, not a DataFrame"):
            model.batch_predict(frame)


def test_a_python_model_takes_keywords_a_dict_or_columns(python_model):
    model = python_model("def load(*_): return lambda a, b, scale=1: {'gap': (a - b) * scale}")
    assert [spec.name for spec in model.inputs] == ["a", "b", "scale"]
    a, b = np.array([5, 7]), np.array([1, 2])
    frame = pd.DataFrame({"id": ["p", "q"], "b": b, "a": a})
    for result in model.predict(b=b, a=a), model.predict({"b": b, "a": a}), model.predict(frame):
        assert result.tolist() == [4, 5]
    assert model.predict_named(a, b, scale=2)["gap"].tolist() == [8, 10]
    with pytest.raises(TypeError, match=r"not \['x', 'y'\]"):
        model.predict(x=a, y=b)


def test_plain_values_come_back_as_they_went(python_model):
    model = python_model("def load(*_): return lambda request: request")
    value = {"text": "内存 \0🙂", "items": [None, True, 2**62, 0.1, b"\xff", {3: []}]}
    assert repr(model.predict(value)) == repr(value)
    assert model.predict("") == ""
    nested = model.predict({"rows": [ROWS]})["rows"][0]
    assert np.shares_memory(nested, ROWS)


def test_arrays_lists_and_numbers_are_arrays_to_a_python_model(python_model):
    model = python_model("def load(*_): return lambda *given: {str(x.dtype): x for x in given}")
    results = model.predict([1.0], 2, ["a"])
    assert [(x.dtype, x.shape) for x in results] == [("f4", (1,)), ("i8", ()), (object, (1,))]


def test_a_batch_is_one_call_where_the_model_has_a_batch_method(python_model):
    model = python_model("""
        class Model:
            def __call__(self, text): return text, 1
            def batch(self, texts): return [(text, len(texts)) for text in texts]
        def load(*_): return Model()
    """)
    assert model.batch_predict(iter("abc")) == [["a", 3], ["b", 3], ["c", 3]]
    assert model.batch_predict([]) == []


COUNTER = """
    import numpy as np
    log = []
    def count(limit):
        if isinstance(limit, str):
            yield log
            return
        try:
            for number in range(limit):
                log.append(number)
                yield np.full(2, 6 // (3 - number))
        finally:
            log.append("closed")
    def load(*_): return count
"""


@pytest.mark.parametrize("ending", ["close", "drop"])
def test_a_stream_makes_each_item_when_it_is_read_and_stops_early(python_model, ending):
    model = python_model(COUNTER)
    stream = model.predict(3)
    assert next(stream).tolist() == [2, 2]
    assert list(model.stream("log")) == [[0]]
    if ending == "close":
        stream.close()
        assert list(stream) == []
    del stream
    assert list(model.stream("log")) == [[0, "closed"]]


@pytest.mark.slow
def test_a_stream_that_fails_or_loses_its_model_does_not_just_end(python_model):
    model = python_model(COUNTER)
    assert [[int(x[0]) for x in items] for items in model.batch_predict([1, 3])] == [[2], [2, 3, 6]]
    with pytest.raises(ndbridge.ModelError, match="ZeroDivisionError"):
        list(model.stream(4))
    stream = model.stream(3)
    model.close()
    with pytest.raises(ndbridge.ClosedError):
        next(stream)


def test_any_model_streams_its_one_result(zoo):
    with ndbridge.load_model(zoo / "dense") as model:
        np.testing.assert_equal(list(model.stream(ROWS)), [model.predict(ROWS)])


def test_a_java_exception_keeps_its_class_and_its_causes(python_model, java):
    translator = java("org.ndbridge.programs.FailingTranslator")()
    model = python_model("def load(*_): return abs", translator=translator)
    with pytest.raises(ndbridge.ModelError) as caught:  # Not ClosedError, whatever its words.
        model.predict("the shop is closed")
    assert str(caught.value).splitlines() == [
        "java.lang.IllegalStateException: the shop is closed",
        "Caused by: java.lang.ArithmeticException: underneath",
    ]
    assert isinstance(caught.value.__cause__, java("java.lang.IllegalStateException"))
    assert isinstance(caught.value.__cause__.getCause(), java("java.lang.ArithmeticException"))


def test_a_closed_java_array_is_a_closed_error(jmanager):
    array = jmanager.eye(2)
    array.close()
    with pytest.raises(ndbridge.ClosedError):
        ndbridge.from_java(array)


@pytest.mark.slow
def test_jars_of_mixed_versions_are_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "stale-engine.jar", "w") as jar:
        manifest = "Automatic-Module-Name: ai.djl.stale\nSpecification-Version: 0.21.0\n"
        jar.writestr("META-INF/MANIFEST.MF", manifest)
    (tmp_path / "model.py").write_text("def load(*_): return abs")
    script = """
        import sys, ndbridge
        from support import STAGED
        jars = [f"{sys.argv[1]}/stale-engine.jar", STAGED / "classes"]
        translator = "org.ndbridge.programs.FailingTranslator"
        options = {"runtime": "python"}
        ndbridge.start_jvm(jars)
        model = ndbridge.load_model(sys.argv[1], options=options, translator=translator)
        try:
            model.predict("")
        except ndbridge.ModelError as error:
            print(error)
    """
    message = output_of(run(*python_command(script, tmp_path), cwd=ROOT / "tests"))
    assert message.startswith("java.lang.NoSuchMethodError: gone\nThese DJL jars are of mixed")
    assert f"0.21.0: {tmp_path / 'stale-engine.jar'}" in message
    assert "api-0.40.0.jar" in message


def field(number, content):
    """Returns one short field of a protocol buffer."""
    if isinstance(content, int):
        return bytes([number << 3, content])
    return bytes([number << 3 | 2, len(content)]) + content


@pytest.mark.slow
def test_an_onnx_model_tells_its_inputs_and_takes_columns(tmp_path):
    def column(name):  # float32 (rows, 1)
        shape = field(1, field(2, b"rows")) + field(1, field(1, 1))
        return field(1, name) + field(2, field(1, field(1, 1) + field(2, shape)))

    node = field(1, b"a") + field(1, b"b") + field(2, b"gap") + field(4, b"Sub")
    graph = field(1, node) + field(2, b"g") + field(11, column(b"a")) + field(11, column(b"b"))
    graph += field(12, column(b"gap"))
    (tmp_path / "gap.onnx").write_bytes(field(1, 8) + field(7, graph) + field(8, field(2, 13)))
    script = """
        import sys, pandas, ndbridge
        ndbridge.start_jvm(jvm_args=["-Dai.djl.offline=true"])
        engine = "ai.djl.onnxruntime:onnxruntime-engine:0.36.0"
        with ndbridge.load_model(sys.argv[1], classpath=engine) as model:
            assert model.inputs == [("a", (-1, 1), "f4"), ("b", (-1, 1), "f4")], model.inputs
            assert model.outputs == [("gap", (-1, 1), "f4")], model.outputs
            frame = pandas.DataFrame({"b": [1, 2], "a": [5.5, 7]})
            print(model.predict_named(frame)["gap"].tolist())
    """
    assert output_of(run(*python_command(script, tmp_path / "gap.onnx"))) == "[[4.5], [5.0]]\n"
