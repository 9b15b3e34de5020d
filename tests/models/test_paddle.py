"""Real Paddle models, through DJL, in both of Paddle's formats."""

import functools
import http.server
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import jpype
import numpy as np
import pytest

import ndbridge
from ndbridge.models.paddle.files import ModelFiles
from ndbridge.models.paddle.reading import read_program
from ndbridge.programs.paddle.messages import ProgramMessage
from ndbridge.testing import check_leaks, collect
from support import RESNET, djl, java_command, output_of, run
from support.models import convolved

pytestmark = pytest.mark.usefixtures("java")

ROWS = np.arange(8, dtype="f4").reshape(2, 4)
DENSE = ROWS @ np.arange(12).reshape(4, 3) + 1
IMAGE = np.random.default_rng(0).random((1, 3, 6, 7), "f4")


def program_of(folder):
    return next(path for path in folder.iterdir() if path.suffix in (".json", ".pdmodel"))


def test_several_inputs_and_outputs_of_changing_shape(zoo):
    with ndbridge.load_model(zoo / "pair") as model:
        results = [model.predict(ROWS[:n], np.arange(n + 2)) for n in (2, 1, 2)]
    for n, (dense, counts) in zip((2, 1, 2), results, strict=True):
        np.testing.assert_equal((dense, counts), (DENSE[:n], np.arange(n + 2) * 2))


@pytest.mark.slow
def test_predictions_leave_no_python_objects_behind(paddle_models):
    with ndbridge.load_model(paddle_models / "json" / "dense") as model:
        blocks = []
        for _ in range(2):
            for _ in range(2000):
                model.predict(ROWS)
            collect()
            blocks.append(sys.getallocatedblocks())
    assert blocks[1] - blocks[0] < 1000


def test_any_layout_of_input_gives_the_same_result(zoo):
    unaligned = np.frombuffer(bytearray(b"." + ROWS.tobytes()), "f4", offset=1).reshape(2, 4)
    read_only = np.frombuffer(ROWS.tobytes(), "f4").reshape(2, 4)
    with ndbridge.load_model(zoo / "dense") as model:
        for rows in (
            np.asfortranarray(ROWS),
            ROWS[::-1].copy()[::-1],
            ROWS.astype(">f4"),
            unaligned,
            read_only,
        ):
            np.testing.assert_equal(model.predict(rows), DENSE)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"kernels": "paddle", "workers": 0}])
def test_the_predictor_lets_go_of_its_input(zoo, manager, options):
    done = []
    with ndbridge.load_model(zoo / "dense", options=options) as model, check_leaks():
        rows = manager.from_buffer(
            ROWS.copy(), semantics="borrow_mutable", on_done=lambda: done.append(1)
        )
        model.predict(rows)
        rows.close()
        assert done == [1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "good", "bad", "message"),
    [
        ("dense", ROWS, [ROWS, ROWS], r"takes 1 input\(s\) \(x\), not 2"),
        ("dense", ROWS, [ROWS.astype("f8")], "x must have dtype float32, not float64"),
        ("dense", ROWS, [ROWS.T], r"x must have shape \(-1, 4\), not \(4, 2\)"),
        ("dense", ROWS, [ROWS[0]], r"x must have shape \(-1, 4\), not \(4,\)"),
        ("conv", IMAGE, [IMAGE[:, :, :0]], "too small"),
        ("ruleless", IMAGE, [IMAGE[:0]], "image is empty"),
        ("lookup", np.array([1]), [np.array([-1])], "(embedding|lookup_table_v2) fails, as an id"),
        ("padded", np.array([1]), [np.array([100])], "an id is out of range"),
        ("padded", np.array([1]), [np.array([30_000])], "an id is out of range"),
        ("ruleless padded", np.array([1]), [np.array([99])], "embedding.* < 100, but got 100"),
        ("ruleless padded", np.array([1]), [np.array([-30_000])], "embedding.* but got -29999"),
        ("conv", IMAGE, [IMAGE[:, :, :1, :1]], r"too small for the model: its conv2d"),
        ("conv", IMAGE, [IMAGE[:, :, :2]], "too small"),
    ],
)
def test_bad_input_is_named_and_the_predictor_goes_on(zoo, name, good, bad, message):
    with ndbridge.load_model(zoo / name) as model:
        expected = model.predict(good)
        for _ in range(2):
            with pytest.raises(ValueError, match=message):
                model.predict(*bad)
            np.testing.assert_equal(model.predict(good), expected)
    with pytest.raises(ndbridge.ClosedError):
        model.predict(good)


