"""Folders that were written for djl-serving."""

import json
import textwrap

import jpype
import numpy as np
import pytest

import ndbridge

HANDLER = """
    from djl_python import Input, Output
    from djl_python.encode_decode import decode, encode

    settings, steps = None, []

    def chunks():
        yield "a"
        steps.append("last")

    def other(inputs):
        return Output().add(inputs.get_function_name())

    def load(properties):
        return dict(properties)

    def serve(inputs: Input):
        global settings
        if settings is None:
            settings = load(inputs.get_properties())
        if inputs.is_empty():
            return None
        if inputs.is_batch():
            outputs = Output()
            for index, one in enumerate(inputs.get_batches()):
                answer = f"{one.get_data()!r} of {inputs.get_batch_size()}"
                outputs.add(answer, batch_index=index)
            return outputs
        if inputs.get_property("content-type") == "tensor/ndlist":
            return Output().add_as_numpy([array[::-1] for array in inputs.get_as_numpy()])
        return eval(inputs.get_as_string(), globals(), {"inputs": inputs})
"""
PROPERTIES = """\ufeffengine=Python
    batch_size=4
    option.entryPoint=service.py
    option.handler=serve
    option.model_id=mine
"""


@pytest.fixture(scope="module")
def model(serve, workers):
    files = {"service.py": HANDLER, "serving.properties": PROPERTIES}
    return serve("", ("Input", "Output"), files, runtime=None, engine="Python", workers=workers)


@pytest.fixture
def answer(model, request_of):
    return lambda *args, **parts: model.newPredictor().predict(request_of(*args, **parts))


def body(output):
    return json.loads(str(output.getData().getAsString()))


def test_the_warm_up_call_brings_the_settings(model, answer):
    settings = body(answer("Output().add_as_json(settings)"))
    assert (settings["model_id"], settings["batch_size"]) == ("mine", "4")
    assert settings["model_dir"] == str(model.getModelPath())
    assert settings["device_id"] == "-1"
    assert answer().getCode() == 204


def test_parts_and_properties(answer):
    source = "Output(201, 'Made').add(inputs.get_as_csv('rows'), 'table').add_property('x-a', 'b')"
    output = answer(data=source, rows='\ufeffa,b\r\n1,"2,é"\r\n')
    assert (output.getCode(), output.getMessage()) == (201, "Made")
    assert output.getProperty("X-A", None) == "b"
    assert json.loads(str(output.getAsString("table"))) == [{"a": "1", "b": "2,é"}]


def test_failures_are_error_codes(answer):
    failed, refused = answer("1 / 0"), answer("Output().error('no', code=400)")
    assert (failed.getCode(), body(failed)["error"]) == (424, "division by zero")
    assert (refused.getCode(), body(refused)["error"]) == (400, "no")
    assert answer("'not an Output'").getCode() == 424


def test_a_batch_is_one_call(java, model, request_of):
    requests = [request_of("[1]", "application/json"), request_of("é", "text/plain")]
    outputs = model.newPredictor().batchPredict(java("java.util.List").of(*requests))
    assert [output.getData().getAsString() for output in outputs] == ["[1] of 2", "'é' of 2"]


def test_streams(answer):
    lines = answer("Output().add_stream_content(iter('ab'))").getData().getAsString()
    assert lines == '{"outputs": "a"}\n{"outputs": "b"}\n'
    raw = answer("Output().add_stream_content(iter('ab'), output_formatter=None)")
    assert raw.getData().getAsString() == "ab"


def test_finalize_comes_after_the_response_and_cannot_fail_it(answer):
    def steps():
        return body(answer("Output().add_as_json(steps).finalize(steps.clear)"))

    stream = "Output().add_stream_content(chunks(), None).finalize(steps.append, 'finalized')"
    unread = answer(stream).getData()
    assert steps() == []
    assert unread.getAsString() == "a"
    assert steps() == ["last", "finalized"]
    answer(stream).getData().close()
    assert steps() == ["finalized"]
    for source in "add('a')", "add_stream_content(iter('a'), None)":
        output = answer(f"Output().{source}.finalize(divmod, 1, 0)")
        assert (output.getCode(), output.getData().getAsString()) == (200, "a")


