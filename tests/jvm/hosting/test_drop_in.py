"""Programs for DJL's old Paddle engine, on each version of DJL and beside other jars."""

import os
import shutil
from pathlib import Path

import jpype
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import ndbridge
from ndbridge.jvm.hosting.classpath import engine_jars
from support import JAVA, ROOT, STAGED, djl, java_command, output_of, python_command, run

ZOO = "ai.djl.paddlepaddle.zoo.cv"
EXAMPLE = ROOT / "examples" / "first-prediction"
OLD_ENGINE = STAGED / "neighbours" / "paddlepaddle-engine-0.27.0.jar"
OLD_ZOO = STAGED / "neighbours" / "paddlepaddle-model-zoo-0.27.0.jar"
TOKENIZERS = STAGED / "neighbours" / "tokenizers-0.36.0.jar"
TENSORFLOW = STAGED / "neighbours" / "tensorflow-engine-0.36.0.jar"

# Each reader sees "a" in a column of pixels that is white, and a blank in any other.
EXPORT = """
import sys, paddle
from paddle import static
paddle.enable_static()

def read(x):
    column = x.mean([1, 2]).unsqueeze(2)
    return paddle.concat([column * 0 + 0.5, column], 2)

def find_faces(x):
    blue, green, red = paddle.unbind(x.mean([2, 3])[0])
    width = paddle.shape(x)[3].astype("float32") / 1000
    one = blue * 0 + 1
    return paddle.stack([one, blue, green, red, one, width]).reshape([1, 6])

for name, shape, function in [
    ("any-width", [-1, 3, 32, 100], read),
    ("one-width", [1, 3, 32, 100], lambda x: read(x.reshape([1, 3, 32, 100]))),
    ("faces", [1, 3, -1, -1], find_faces),
    ("colours", [-1, 3, 128, 128], lambda x: x.mean([2, 3])),
]:
    with static.program_guard(program := static.Program()):
        x = static.data("x", shape, "float32")
        result = function(x)
    prefix = f"{sys.argv[1]}/{name}/inference"
    static.save_inference_model(prefix, [x], result, static.Executor(), program=program)
"""


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    output_of(run(*python_command(EXPORT, folder), FLAGS_enable_pir_api=0))
    for name in ("any-width", "one-width"):
        (folder / name / "ppocr_keys_v1.txt").write_text("a")
    (folder / "colours" / "synset.txt").write_text("blue\ngreen\nred")
    return folder


def stripes(count):
    """Returns a line of white columns with black ones between."""
    pixels = np.zeros((32, 2 * count, 3), "u1")
    pixels[:, ::2] = 255
    return Image.fromarray(pixels)


@pytest.mark.slow
def test_every_djl_runs_an_old_program_and_links_the_whole_jar(models, tmp_path):
    jars = [Path(jar) for jar in engine_jars() if not Path(jar).name.startswith("api-")]
    (engine,) = (jar for jar in jars if jar.name == f"ndbridge-{ndbridge.__version__}.jar")
    versions = sorted((STAGED / "djl").iterdir())
    stripes(3).save(tmp_path / "line.png")
    done = run(
        *[JAVA, "-cp", STAGED / "classes", "org.ndbridge.programs.EachDjl"],
        *[os.pathsep.join(map(str, versions)), engine],
        os.pathsep.join(map(str, [*jars, STAGED / "classes"])),
        *[models / "any-width", tmp_path / "line.png", tmp_path],
    )
    too_old, *lines = output_of(done).splitlines()
    assert "needs DJL 0.27 or later, but the class path has 0.26.0" in too_old
    expected = "[10.0, 20.0, 30.0, 40.0] 10.0 80.0 true aaa"
    assert lines == [f"{jar.name} {expected}" for jar in versions[1:]], done.stderr
    assert len(lines) == 12


