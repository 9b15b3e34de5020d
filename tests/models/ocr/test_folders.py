"""The models' folders, their steps and their dictionaries, for OCR and for the old translators."""

import contextlib
import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import ndbridge
from ndbridge.errors import MalformedModelError
from ndbridge.models import loading, runtimes
from ndbridge.models.interface import Request
from ndbridge.models.ocr import networks
from ndbridge.ocr import dictionary, steps
from ndbridge.ocr.angles import AngleModel
from ndbridge.ocr.recognition import Recognizer
from support import models, pages
from support.pages import Sheet

ZOO = "ai.djl.paddlepaddle.zoo.cv"
RECOGNIZER = f"{ZOO}.wordrecognition.PpWordRecognitionTranslator"
LINE = Sheet(size=(260, 34))
LINE.write("Harbour office 12", 4, 2)
ARABIC = dict(zip("Harboufice", "ابتثجحخدذر", strict=True))


def request(path, prefix=None, **options):
    return Request(path, prefix, None, {"CMLNumThreads": "1", **options}, None)


@pytest.fixture(scope="module")
def symbols(ocr_models):
    return (ocr_models / "rec" / "ppocr_keys_v1.txt").read_bytes().decode().split("\n")


@pytest.fixture(scope="module")
def rec(ocr_models):
    with contextlib.ExitStack() as resources:
        yield networks.load(
            runtimes.load_here, ocr_models / "rec", "rec", request(ocr_models), resources
        )[0]


@pytest.fixture
def bare(ocr_models, tmp_path):
    """A copy of PP-OCRv4 without its dictionary."""
    return shutil.copytree(ocr_models, tmp_path / "models", ignore=shutil.ignore_patterns("*.txt"))


def read_with(rec, folder):
    found = dictionary.symbols_of(rec, dictionary.count_classes(rec), [folder])
    return Recognizer(rec, found).read(np.asarray(LINE.image.resize((367, 48)))).text


@pytest.mark.parametrize(
    ("name", "encoding", "spell"),
    [
        ("ppocr_keys_v1.txt", "utf-8-sig", lambda x: "\r\n".join(x) + "\r\n"),
        ("ppocrv5_dict.txt", "utf-16", "\n".join),
        ("dict.txt", "utf-8", lambda x: " \n".join(x) + "\n\n"),
        ("keys.txt", "utf-8", lambda x: "\n".join([*x[:9], "", *x[9:]])),
        ("keys.txt", "utf-8", lambda x: "\n".join(["", *x[:9], "", *x[9:]])),
        ("keys.txt", "utf-8", lambda x: "\n".join([*x, " "])),
    ],
    ids=["Windows", "UTF-16", "trailing spaces", "a blank line", "two", "with the space"],
)
def test_a_dictionary_as_people_save_it(rec, symbols, tmp_path, name, encoding, spell):
    (tmp_path / name).write_bytes(spell(symbols).encode(encoding))
    assert read_with(rec, tmp_path) == LINE.text


@pytest.mark.parametrize(
    ("spell", "error"),
    [
        (lambda x: "\n".join(x[1:]).encode(), "6622 symbols, which does not fit"),
        (lambda x: "\n".join(["symbols:", *x]).encode(), "6624 symbols, which does not fit"),
        (lambda x: "\n".join(x).encode("gb18030"), "not UTF-8"),
    ],
)
def test_a_dictionary_that_does_not_fit_is_refused(rec, symbols, tmp_path, spell, error):
    (tmp_path / "dict.txt").write_bytes(spell(symbols))
    with pytest.raises(MalformedModelError, match=error):
        read_with(rec, tmp_path)


def test_a_model_without_the_space_fits_its_dictionary(rec, symbols, tmp_path):
    (tmp_path / "dict.txt").write_text("\n".join(symbols), "utf-8")
    spaceless = rec._replace(run=lambda batch: rec.run(batch)[..., :-1])
    assert read_with(spaceless, tmp_path).replace(" ", "") == LINE.text.replace(" ", "")


def test_a_recognizer_of_one_width_reads_a_long_line_in_pieces(rec, symbols):
    def run(batch):
        if batch.shape[3] != rec.steps.width:
            raise ValueError("not the width that it declares")
        return rec.run(batch)

    fixed = Recognizer(rec._replace(run=run), ["", *symbols, " "])
    assert fixed.read(np.asarray(LINE.image.resize((367, 48)))).text == LINE.text


def test_a_missing_dictionary_is_refused_at_load(bare):
    with pytest.raises(FileNotFoundError, match="has no dictionary"):
        loading.load(request(bare))


def test_models_in_each_others_places_are_refused_at_load(ocr_models, tmp_path):
    shutil.copytree(ocr_models / "rec", tmp_path / "rec")
    shutil.copytree(ocr_models / "cls", tmp_path / "det")
    with pytest.raises(MalformedModelError, match="is no detector"):
        loading.load(request(tmp_path))


@pytest.mark.slow
def test_a_paddleocr_3_folder_whose_script_runs_from_the_right(java, bare, symbols):
    """Its dictionary has Arabic letters for Latin ones, so that the model reads them backwards."""
    models.declare_ocr(bare, [ARABIC.get(each, each) for each in symbols])
    shutil.rmtree(bare / "cls")
    typed = "12 " + "".join(ARABIC.get(each, each) for each in "Harbour office")[::-1]
    with ndbridge.load_model(bare, options={"CMLNumThreads": 1}) as model:
        assert model.predict(LINE.image).text == typed
    with ndbridge.load_model(bare / "rec", translator=RECOGNIZER) as model:
        assert model.predict(LINE.image) == typed


