"""Runs each example as its reader would."""

import shutil
import sys

import jpype
import numpy as np
import pytest

import ndbridge
from support import RESNET, ROOT, hub, java_command, output_of, pages, run

pytestmark = pytest.mark.slow

EXAMPLES = ROOT / "examples"
ZOO = "ai.djl.paddlepaddle.zoo.cv"


def test_java_and_python_see_the_same_cat():
    arguments = RESNET, RESNET / "cat.png"
    done = run(*java_command(EXAMPLES / "resnet" / "Classify.java", *arguments))
    probability, name = output_of(done).splitlines()[0].split("  ")
    assert name == "Egyptian cat"
    assert float(probability) > 0.9
    assert all("WARNING:" in line for line in done.stderr.split("\n") if line)  # Java 24's own.
    assert (
        output_of(run(sys.executable, EXAMPLES / "resnet" / "classify.py", *arguments))
        == done.stdout
    )


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    path = tmp_path_factory.mktemp("ocr") / "page.png"
    pages.notice().image.save(path)
    return path


def test_ocr_reads_english_and_chinese(ocr_models, page):
    done = run(*java_command(EXAMPLES / "ocr" / "ReadPage.java", ocr_models, page))
    assert output_of(done).splitlines() == pages.notice().lines


def test_detections_are_python_values(java, ocr_models, page):
    translator = java(f"{ZOO}.objectdetection.PpWordDetectionTranslator")({"maxLength": 640})
    with ndbridge.load_model(ocr_models / "det", translator=translator) as model:
        found = model.predict(page)
        assert model.predict(np.full((5, 3000, 3), 255, "u1")) == []
    assert [int(5 * detection.box[1]) for detection in found] == [0, 1, 2, 3, 4]


def test_bound_finder_keeps_regions_apart_and_drops_noise(java):
    grid = np.zeros((20, 40), bool)
    grid[2:10, 30:] = grid[3:15, :8] = grid[18, 20] = True
    finder = java(f"{ZOO}.objectdetection.BoundFinder")(
        jpype.JArray(jpype.JBoolean, 2)(grid.tolist())
    )
    assert [len(points) for points in finder.getPoints()] == [80, 96, 1]
    boxes = [(b.getX(), b.getY(), b.getWidth(), b.getHeight()) for b in finder.getBoxes()]
    np.testing.assert_allclose(boxes, [(0.75, 0.1, 0.225, 0.35), (0, 0.15, 0.175, 0.55)])


def test_sentence_embeddings_from_java():
    sentences = "A cat sits on the mat.", "A kitten rests on a rug.", "Interest rates rose again."
    program = EXAMPLES / "first-prediction" / "src" / "main" / "java" / "Similarity.java"
    printed = output_of(run(*java_command(program, *sentences)))
    same, close, far = (float(line.split()[0]) for line in printed.splitlines())
    assert same == 1
    assert far < 0.2 < 0.5 < close


def test_tickets_are_triaged_from_java(tmp_path):
    model = shutil.copytree(EXAMPLES / "tickets" / "model", tmp_path / "model")
    output_of(run(sys.executable, model / "train.py"))
    tickets = "You billed me €9 too much", "Has my parcel shipped?", "My password does not work"
    done = run(*java_command(EXAMPLES / "tickets" / "Triage.java", model, *tickets))
    topics, confidences = zip(*map(str.split, output_of(done).splitlines()), strict=True)
    assert topics == ("billing", "delivery", "account")
    assert min(map(float, confidences)) > 0.5


def test_a_conversation_remembers_its_first_turn():
    messages = "Hello, my name is Ada.", "What is my name?"
    command = java_command(EXAMPLES / "chat" / "Chat.java", *messages, flags=["-DmaxTokens=12"])
    # With more threads than it gets cores, torch is many times slower.
    printed = output_of(run(*command, OMP_NUM_THREADS=1, **hub.WITH_TORCH))
    assert "Ada" in printed.partition(messages[1])[2]


def test_training_reaches_95_percent_on_digits(tmp_path):
    output_of(run(sys.executable, EXAMPLES / "train" / "digits.py", tmp_path / "digits.npz"))
    done = run(
        *java_command(EXAMPLES / "train" / "TrainDigits.java", tmp_path / "digits.npz", tmp_path)
    )
    assert float(output_of(done).split()[-1]) >= 0.95


def test_an_mlp_split_over_two_ranks_has_the_same_gradients():
    inside = [
        "unshare",
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "-",
    ]
    if not shutil.which("unshare") or run(*inside, "true").returncode:
        pytest.skip("needs unshare, ip, and leave to make a network namespace")
    printed = output_of(run(*inside, sys.executable, EXAMPLES / "tensor-parallel" / "mlp.py"))
    assert printed.count("the gradients match") == 2
