"""Java's values on their way into a Python model, and Python's on their way back."""

import json
import shutil

import jpype
import numpy as np
import pytest
from PIL import Image

import ndbridge

MODEL = """
    import collections, dataclasses, datetime, enum, functools, ml_dtypes, numpy as np
    from decimal import Decimal

    NOON = datetime.datetime.fromisoformat("2020-01-02T12:00:00.250+01:00")

    @dataclasses.dataclass
    class Label:
        name: str
        score: float

    class Mood(enum.Enum):
        SAD = 1

    def table():
        import pandas
        return pandas.DataFrame({"name": ["a", None], "score": [0.5, 2]})

    def nested(depth):
        return [nested(depth - 1)] if depth else 1

    def load(model_dir, options):
        def run(value):
            if isinstance(value, str) and value.startswith("="):
                return eval(value[1:], globals(), {"options": options})
            if isinstance(value, dict) and "echo" in value:
                return value["echo"]
            return " ".join(repr(value).split())
        return run
"""


@pytest.fixture(scope="module")
def model(serve, workers):
    return serve(MODEL, ("String", "String"), arguments={"top_k": jpype.JInt(3)}, workers=workers)


@pytest.fixture
def result_of(java, model, typed):
    def result_of(expression, output):
        is_full_name = isinstance(output, str) and "." in output
        return typed(model, java(output).class_ if is_full_name else output).predict(
            f"={expression}"
        )

    return result_of


@pytest.fixture
def seen(model, typed):
    return lambda value: str(typed(model, "String").predict(value))


def reason(call, *args):
    with pytest.raises(jpype.JClass("ai.djl.translate.TranslateException")) as caught:
        call(*args)
    return str(caught.value.getCause().getMessage())


def test_a_criteria_needs_no_translator_and_its_arguments_reach_load(model):
    assert model.newPredictor().predict("=options['top_k'] + options['runtime']") == "3python"


def test_an_archive_needs_no_translator(serve, java, tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "model.py").write_text("load = lambda folder, options: str.upper")
    archive = tmp_path / shutil.make_archive(tmp_path / "upper", "zip", tmp_path, "inner")
    java("java.lang.System").setProperty("DJL_CACHE_DIR", str(tmp_path / "cache"))
    try:
        assert serve(archive, ("String", "String")).newPredictor().predict("é") == "É"
    finally:
        java("java.lang.System").clearProperty("DJL_CACHE_DIR")


def test_a_folder_behind_a_link_needs_no_translator(serve, tmp_path):
    for name in ("release", "current"):
        (tmp_path / name).mkdir()
    (tmp_path / "release" / "model.py").write_text("load = lambda folder, options: str.upper")
    (tmp_path / "current" / "README").touch()
    (tmp_path / "current" / "model").symlink_to(tmp_path / "release")
    assert serve(tmp_path / "current", ("String", "String")).newPredictor().predict("é") == "É"


def test_a_folder_without_python_is_left_to_djl(serve, java, tmp_path):
    (tmp_path / "weights.bin").touch()
    with pytest.raises(java("ai.djl.repository.zoo.ModelNotFoundException")) as caught:
        serve(tmp_path, ("String", "String"))
    assert "No matching default translator" in str(caught.value.getCause())


def test_text_stays_exact(java, model, typed):
    units = [0xFEFF, 0, 0xD800, 0x20, 0xD83D, 0xDE00, 0xDC00, 0x0D, 0x0A, 0x4E2D, 0]
    text = java("java.lang.String")(jpype.JArray(jpype.JChar)(units))
    echoed = typed(model, "String").predict(java("java.util.Map").of("echo", text))
    assert echoed.equals(text)


def test_what_java_passes(java, seen, jmanager):
    array, of = jpype.JArray, java("java.util.List").of
    assert seen(None) == "None"
    assert seen(array(jpype.JByte)(b"\0\xff")) == r"b'\x00\xff'"
    assert seen(array(jpype.JFloat)([1.5])) == "array([1.5], dtype=float32)"
    assert seen(array(jpype.JShort)([-1])) == "array([-1], dtype=int16)"
    assert seen(array(jpype.JBoolean)([True])) == "array([ True])"
    assert seen(array(jpype.JInt, 2)([[1, 2], [3, 4]])) == "array([[1, 2], [3, 4]], dtype=int32)"
    assert seen(array(jpype.JDouble, 2)([[1], []])) == "[array([1.]), array([], dtype=float64)]"
    assert seen(array(java("java.lang.String"))(["a", None])) == "['a', None]"
    assert seen(of(True, 2, 0.5, java("java.util.Map").of(1, of()))) == "[True, 2, 0.5, {1: []}]"
    assert seen(of(ndbridge.to_java(np.float32([2]), jmanager))) == "[array([2.], dtype=float32)]"