def test_declared_sizes_are_only_hints(zoo):
    wide = np.random.default_rng(0).random((2, 3, 4, 32), "f4")
    with ndbridge.load_model(zoo / "narrow") as model:
        np.testing.assert_allclose(model.predict(wide), convolved(wide), atol=1e-5)


def test_the_smallest_pictures_that_paddle_runs_are_not_refused(zoo, ocr_models):
    with ndbridge.load_model(zoo / "conv") as model:
        assert model.predict(IMAGE[:, :, :3, :3]).shape == (1, 4, 1, 1)
    with ndbridge.load_model(ocr_models / "rec") as model:  # Its pooling overhangs this line.
        assert model.predict(np.ones((1, 3, 32, 4), "f4")).shape == (1, 1, 6625)


def test_an_empty_batch_gives_an_empty_output(zoo):
    with ndbridge.load_model(zoo / "conv") as model:
        assert model.predict(IMAGE[:0]).shape == (0, 4, 4, 5)


def test_an_output_declared_with_sizes_below_minus_one(java, paddle_models, tmp_path):
    file = program_of(shutil.copytree(paddle_models / "pdmodel" / "conv", tmp_path / "conv"))
    description = ProgramMessage.FromString(file.read_bytes())
    ((name, _),) = read_program(ModelFiles.of(file)).outputs
    (variable,) = (each for each in description.blocks[0].vars if each.name == name)
    variable.type.tensor.tensor.dims[2:] = [-2, -2]
    file.write_bytes(description.SerializeToString())
    with ndbridge.load_model(file) as model:
        np.testing.assert_allclose(model.predict(IMAGE), convolved(IMAGE), atol=1e-5)


@pytest.mark.parametrize("part", ["program", "parameters"])
@pytest.mark.parametrize("keep", [None, 0, 30, -1])
def test_a_missing_empty_or_truncated_file_is_refused(zoo, tmp_path, part, keep):
    folder = shutil.copytree(zoo / "dense", tmp_path / "model")
    file = program_of(folder) if part == "program" else folder / "inference.pdiparams"
    if keep is None:
        file.unlink()
        expected = pytest.raises(FileNotFoundError, match="inference")
    else:
        file.write_bytes(file.read_bytes()[:keep])
        expected = pytest.raises(
            ndbridge.MalformedModelError, match=f"{file.name} is (empty|truncated)"
        )
    with expected:
        ndbridge.load_model(folder)


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        (b'"D":"x"', b'"E":"x"', "None is not a name"),
        (b"[-1,4]", b"[-1,4.5]", "is not a shape"),
        (b"[-1,4]", b"[-1,9223372036854775808]", "is not a shape"),
        (b"[-1,4]", b"[" * 100_000, "RecursionError"),
    ],
    ids=["name", "fraction", "huge", "deep"],
)
def test_a_damaged_declaration_is_refused(paddle_models, tmp_path, good, bad, message):
    program = program_of(shutil.copytree(paddle_models / "json" / "dense", tmp_path / "model"))
    program.write_bytes(program.read_bytes().replace(good, bad))
    with pytest.raises(ndbridge.MalformedModelError, match=message):
        ndbridge.load_model(program)


def test_a_damaged_axis_is_not_compiled(paddle_models, tmp_path):
    program = program_of(shutil.copytree(paddle_models / "pdmodel" / "dense", tmp_path / "old"))
    minus_one = b"axis\x10\x00\x18" + b"\xff" * 9
    assert minus_one in program.read_bytes()
    program.write_bytes(
        program.read_bytes().replace(minus_one, minus_one.replace(b"\xff", b"\xfb", 1))
    )
    with pytest.raises(ndbridge.ModelError, match="no rule with axis=-5"):
        ndbridge.load_model(program, options={"trainParam": "true"})


