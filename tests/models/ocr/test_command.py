"""`ndbridge ocr`, and the default models from a stand-in for the hub."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from ndbridge import cli
from support import hub_server, java_command, models, output_of, pages, run
from support.pages import Sheet

pytestmark = pytest.mark.slow

NOTE = Sheet("zh", size=(300, 100))
NOTE.write("港口办公室 Room 7", 20, 30)


@pytest.fixture
def note(tmp_path):
    NOTE.image.save(tmp_path / "note.png")
    return tmp_path / "note.png"


def test_json_and_boxes_of_each_file(ocr_models, note, tmp_path, capsys):
    (book := tmp_path / "book.tif").write_bytes(pages.many([NOTE.image] * 2, "TIFF"))
    files, boxes = [note, tmp_path / "absent.pdf", book], tmp_path / "drawn"
    command = ["ocr", *files, "--models", ocr_models, "--json", "--boxes", boxes]
    assert cli.main(list(map(str, command))) == 1
    printed = capsys.readouterr()
    documents = list(map(json.loads, printed.out.splitlines()))
    assert [(x["file"], len(x["pages"])) for x in documents] == [(str(note), 1), (str(book), 2)]
    assert documents[0]["pages"][0]["lines"][0].keys() == {"text", "confidence", "corners"}
    assert "absent.pdf" in printed.err
    drawn = sorted(boxes.iterdir())
    assert [file.name for file in drawn] == ["book.tif-1.png", "book.tif-2.png", "note.png-1.png"]
    with Image.open(drawn[0]) as picture:
        assert (np.asarray(picture) == (255, 0, 0)).all(-1).sum() > 300


@pytest.mark.parametrize("other", ["note.png-1.png", "elsewhere/note.png"])
def test_no_drawing_replaces_an_input_or_another(note, tmp_path, capsys, other):
    assert (
        cli.main(
            ["ocr", str(note), str(tmp_path / other), "--boxes", str(tmp_path), "--models", "."]
        )
        == 1
    )
    assert "drawing" in capsys.readouterr().err


def test_the_default_models_come_from_the_hub_and_then_from_its_cache(note, tmp_path):
    files = models.fetch_onnx_ocr()
    for part, name in ("det", "v6 det"), ("rec", "v6 rec"), ("cls", "v4 cls"):
        (tmp_path / part).mkdir()
        shutil.copy(files[name], tmp_path / part / "inference.onnx")
    models.declare_ocr(tmp_path, onnx.load(files["v6 rec"]).metadata_props[0].value.split("\n"))
    names = {"det": "PP-OCRv6_small_det", "rec": "PP-OCRv6_small_rec"}
    names["cls"] = "PP-LCNet_x0_25_textline_ori"
    cache = {"HF_HUB_CACHE": tmp_path / "cache", "HF_HUB_OFFLINE": None}
    with hub_server.serve(
        {f"PaddlePaddle/{names[x]}_onnx": tmp_path / x for x in names}
    ) as endpoint:
        command = sys.executable, "-m", "ndbridge", "ocr", note
        printed = run(*command, HF_ENDPOINT=endpoint, **cache, PYTHONIOENCODING="ascii")
        assert output_of(printed).split() == NOTE.text.split()
    cache["HF_HUB_OFFLINE"] = 1
    command = java_command(Path(__file__).with_name("PageByPage.java"), note)
    assert re.fullmatch("1: .*Room 7\n", output_of(run(*command, HF_ENDPOINT=endpoint, **cache)))