def test_long_numbers_and_dates_go_both_ways(java, seen, result_of):
    big = java("java.math.BigInteger")(str(-(2**70)))
    assert seen(java("java.util.List").of(big)) == f"[{-(2**70)}]"
    for name in "java.util.Date", "java.sql.Timestamp":
        assert seen(result_of("NOON", name)) == "'2020-01-02T11:00:00.250Z'"
    assert seen(result_of("NOON", "Calendar")) == "'2020-01-02T12:00:00.250+01:00'"
    assert seen(result_of("NOON.date()", "java.sql.Date")) == "'2020-01-02'"
    assert seen(java("java.time.Duration").ofSeconds(90)) == "'PT1M30S'"


def test_a_script_passes_and_gets_long_numbers(java, tmp_path):
    (tmp_path / "model.py").write_text("load = lambda folder, options: lambda x: [x['n'] + 1]")
    with ndbridge.load_model(tmp_path, options={"runtime": "python"}) as model:
        assert model.predict({"n": 2**70}) == [2**70 + 1]


def test_bfloat16_arrives_as_numbers(serve, workers, jmanager, manager):
    source = "load = lambda folder, options: lambda x: [x.dtype.name, x.astype('f4').tolist()]"
    array = ndbridge.to_java(manager.create([1, 2.5], "bfloat16"), jmanager)
    result = serve(source, workers=workers).newPredictor().predict(array)
    assert str(result) == "[bfloat16, [1.0, 2.5]]"


def test_keys_fill_parameters_and_fields_in_any_case(java, serve, result_of, types):
    source = "load = lambda folder, options: lambda text, top_k, html_url=0: f'{top_k} {html_url}'"
    predict, of = serve(source).newPredictor().predict, java("java.util.Map").of
    assert predict(of("text", "a", "topK", 3, "HTMLUrl", "u")) == "3 u"
    assert "topK" in reason(predict, of("text", "a", "topK", 3, "top_k", 4))
    assert "other" in reason(predict, of("text", "a", "topK", 3, "other", 4))
    assert str(result_of("dict(Name='a', score_=1)", types("Label"))) == "Label[name=a, score=1.0]"
    assert "any of the keys" in reason(result_of, "dict(Name='a', NAME='b')", types("Label"))


@pytest.mark.parametrize(
    ("mode", "color", "suffix", "rgb"),
    [
        ("CMYK", (0, 0, 0, 127), "jpg", [128] * 3),
        ("CMYK", (127, 0, 255, 0), "jpg", [128, 255, 0]),
        ("CMYK", (127, 0, 255, 51), "tiff", [102, 204, 0]),
        ("L", 128, "png", [128] * 3),
        ("LA", (128, 255), "png", [128] * 3),
        ("I;16", 128 * 257, "png", [128] * 3),
        ("RGB", (1, 128, 3), "png", [1, 128, 3]),
    ],
)
def test_a_picture_keeps_its_levels(java, seen, tmp_path, mode, color, suffix, rgb):
    Image.new(mode, (1, 1), color).save(path := tmp_path / f"a.{suffix}")
    picture = java("ai.djl.modality.cv.ImageFactory").getInstance().fromFile(path)
    assert seen(picture).replace(" ", "") == f"array([[{rgb}]],dtype=uint8)".replace(" ", "")