@pytest.mark.slow
def test_a_program_that_paddle_cannot_read_names_the_way_out(paddle_models, tmp_path):
    program = program_of(shutil.copytree(paddle_models / "pdmodel" / "dense", tmp_path / "old"))
    program.write_bytes(program.read_bytes().replace(b"matmul_v2", b"retired_1"))
    with pytest.raises(ndbridge.MalformedModelError, match=r"(?s)cannot read.*export it again"):
        ndbridge.load_model(program)


@pytest.mark.parametrize(
    "names",
    [("model", "params"), ("__model__", "__params__"), ("my net.pdmodel", "my net.pdiparams")],
)
def test_old_layouts(paddle_models, tmp_path, names):
    for suffix, name in zip((".pdmodel", ".pdiparams"), names, strict=True):
        shutil.copy(paddle_models / "pdmodel" / "dense" / f"inference{suffix}", tmp_path / name)
    (tmp_path / "config.json").write_text("{}")
    with ndbridge.load_model(tmp_path, "PaddlePaddle") as model:
        np.testing.assert_equal(model.predict(ROWS), DENSE)


def test_loose_parameter_files(paddle_models, tmp_path):
    source = paddle_models / "pdmodel" / "dense"
    shutil.copy(source / "inference.pdmodel", tmp_path / "__model__")
    bias, weight = sorted(read_program(ModelFiles.of(source / "inference.pdmodel")).parameters)
    joined = (source / "inference.pdiparams").read_bytes()
    cut = joined.index(np.ones(3, "f4").tobytes()) + 12
    (tmp_path / bias).write_bytes(joined[:cut])
    (tmp_path / weight).write_bytes(joined[cut:])
    with ndbridge.load_model(tmp_path, "PaddlePaddle") as model:
        np.testing.assert_equal(model.predict(ROWS), DENSE)


@pytest.mark.parametrize("archive", [None, "zip", "tar", "gztar"])
def test_a_nested_folder_under_any_path(zoo, tmp_path, archive):
    top = tmp_path / "模型 #1 100%" / "top"
    shutil.copytree(zoo / "dense", top / "v1 推理")
    (top / "__MACOSX").mkdir()
    path = shutil.make_archive(top, archive, top) if archive else top
    with ndbridge.load_model(path) as model:
        np.testing.assert_equal(model.predict(ROWS), DENSE)


@pytest.mark.slow
def test_from_a_url_and_from_inside_a_jar(paddle_models, tmp_path):
    shutil.make_archive(tmp_path / "site" / "dense", "zip", paddle_models / "json", "dense")
    jar = shutil.make_archive(tmp_path / "app", "zip", tmp_path / "site")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        # DJL refuses loopback URLs unless it is told otherwise.
        for url in (f"http://127.0.0.1:{server.server_port}/dense.zip", "jar:///dense.zip"):
            done = run(
                *java_command("RunModel", url, classpath=[jar]),
                DJL_CACHE_DIR=tmp_path,
                DJL_ALLOW_INSECURE_URL="true",
            )
            assert output_of(done) == "[19.0, 23.0, 27.0]\n" * 2
        server.shutdown()


@pytest.mark.parametrize("route", [{}, {"kernels": "paddle", "workers": 0}])
def test_the_old_options(zoo, caplog, route):
    options = route | {"removePass": "fc_fuse_pass, x", "enableMKLDNN": "", "DisableGlog": True}
    options |= {"CMLNumThreads": 2, "SwitchIrOptim": False, "enableONNXRuntime": 1, "typo": 1}
    with ndbridge.load_model(zoo / "dense", options=options) as model:
        np.testing.assert_equal(model.predict(ROWS), DENSE)
    assert [record.args[0] for record in caplog.records] == ["enableONNXRuntime", "typo"]
    with pytest.raises(ValueError, match="CMLNumThreads must be a number"):
        ndbridge.load_model(zoo / "dense", options={"CMLNumThreads": "many"})


def test_files_that_change_after_loading_are_not_read_again(zoo, tmp_path):
    folder = shutil.copytree(zoo / "conv", tmp_path / "conv")
    with ndbridge.load_model(folder) as model:
        shutil.rmtree(folder)
        np.testing.assert_allclose(model.predict(IMAGE), convolved(IMAGE), atol=1e-5)