VIEWS = {
    "all": lambda a: a.get(":"),
    "row": lambda a: a.get(0),
    "reshape": lambda a: a.reshape(6),
    "flatten": lambda a: a.flatten(),
    "transpose": lambda a: a.transpose(),
    "swapAxes": lambda a: a.swapAxes(0, 1),
    "expandDims": lambda a: a.expandDims(0),
    "squeeze": lambda a: a.squeeze(),
    "split": lambda a: a.split(3).get(0),
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(("engine", "first"), [("PaddlePaddle", 0), ("NDBridge", 1)])
def test_under_the_old_name_no_result_is_a_view(java, engine, first, view):
    with java("ai.djl.ndarray.NDManager").newBaseManager(engine) as manager:
        array = manager.newSubManager().zeros(djl.shape(3, 2))
        VIEWS[view](array).addi(jpype.JInt(1))
        assert array.getFloat(0, 0) == first


def test_under_the_old_name_set_reshapes_and_halves_round_away_from_zero(java):
    index = java("ai.djl.ndarray.index.NDIndex")
    with java("ai.djl.ndarray.NDManager").newBaseManager("PaddlePaddle") as manager:
        array = manager.zeros(djl.shape(3, 2))
        array.set(index(":, 0"), djl.create(manager, np.float32([[0.5], [-2.5], [0.49999997]])))
        array.set(index(":, 1:"), djl.create(manager, np.float32([1.5, np.inf, -0.49999997])))
        assert djl.read(array.round()).tolist() == [[1, 2], [-3, np.inf], [0, 0]]


@pytest.mark.parametrize(
    ("jars", "default"), [([TOKENIZERS], "NDBridge"), ([TOKENIZERS, TENSORFLOW], "TensorFlow")]
)
def test_the_default_engine_beside_others(jars, default):
    assert output_of(run(*java_command("DefaultEngine", classpath=jars))) == default


@pytest.mark.parametrize(("jar", "name"), [(OLD_ZOO, "model-zoo"), (OLD_ENGINE, "engine")])
def test_a_jar_of_the_old_engine_is_named(jar, name):
    done = run(*java_command("RunModel", EXAMPLE / "model", "runtime=python", classpath=[jar]))
    assert f"Remove the dependency ai.djl.paddlepaddle:paddlepaddle-{name}" in done.stderr


def load(folder, factory, **arguments):
    return ndbridge.load_model(folder, translator=f"{ZOO}.{factory}Factory", arguments=arguments)


def test_a_declared_width_binds_only_a_model_that_takes_no_other(java, models):
    factory = "wordrecognition.PpWordRecognitionTranslator"
    with load(models / "any-width", factory) as model:
        assert model.predict(stripes(200)) == "a" * 200
    with load(models / "one-width", factory) as model:
        assert model.predict(stripes(50)) == "a" * 50
        assert model.predict(Image.new("RGB", (400, 32), "white")) == "a"


def test_a_dictionary_whose_lines_end_in_spaces(java, ocr_models, tmp_path):
    dictionary = shutil.copytree(ocr_models / "rec", tmp_path / "rec") / "ppocr_keys_v1.txt"
    dictionary.write_bytes(dictionary.read_bytes().replace(b"\n", b" \t\r\n"))
    line = Image.new("RGB", (300, 60), "white")
    ImageDraw.Draw(line).text((10, 5), "Paddle again", "black", ImageFont.load_default(40))
    with load(dictionary.parent, "wordrecognition.PpWordRecognitionTranslator") as model:
        assert model.predict(line).strip() == "Paddle again"


def test_face_detection_scales_centres_and_filters(java, models):
    factory = "objectdetection.PpFaceDetectionTranslator"
    with load(models / "faces", factory, shrink=0.25) as model:
        (face,) = model.predict(Image.new("RGB", (2000, 8), (133, 137, 204)))
        assert model.predict(Image.new("RGB", (2000, 8), (133, 137, 184))) == []
    assert (face.name, face.probability) == ("Face", pytest.approx(0.7843, abs=1e-4))
    np.testing.assert_allclose(face.box, [0.15686, 0.07843, 0.84314, 0.42157], atol=1e-4)


def test_the_mask_classifier_gets_blue_green_red(java, models):
    factory = "imageclassification.PpImageClassificationTranslator"
    with load(models / "colours", factory) as model:
        found = model.predict(Image.new("RGB", (9, 7), (255, 204, 153)))
    assert {item.name: item.probability for item in found} == pytest.approx(
        {"red": 0.5, "green": 0.3, "blue": 0.1}, abs=1e-4
    )


def test_the_other_factories_make_their_translators(java, ocr_models):
    page = Image.new("RGB", (400, 100), "white")
    ImageDraw.Draw(page).text((20, 25), "The right way up", "black", ImageFont.load_default(40))
    with load(ocr_models / "det", "objectdetection.PpWordDetectionTranslator") as model:
        assert {found.name for found in model.predict(page)} == {"word"}
    with load(ocr_models / "cls", "imageclassification.PpWordRotateTranslator") as model:
        assert model.predict(page.rotate(180))[0].name == "Rotate"