@pytest.mark.slow
def test_the_old_recognizer_takes_what_ocr_takes(java, bare, symbols):
    (bare / "rec" / "ppocr_keys_v1.txt").write_text("\n".join(["", *symbols]), "utf-8-sig")
    ink = java("java.io.ByteArrayInputStream")(pages.transparent(LINE.image))
    with ndbridge.load_model(bare / "rec", translator=RECOGNIZER) as model:
        image = java("ai.djl.modality.cv.ImageFactory").getInstance().fromInputStream(ink)
        assert model.predict(image) == LINE.text
    (bare / "rec" / "ppocr_keys_v1.txt").write_text("\n".join(["x", *symbols]), "utf-8")
    with (
        ndbridge.load_model(bare / "rec", translator=RECOGNIZER) as model,
        pytest.raises(ValueError, match="does not fit"),
    ):
        model.predict(LINE.image)


@pytest.mark.parametrize("has_yml", [True, False])
def test_the_new_angle_model_gets_its_own_input(java, tmp_path, has_yml):
    """The stand-in's scores are the means of its input's first and last channel."""
    nodes = [
        helper.make_node("ReduceMean", ["x"], ["means"], axes=[2, 3], keepdims=0),
        helper.make_node("Constant", [], ["ends"], value_ints=[0, 2]),
        helper.make_node("Gather", ["means", "ends"], ["y"], axis=1),
    ]
    ends = [
        helper.make_tensor_value_info(*x)
        for x in [("x", TensorProto.FLOAT, ["n", 3, 80, 160]), ("y", TensorProto.FLOAT, ["n", 2])]
    ]
    graph = helper.make_graph(nodes, "angle", ends[:1], ends[1:])
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]),
        tmp_path / "inference.onnx",
    )
    if has_yml:
        (tmp_path / "inference.yml").write_text(models.ANGLE_YML)
    blue, right = np.full((30, 40, 3), (0, 0, 255), "u1"), [-0.485 / 0.229, (1 - 0.406) / 0.225]
    with contextlib.ExitStack() as resources:
        angles = AngleModel(
            networks.load(runtimes.load_here, tmp_path, "cls", request(tmp_path), resources)[0]
        )
        assert angles.upside_down(blue) == pytest.approx(right[1], 1e-3)
    translator = f"{ZOO}.imageclassification.PpWordRotateTranslator"
    with ndbridge.load_model(tmp_path, translator=translator) as model:
        found = dict(model.predict(blue))
    assert [found["No Rotate"], found["Rotate"]] == pytest.approx(right, 1e-3)


def test_the_steps_of_a_detector_are_those_of_its_yml(tmp_path):
    (tmp_path / "inference.yml").write_text(models.DETECTOR_YML.replace("BGR", "RGB"), "utf-8-sig")
    found = steps.read(tmp_path, "det")
    assert (found.threshold, found.box_threshold, found.unclip_ratio) == (0.2, 0.45, 1.4)
    batch = found.batch(np.array([[[255, 0, 0]]], "u1"))
    np.testing.assert_allclose(batch.ravel(), [0.515 / 0.229, -0.456 / 0.224, -0.406 / 0.225], 1e-5)


def test_symbols_that_yaml_would_take_for_something_else(tmp_path):
    (tmp_path / "inference.yml").write_text("PostProcess: {character_dict: [1, ~, =, y, ' ']}")
    assert steps.read(tmp_path, "rec").symbols == ("1", "~", "=", "y", " ")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("PostProcess: {name: NRTRLabelDecode}", "ends with NRTRLabelDecode"),
        ("PreProcess: {transform_ops: [GrayRecResizeImg: {}]}", "step GrayRecResizeImg"),
        ("PreProcess: {transform_ops: [RecResizeImg: {}]}", "lacks 'image_shape'"),
        ("PreProcess: {transform_ops: [RecResizeImg: {image_shape: [3, 0, 9]}]}", "side of 0"),
        ("PreProcess: {transform_ops: [NormalizeImage: {scale: 1/0}]}", "damaged"),
        ("PostProcess: [", "flow node"),
        ("[" * 9999, "damaged"),
    ],
    ids=range(7),
)
def test_steps_that_we_cannot_follow_are_refused(tmp_path, content, cause):
    (tmp_path / "inference.yml").write_text(content)
    with pytest.raises(MalformedModelError, match=rf"(?s)inference\.yml.*{cause}"):
        steps.read(tmp_path, "rec")


@pytest.mark.slow
def test_a_model_that_is_named_is_not_taken_for_ocr(newest, tmp_path):
    assert runtimes.choose(request(newest))[0].name == "ocr"
    assert runtimes.choose(request(newest, "PP-OCRv6_det_small"))[0].name == "onnx"
    for name in "v5_det", "v6_det", "rec":
        (tmp_path / name).mkdir()
    with pytest.raises(ValueError, match=r"several det models \(v5_det, v6_det\)"):
        loading.load(request(tmp_path))