@pytest.mark.slow
def test_ocr_and_resnet_are_compiled_and_give_paddles_answers(ocr_models, caplog):
    for folder, shape in [
        (RESNET, (2, 3, 64, 64)),
        (ocr_models / "det", (1, 3, 96, 160)),
        (ocr_models / "cls", (2, 3, 48, 192)),
        (ocr_models / "rec", (2, 3, 48, 100)),
    ]:
        image = np.random.default_rng(0).normal(size=shape).astype("f4")
        answers = []
        for options in ({}, {"kernels": "paddle", "workers": 0}):
            with ndbridge.load_model(folder, options=options) as model:
                answers.append(model.predict(image))
        np.testing.assert_allclose(*answers, rtol=1e-3, atol=1e-4)
    assert not caplog.records


@pytest.fixture
def djl_model(java, paddle_models, tmp_path):
    folder = shutil.copytree(paddle_models / "pdmodel" / "dense", tmp_path / "dense")
    (folder / "labels.txt").write_text("a")
    with java("ai.djl.Model").newInstance("dense", "PaddlePaddle") as model:
        model.load(java("java.nio.file.Path").of(str(tmp_path)))
        yield model


@pytest.mark.slow
def test_names_side_files_and_lod(java, djl_model):
    assert str(djl_model.describeInput().get("x")) == "(-1, 4)"
    assert str(djl_model.getArtifact("labels.txt")).endswith("dense/labels.txt")
    predictor = djl_model.newPredictor(java("ai.djl.translate.NoopTranslator")())
    rows = djl.create(djl_model.getNDManager(), ROWS)
    assert isinstance(rows, java("ai.djl.paddlepaddle.engine.PpNDArray"))
    rows.setLoD(jpype.JArray(jpype.JLong, 2)([[0, 1, 2]]))
    output = predictor.predict(djl.ndlist(rows)).head()
    assert output.getName() == djl_model.describeOutput().keyAt(0)
    rows.setLoD(jpype.JArray(jpype.JLong, 2)([[0, 9]]))
    with pytest.raises(jpype.JException, match="LoD"):
        predictor.predict(djl.ndlist(rows))


@pytest.mark.slow
def test_a_lod_goes_through_a_model(java, paddle_models):
    with java("ai.djl.Model").newInstance("lookup", "PaddlePaddle") as model:
        model.load(java("java.nio.file.Path").of(str(paddle_models / "pdmodel" / "lookup")))
        ids = djl.create(model.getNDManager(), np.arange(3))
        ids.setLoD(jpype.JArray(jpype.JLong, 2)([[0, 1, 3]]))
        predictor = model.newPredictor(java("ai.djl.translate.NoopTranslator")())
        assert list(predictor.predict(djl.ndlist(ids)).head().getLoD()[0]) == [0, 1, 3]


def test_threads_share_a_predictor_or_have_their_own(java, djl_model):
    predictors = [
        djl_model.newPredictor(java("ai.djl.translate.NoopTranslator")()) for _ in range(2)
    ]

    def predict(n):
        with djl_model.getNDManager().newSubManager() as scope:
            return djl.read(
                predictors[n % 2].predict(djl.ndlist(djl.create(scope, ROWS * n))).head()
            )

    with ThreadPoolExecutor(6) as pool:
        for n, result in enumerate(pool.map(predict, range(200))):
            np.testing.assert_equal(result, (DENSE - 1) * n + 1)


def test_threads_that_come_and_go_can_predict(zoo):
    with ndbridge.load_model(zoo / "dense") as first, ndbridge.load_model(zoo / "dense") as second:
        for _ in range(50):
            with ThreadPoolExecutor(1) as brief:
                results = list(brief.map(lambda model: model.predict(ROWS), (first, second)))
            np.testing.assert_equal(results, [DENSE, DENSE])


def test_closing_one_predictor_leaves_the_weights_to_the_others(java, paddle_models):
    with java("ai.djl.Model").newInstance("lookup", "NDBridge") as model:
        model.load(java("java.nio.file.Path").of(str(paddle_models / "pdmodel" / "lookup")))
        ids, results = djl.ndlist(djl.create(model.getNDManager(), np.arange(3))), []
        for _ in range(3):
            with model.newPredictor(java("ai.djl.translate.NoopTranslator")()) as predictor:
                results.append(djl.read(predictor.predict(ids).head()))
    np.testing.assert_equal(results[1:], results[:2])
