"""OCR from Java: its types, and the queue, deadlines, workers and close of any model."""

import json
import zipfile

import jpype
import pytest
from PIL import Image

import ndbridge
from ndbridge.ocr import pdf
from support import output_of, pages, python_command, run
from support.pages import Sheet

pytestmark = pytest.mark.slow

NOTE = Sheet(size=(400, 120))
NOTE.write("Harbour office", 20, 30)
BLANK = Image.new("L", (50, 50), 255)


def criteria(java, takes, gives):
    gives = gives if "." in gives else f"org.ndbridge.ocr.{gives}"
    builder = java("ai.djl.repository.zoo.Criteria").builder()
    return builder.setTypes(java(takes), java(gives)).optEngine("NDBridge")


@pytest.fixture(scope="module")
def model(java, ocr_models):
    """PP-OCRv4, as Paddle models."""
    with (
        criteria(java, "java.nio.file.Path", "Document")
        .optModelPath(ocr_models)
        .build()
        .loadModel() as model
    ):
        yield model


@pytest.fixture
def predictor_of(java, model):
    def make(gives):
        factory = java("org.ndbridge.PythonTranslatorFactory")()
        return model.newPredictor(
            factory.newInstance(java("java.lang.Object"), java(gives), model, {})
        )

    return make


def test_every_input_type_gives_the_document(java, model, tmp_path):
    content = pages.with_exif(NOTE.image)
    (path := tmp_path / "März 照片.jpg").write_bytes(content)
    (tmp_path / "ink.png").write_bytes(pages.transparent(NOTE.image))
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("a.jpg", content)
    images, own = (
        java("ai.djl.modality.cv.ImageFactory").getInstance(),
        java("java.nio.file.Path").of,
    )
    files = java("java.nio.file.FileSystems").newFileSystem(
        own(str(tmp_path / "all.zip")), jpype.JObject(None, "java.lang.ClassLoader")
    )
    raw = jpype.JArray(jpype.JByte)(content)
    inputs = [
        own(str(path)),
        raw,
        java("java.io.ByteArrayInputStream")(raw),
        files.getPath("a.jpg"),
    ]
    inputs += [images.fromFile(tmp_path / "ink.png"), images.fromFile(path)]
    with files, model.newPredictor() as predictor:
        documents = predictor.batchPredict(java("java.util.ArrayList")(inputs))
    assert [str(document.getText()) for document in documents] == [NOTE.text] * len(inputs)
    # DJL's Image has lost its EXIF, and so lies on its side.
    assert [x.getPages()[0].getWidth() for x in documents] == [400] * 5 + [120]
    [line] = documents[0].getPages()[0].getLines()
    assert 0.9 < line.getConfidence() <= 1
    corners = [(point.getX(), point.getY()) for point in line.getCorners()]
    assert corners[0] + corners[2] == pytest.approx((20, 32, 182, 57), abs=8)


def test_pages_are_read_as_they_are_asked_for(java, predictor_of):
    content = pages.many([BLANK, NOTE.image.convert("L"), BLANK], "TIFF")[:-999]
    with predictor_of("org.ndbridge.ocr.Pages") as predictor:
        with predictor.predict(jpype.JArray(jpype.JByte)(content)) as found:
            first_two = found.stream().limit(2).toArray()
        assert [(x.getNumber(), str(x.getText())) for x in first_two] == [(1, ""), (2, NOTE.text)]
        with pytest.raises(java("ai.djl.translate.TranslateException"), match="is not a PDF"):
            predictor.predict(jpype.JArray(jpype.JByte)(b"Dear Sir"))


def test_a_served_request_gets_json_and_never_names_a_file(java, predictor_of, tmp_path):
    def ask(body):
        request = java("ai.djl.modality.Input")()
        request.add(body)
        with predictor_of("ai.djl.modality.Output") as predictor:
            return json.loads(str(predictor.predict(request).getAsString(0)))

    NOTE.image.save(path := tmp_path / "secret.png")
    assert ask(jpype.JArray(jpype.JByte)(path.read_bytes()))["pages"][0]["text"] == NOTE.text
    with pytest.raises(java("ai.djl.translate.TranslateException"), match="is not a PDF"):
        ask(str(path))


def test_a_deadline_frees_the_caller_and_the_model(java, ocr_models):
    """The page alone would take far longer than the deadlines of both calls."""
    crowded = Sheet(size=(1800, 1800), print_size=14).paragraph(70).image
    with ndbridge.load_model(
        ocr_models, options={"timeout": 4, "predictors": 1, "CMLNumThreads": 1}
    ) as model:
        with pytest.raises(TimeoutError):
            model.predict(crowded)
        assert model.predict(BLANK).text == ""
        assert model.counts()["timed_out"] == 1


def test_a_batch_opens_one_file_at_a_time(ocr, monkeypatch):
    started, start = [], pdf.Worker

    def counted(command):
        assert all(worker.poll() is not None for worker in started)
        started.append(start(command))
        return started[-1]

    monkeypatch.setattr(pdf, "Worker", counted)
    assert len(ocr.batch_predict([pages.saved(BLANK, "PDF")] * 3)) == len(started) == 3


def test_a_script_may_end_while_its_threads_read(ocr_models, tmp_path):
    script = """
        import sys, threading, ndbridge
        model = ndbridge.load_model(sys.argv[1])

        def read_for_ever():
            while True:
                model.predict(sys.argv[2])

        def read_after_the_main_thread():
            threading.main_thread().join()
            print(model.predict(sys.argv[2]).text)

        threading.Thread(target=read_for_ever, daemon=True).start()
        threading.Thread(target=read_after_the_main_thread).start()
    """
    NOTE.image.save(tmp_path / "note.png")
    done = run(*python_command(script, ocr_models, tmp_path / "note.png"))
    assert output_of(done) == f"{NOTE.text}\n"


def test_as_the_manual_has_it(java, ocr_models, capsys):
    models, file = ocr_models, NOTE.image
    with ndbridge.load_model(models) as model:
        text = model.predict(file).text
        for page in model.stream(file):
            print(page.number, [line.text for line in page.lines])
    assert capsys.readouterr().out == f"1 {[text]}\n" == "1 ['Harbour office']\n"


def test_in_a_worker(java, ocr_models):
    with ndbridge.load_model(ocr_models, options={"workers": 1, "CMLNumThreads": 1}) as model:
        assert model.predict(NOTE.image).text == NOTE.text
        assert [x.text for x in model.stream(pages.many([BLANK] * 2, "PDF"))] == ["", ""]
        assert model.counts()["worker_memory_bytes"] > 0