def test_a_request_may_name_its_handler(model, request_of):
    request = request_of("a")
    request.addProperty("handler", "other")
    assert model.newPredictor().predict(request).getData().getAsString() == "other"


ECHO = """
    from djl_python import Output
    settings = {}
    def handle(inputs):
        if inputs.is_empty():
            settings.update(inputs.get_properties())
        return Output().add(f"{settings.get('word')} {settings.get('plain')}")
"""


@pytest.mark.parametrize(
    ("entry_point", "script"),
    [("pkg.serve", "pkg/serve.py"), ("pkg/serve.py", "pkg/serve.py"), ("pkg", "pkg/__init__.py")],
)
def test_the_entry_point_may_be_a_module(serve, request_of, tmp_path, entry_point, script):
    (tmp_path / "pkg").mkdir()
    for name, text in {"README": "", "pkg/__init__.py": "", script: ECHO}.items():
        (tmp_path / name).write_text(textwrap.dedent(text))
    model = serve(tmp_path, ("Input", "Output"), entryPoint=entry_point, word="a")
    assert model.newPredictor().predict(request_of("")).getData().getAsString() == "a None"


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8", "utf-8-sig"])
def test_settings_in_any_usual_encoding(serve, request_of, encoding):
    files = {"serving.properties": "option.word=café\r\n# Über\r\nplain=é".encode(encoding)}
    model = serve(ECHO, ("Input", "Output"), files, runtime=None, engine="Python")
    assert model.newPredictor().predict(request_of("")).getData().getAsString() == "café é"


def test_settings_in_latin_1_cannot_ask_for_code_to_run(serve):
    files = {"serving.properties": b"# \xdcber\nengine=Python\noption.runtime=python"}
    with pytest.raises(jpype.JException, match="cannot ask for its code to run"):
        serve(ECHO, ("Input", "Output"), files, runtime=None)


def test_arrays_are_encoded_as_djl_encodes_them(java, model, answer, typed, jmanager):
    words = jpype.JArray(java("java.lang.String"))(["\0é", "😀"])
    arrays = java("ai.djl.ndarray.NDList")(
        ndbridge.to_java(np.int64([1, 2]), jmanager), jmanager.create(words)
    )
    arrays[0].setName("named")
    encoded = answer(arrays.encode(), "tensor/ndlist").getDataAsNDList(jmanager)
    for result in (encoded, typed(model, "NDList", "NDList").predict(arrays)):
        assert list(result[0].toLongArray()) == [2, 1]
        assert list(result[1].toStringArray()) == list(words)[::-1]
    assert answer(arrays.encode()[:30].clone(), "tensor/ndlist").getCode() == 424


def test_an_async_handler(serve, request_of):
    source = """
        from djl_python import Output
        async def handle(inputs):
            return None if inputs.is_empty() else Output().add(inputs.get_as_bytes()[::-1])
    """
    output = serve(source, ("Input", "Output")).newPredictor().predict(request_of("ab"))
    assert output.getData().getAsString() == "ba"


@pytest.mark.slow
def test_what_cannot_run_fails_as_it_loads(serve):
    with pytest.raises(jpype.JException, match=r"(?s)failed to load.*no weights"):
        serve("def handle(inputs): raise OSError('no weights')", ("Input", "Output"))
    with pytest.raises(jpype.JException, match="rolling batch is not supported"):
        serve("def handle(inputs): pass", ("Input", "Output"), rolling_batch="auto")
    for option in "async_mode", "mpi_mode":
        with pytest.raises(jpype.JException, match=f"not supported: remove {option}"):
            serve("def handle(inputs): pass", ("Input", "Output"), **{option: "true"})
