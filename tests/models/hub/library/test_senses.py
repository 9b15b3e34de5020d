"""Pictures and speech give what transformers' pipelines give."""

import io

import numpy as np
import pytest
import soundfile
import transformers
from PIL import Image

import ndbridge
from ndbridge.models.hub.library import speech
from support import RESNET, ROOT, hub

CAT = RESNET / "cat.png"
# espeak-ng says: The weather is very nice today.
SPEECH = ROOT / "tests" / "data" / "weather.flac"


@pytest.mark.parametrize(
    "name", ["timm/resnet18.a1_in1k", "microsoft/resnet-50", "google/vit-base-patch16-224"]
)
def test_image_classification(name, java, request, tmp_path):
    if "timm" not in name:
        request.getfixturevalue("large")
    files = [CAT, tmp_path / "grey.png"]
    Image.open(CAT).convert("L").resize((90, 300)).save(files[1])
    pipeline = transformers.pipeline("image-classification", name, device="cpu")
    expected = [pipeline(str(file)) for file in files]
    images = [java("ai.djl.modality.cv.ImageFactory").getInstance().fromFile(x) for x in files]
    with hub.predictor(f"hf://{name}", "Image", "Classifications") as predictor:
        for at, found in hub.alone_and_batched(predictor, images):
            assert found.getClassNames().size() == 1000
            assert [(str(x.getClassName()), x.getProbability()) for x in found.topK()] == [
                pytest.approx((x["label"], x["score"]), abs=1e-4) for x in expected[at]
            ]
    with ndbridge.load_model(f"hf://{name}") as model:
        picture = Image.open(CAT)
        for form in (CAT, str(CAT), CAT.read_bytes(), picture, np.asarray(picture)):
            best = pytest.approx((expected[0][0]["label"], expected[0][0]["score"]), abs=1e-4)
            assert model.predict(form)[0] == best
        with pytest.raises(ValueError, match="cannot identify"):
            model.predict(b"no picture")


def test_detection(java, large):
    name, picture = "facebook/detr-resnet-50", Image.open(CAT)
    expected = transformers.pipeline("object-detection", name, device="cpu")(picture, threshold=0.3)
    expected.sort(key=lambda x: -x["score"])
    with hub.predictor(
        f"hf://{name}", "InputStream", "DetectedObjects", {"threshold": 0.3}
    ) as predictor:
        found = predictor.predict(java("java.io.ByteArrayInputStream")(CAT.read_bytes()))
    assert found.best().getClassName() == "cat"
    for ours, theirs in zip(found.items(), expected, strict=True):
        box = ours.getBoundingBox()
        corners = [
            box.getX(),
            box.getY(),
            box.getX() + box.getWidth(),
            box.getY() + box.getHeight(),
        ]
        np.testing.assert_allclose(
            np.multiply(corners, picture.size * 2), [*theirs["box"].values()], atol=1
        )
        assert ours.getClassName() == theirs["label"]
        assert ours.getProbability() == pytest.approx(theirs["score"], abs=1e-4)


def test_detection_from_python(large):
    with ndbridge.load_model("hf://facebook/detr-resnet-50") as model:
        (cat,), nothing = model.predict(CAT, threshold=0.99), model.predict(CAT, threshold=1)
    assert (cat.name, len(cat.box), nothing) == ("cat", 4, [])


@pytest.mark.parametrize("name", ["openai/whisper-tiny", "facebook/wav2vec2-base-960h"])
def test_speech_to_text(name, java, request):
    if "whisper" not in name:
        request.getfixturevalue("large")
    samples = soundfile.read(SPEECH, dtype="float32")[0]
    expected = transformers.pipeline("automatic-speech-recognition", name, device="cpu")(samples)[
        "text"
    ]
    assert len(expected.split()) > 3
    audio = hub.java_class("Audio")(np.repeat(samples, 2), 16000, 2)
    with hub.predictor(f"hf://{name}", "Object", "String") as predictor:
        inputs = [audio, java("java.nio.file.Path").of(str(SPEECH)), hub.java_class("Audio")([])]
        assert list(predictor.batchPredict(java("java.util.ArrayList")(inputs))) == [
            expected,
            expected,
            "",
        ]
        with pytest.raises(Exception, match="is no WAV, FLAC"):
            predictor.predict(java("java.io.File")(str(CAT)))


@pytest.mark.parametrize("rate", [8000, 44100])
def test_a_recording_gets_the_models_rate_and_one_channel(rate, tmp_path):
    def tone(rate):
        return np.sin(2 * np.pi * 440 * np.arange(rate) / rate) / 2

    file, stereo = tmp_path / "две дорожки.wav", np.outer(tone(rate), [1.5, 0.5])
    soundfile.write(file, stereo, rate)
    for sound in (str(file), file.read_bytes(), stereo, stereo.T):
        found = speech.read(16000, sound, rate, None)
        np.testing.assert_allclose(found[99:-99], tone(16000)[99:-99], atol=2e-3)


def test_a_long_recording_is_written_down_to_its_end(large):
    samples, file = soundfile.read(SPEECH, dtype="float32")[0], io.BytesIO()
    long = np.tile(np.pad(samples, (0, 16000 * 9)), 4)
    pipeline = transformers.pipeline(model="openai/whisper-tiny", device="cpu")
    soundfile.write(file, samples, 16000, format="MP3")
    with ndbridge.load_model("hf://openai/whisper-tiny") as model:
        assert model.predict(long, 16000) == pipeline(long, return_timestamps=True)["text"]
        assert "today" in model.predict(file, language="en")