def test_records_and_classes_go_both_ways(result_of, seen, types):
    source = """dict(
        top_k=np.int8(2), labels=(Label("a", np.float32(0.5)),), counts=collections.Counter("aa"),
        mood=Mood.SAD, box={"content": np.arange(2)}, day=datetime.date(2020, 1, 2), extra=0)"""
    assert seen(result_of(source, types("Report"))) == repr(
        {
            "topK": 2,
            "labels": [{"name": "a", "score": 0.5}],
            "counts": {"a": 2},
            "mood": "SAD",
            "box": {"content": [0, 1]},
            "day": "2020-01-02",
            "note": None,
        }
    )
    span = result_of("dict(id=7, start=1, end=2)", types("Span"))
    assert (str(span), seen(span)) == ("7:1..2", "{'id': 7, 'start': 1, 'end': 2}")


@pytest.mark.parametrize(
    ("expression", "output", "printed"),
    [
        ("None", "String", "[null]"),
        ("np.str_('a')", "String", "[a]"),
        ("np.float32(2)", "Integer", "[2]"),
        ("np.array(True)", "Boolean", "[true]"),
        ("b'\\xff'", "byte[]", "[[-1]]"),
        ("np.arange(4.0).reshape(2, 2).T", "float[][]", "[[[0.0, 2.0], [1.0, 3.0]]]"),
        ("[1, 2**40]", "long[]", "[[1, 1099511627776]]"),
        ("np.uint8([200])", "int[]", "[[200]]"),
        ("np.array(['a', 'bc'])", "String[]", "[[a, bc]]"),
        ("np.float16([1, np.nan])", "List", "[[1.0, NaN]]"),
        ("{'b': (1, None), 2: {0.5}}", "Map", "[{b=[1, null], 2=[0.5]}]"),
        ("table()", "List", "[[{name=a, score=0.5}, {name=null, score=2.0}]]"),
        ("table().set_index('name')[:1]", "List", "[[{name=a, score=0.5}]]"),
        ("table()['name']", "Object", "[[a, null]]"),
        ("[[np.arange(2)]] * 2", "int[][][]", "[[[[0, 1]], [[0, 1]]]]"),
        ("iter('abc')", "String", "[abc]"),
        ("(n * n for n in range(3))", "int[]", "[[0, 1, 4]]"),
        ("[2**70, -(2**63) - 1]", "Object", f"[[{2**70}, {-(2**63) - 1}]]"),
        ("2**70", "java.math.BigInteger", f"[{2**70}]"),
        ("2**70", "Double", "[1.1805916207174113E21]"),
        ("1e20", "java.math.BigInteger", f"[{10**20}]"),
        ("np.uint64([2**64 - 1])", "List", f"[[{2**64 - 1}]]"),
        ("Decimal('0.1')", "Double", "[0.1]"),
        ("Decimal('1.50')", "java.math.BigDecimal", "[1.50]"),
        ("Decimal('1.50')", "String", "[1.50]"),
        ("Decimal('2.0')", "Integer", "[2]"),
        ("ml_dtypes.bfloat16(2.5)", "Float", "[2.5]"),
        ("np.array([1, 2.5], 'bfloat16')", "float[]", "[[1.0, 2.5]]"),
        ("NOON", "java.time.ZonedDateTime", "[2020-01-02T12:00:00.250+01:00]"),
        ("NOON.time()", "java.time.LocalTime", "[12:00:00.250]"),
        ("-datetime.timedelta(hours=1, milliseconds=500)", "java.time.Duration", "[PT-1H-0.5S]"),
        ("datetime.timedelta(seconds=-0.5)", "java.time.Duration", "[PT-0.5S]"),
        ("datetime.timedelta(0)", "java.time.Duration", "[PT0S]"),
        ("nested(64)", "Object", "[" * 65 + "1" + "]" * 65),
    ],
)
def test_what_python_returns(java, result_of, expression, output, printed):
    holder = jpype.JArray(jpype.JObject)([result_of(expression, output)])
    assert java("java.util.Arrays").deepToString(holder) == printed


def test_a_table_is_records_or_columns(result_of, types):
    labels = result_of("table()", types("Label").arrayType())
    assert list(map(str, labels)) == ["Label[name=a, score=0.5]", "Label[name=null, score=2.0]"]
    assert list(result_of("table()", "Map")["score"].toDoubleArray()) == [0.5, 2]


def test_a_picture_goes_both_ways(java, model, typed, result_of, seen):
    picture = result_of("np.arange(6, dtype='u1').reshape(1, 2, 3)", "Image")
    assert (picture.getHeight(), picture.getWidth()) == (1, 2)
    assert seen(picture) == "array([[[0, 1, 2], [3, 4, 5]]], dtype=uint8)"


def test_nested_arrays_are_shared_and_outlive_the_model(java, serve, jmanager):
    model = serve("load = lambda folder, options: lambda v: {'out': [v['in'][0][1:]]}")
    array, of = ndbridge.to_java(np.float32([1, 2]), jmanager), java("java.util.List").of
    result = model.newPredictor().predict(java("java.util.Map").of("in", of(array)))["out"][0]
    model.close()
    array.addi(10)
    assert list(result.toFloatArray()) == [12]


def test_a_fresh_nested_array_is_not_copied(serve):
    source = """
        import numpy as np
        def make(size):
            array = np.ones(size)
            return {"deep": [[array]], "address": array.ctypes.data}
        load = lambda folder, options: make
    """
    result = serve(source).newPredictor().predict(4)
    assert np.asarray(ndbridge.from_java(result["deep"][0][0])).ctypes.data == result["address"]


def test_a_nested_array_that_the_model_reuses_is_copied(serve, workers, types):
    source = """
        import numpy as np
        kept = {"shared": np.zeros(1), "copied": np.zeros(1)}
        def count(step):
            kept["shared"] += step
            return kept
        load = lambda folder, options: count
    """
    predictor = serve(source, ("Long", types("Embedding")), workers=workers).newPredictor()
    results = [predictor.predict(1), predictor.predict(1)]
    getter = types("Embedding").getDeclaredMethod("shared")
    getter.setAccessible(True)
    assert [getter.invoke(result).getDouble(0) for result in results] == [1, 2]


@pytest.mark.parametrize(
    ("expression", "output", "message"),
    [
        ("[1, 2.5]", "int[]", "result[1] is the float 2.5, which does not fit int"),
        ("np.int64([2**31])", "int[]", "result[0] is the int 2147483648, which does not fit int"),
        ("np.uint64([2**63])", "long[]", f"result[0] is the int {2**63}, which does not fit long"),
        ("[1e300]", "float[]", "result[0] is the float 1.0E300, which does not fit float"),
        ("[None]", "double[]", "result[0] is None, which does not fit double"),
        ("np.ones((1, 2))", "double[]", "result[0] is an array of float64 with shape (2), which"),
        ("True", "Integer", "result is a bool, which does not fit java.lang.Integer"),
        ("3", "String", "result is the int 3, which does not fit java.lang.String"),
        ("{'a': 1}", "List", "result is a dict, which does not fit java.util.List"),
        ("2**63", "Long", f"result is the int {2**63}, which does not fit"),
        ("2**53 + 1", "Double", f"result is the int {2**53 + 1}, which does not fit"),
        ("[20261229]", "float[]", "result[0] is the int 20261229, which does not fit float"),
        ("10**400", "Double", "which does not fit"),
        ("Decimal('2.5')", "Long", "result is the Decimal 2.5, which does not fit"),
        ("Decimal('1E+999999999')", "java.math.BigInteger", "which does not fit"),
        ("'1.5'", "Double", 'is the str "1.5", which does not fit'),
        ("NOON.replace(microsecond=1)", "Date", "does not fit java.util.Date"),
        ("NOON.replace(tzinfo=None)", "java.time.Instant", "does not fit java.time.Instant"),
        ("{2**70: 1}", "Map", "neither text nor a Java long"),
        ("{np.bytes_(b'int'): '1'}", "Map", "neither text nor a Java long"),
        ("[object()]", "List", "result[0] is a object: Java takes only"),
        ("[np.ma.array([1], mask=[1])]", "List", "would lose its mask"),
        ("{(1, 2): 3}", "Map", "has a key of type tuple"),
        ("nested(65)", "List", "is nested more than 64 deep"),
        ("(lambda x: x.append(x) or x)([])", "List", "or contains itself"),
        ("[[0.0] * 2_000_000] * 6", "List", "past 10000000 items"),
        ("functools.reduce(lambda x, _: [x, x], range(60), 1)", "List", "past 10000000 items"),
        ("np.float64([0, 1e300])", "float[]", "result[1] is the float 1.0E300"),
        ("['x' * 2**20] * 300", "List", "bytes of text"),
    ],
)
def test_a_result_that_does_not_fit(result_of, expression, output, message):
    assert message in reason(result_of, expression, output)


def test_a_misfit_in_a_record_names_its_path(result_of, types):
    wrong = "dict(topK=1, labels=[Label('a', 1), Label('b', 'high')])"
    assert reason(result_of, wrong, types("Report")) == (
        'The model\'s result.labels[1].score is the str "high", which does not fit float'
    )
    assert "result.score is missing" in reason(result_of, "dict(name='a')", types("Label"))


def test_an_input_that_does_not_fit(java, seen):
    of = java("java.util.Map").of
    thread = java("java.util.List").of(java("java.lang.Thread")())
    assert "input.a[0] is a java.lang.Thread, which" in reason(seen, of("a", thread))
    assert "two keys" in reason(seen, of(jpype.JInt(1), "a", jpype.JDouble(1), "b"))
    endless = java("java.util.ArrayList")()
    endless.add(endless)
    assert "more than 64 deep" in reason(seen, endless)
    assert "10000000 items" in reason(seen, java("java.util.Collections").nCopies(10**9, 1))


def test_input_and_output_follow_the_content_type(model, typed, request_of):
    def answer(*request, **parts):
        output = typed(model, "Output", "Input").predict(request_of(*request, **parts))
        return str(output.getData().getAsString()), str(output.getProperty("content-type", None))

    assert answer("é", "text/plain") == ("'é'", "text/plain; charset=utf-8")
    assert answer(jpype.JArray(jpype.JByte)(b"\xe9"), "text/plain; charset=latin-1")[0] == "'é'"
    assert answer(a="1", b="2")[0] == "{'a': b'1', 'b': b'2'}"
    assert answer('{"echo": {"k": [1]}}', "application/json") == ('{"k": [1]}', "application/json")
    assert "cannot be read as application/json" in reason(answer, "{", "application/json")


def test_requests_of_arrays_are_answered_as_djl_answers_them(java, serve, request_of, jmanager):
    predictor = serve("load = lambda folder, options: lambda x: x * 2", ("Input", "Output"))
    predictor = predictor.newPredictor()
    output = predictor.predict(request_of('{"instances": [[1, 2]]}', "application/json"))
    assert json.loads(str(output.getAsString("predictions"))) == {"predictions": [[2, 4]]}
    arrays = java("ai.djl.ndarray.NDList")(ndbridge.to_java(np.int32([3]), jmanager))
    for encoding in java("ai.djl.ndarray.NDList.Encoding").values():
        output = predictor.predict(request_of(arrays.encode(encoding)))
        assert list(output.getDataAsNDList(jmanager).head().toIntArray()) == [6]


@pytest.mark.slow
def test_json_keeps_its_numbers_and_keys_whatever_answer_is_asked_for(serve, request_of, jmanager):
    source = "load = lambda f, o: lambda x: {'n': x['data']} if isinstance(x, dict) else x"
    predictor = serve(source, ("Input", "Output")).newPredictor()
    for rows in [20261229, 123456789], [2**70, 0.5]:
        output = predictor.predict(request_of(json.dumps(rows), "application/json"))
        assert json.loads(str(output.getData().getAsString())) == {"predictions": rows}
    for kind in "tensor/ndlist", "tensor/npz", "tensor/safetensors":
        request = request_of("[123456789]", "application/json")
        request.addProperty("Accept", kind)
        output = predictor.predict(request)
        assert output.getProperty("Content-Type", None) == kind
        arrays = output.getDataAsNDList(jmanager)
        assert list(arrays.head().toLongArray()) == [123456789]
    both = request_of(arrays.encode(), "tensor/ndlist", note="beside")
    named = predictor.predict(both).getDataAsNDList(jmanager).head()
    assert (named.getName(), list(named.toLongArray())) == ("n", [123456789])


def test_the_first_line_of_an_error_says_what_went_wrong(serve, result_of):
    first_line = reason(result_of, "{}['topic']", "String").splitlines()[0]
    assert first_line == "the model failed: KeyError: 'topic'"
    with pytest.raises(jpype.JException, match="failed to load: OSError: no weights"):
        serve("raise OSError('no weights')")
