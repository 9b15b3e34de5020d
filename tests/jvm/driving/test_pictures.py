"""A picture gives a translator the same pixels in whatever form and mode it comes."""

import io

import jpype
import numpy as np
import pytest
from PIL import Image

import ndbridge

RGB = np.random.default_rng(0).integers(0, 256, (5, 7, 3), "u1")
GREY, ALPHA = RGB[..., 0], RGB[..., 1]
ALL_BUT_FIRST = (GREY[0, 0] != GREY) * 255
ORIENTATION = 0x0112


@pytest.fixture(scope="module")
def pixels_of(java, tmp_path_factory):
    """Gives the pixels, (height, width, 3), that reach a model behind one of DJL's translators."""
    folder = tmp_path_factory.mktemp("identity")
    (folder / "model.py").write_text("def load(*_): return lambda x: x")

    @jpype.JImplements("ai.djl.translate.Translator")
    class Pixels:
        @jpype.JOverride
        def processInput(self, context, image):  # noqa: N802
            arrays = java("ai.djl.ndarray.NDList")()
            arrays.add(image.duplicate().toNDArray(context.getNDManager()))
            return arrays

        @jpype.JOverride
        def processOutput(self, context, arrays):  # noqa: N802
            arrays.head().attach(context.getPredictorManager())
            return arrays.head()

    @jpype.JImplements("ai.djl.translate.TranslatorFactory")
    class Factory:
        @jpype.JOverride
        def getSupportedTypes(self):  # noqa: N802
            kinds = java("ai.djl.modality.cv.Image").class_, java("java.lang.Object").class_
            return java("java.util.Set").of(java("ai.djl.util.Pair")(*kinds))

        @jpype.JOverride
        def newInstance(self, *_):  # noqa: N802
            return Pixels()

    factory = jpype.JObject(Factory(), "ai.djl.translate.TranslatorFactory")
    with ndbridge.load_model(folder, options={"runtime": "python"}, translator=factory) as model:
        yield model.predict


def check_every_form(pixels_of, path, expected, tolerance=0):
    with Image.open(path) as image, path.open("rb") as file:
        content = path.read_bytes()
        first, *others = map(
            pixels_of, (path, str(path), content, io.BytesIO(content), file, image)
        )
    np.testing.assert_equal(others, [first] * len(others))
    assert first.shape == (*expected.shape[:2], 3)
    assert np.abs(first.astype(int) - np.atleast_3d(expected)).max() <= tolerance


def palette():
    image = Image.frombytes("P", (7, 5), bytes(range(35)))
    image.putpalette(RGB.tobytes())
    image.info["transparency"] = ALPHA.tobytes()
    return image


def keyed(levels):
    """Returns a picture in which the colour of the first pixel stands for transparent."""
    image = Image.fromarray(levels)
    image.info["transparency"] = image.getpixel((0, 0))
    return image


def on_white(levels, alpha=ALPHA):
    return np.rint(255 - (255 - np.atleast_3d(levels)) * (alpha[..., None] / 255))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "image", "expected"),
    [
        ("rgb.webp", Image.fromarray(RGB), RGB),
        ("rgba.png", Image.fromarray(np.dstack([RGB, ALPHA])), on_white(RGB)),
        ("palette.png", palette(), on_white(RGB)),
        ("keyed.png", keyed(GREY), on_white(GREY, ALL_BUT_FIRST)),
        ("16-keyed.png", keyed(GREY.astype("u2") * 257), on_white(GREY, ALL_BUT_FIRST)),
        ("cmyk.tiff", Image.fromarray(RGB).convert("CMYK"), RGB),
        ("grey.png", Image.fromarray(GREY), GREY),
        ("grey-alpha.png", Image.fromarray(RGB[..., :2]), on_white(GREY)),
        ("bits.png", Image.fromarray(GREY > 99), (GREY > 99) * 255),
        ("16.png", Image.fromarray(GREY.astype("u2") * 257), GREY),
        ("16-dark.png", Image.fromarray(GREY.astype("u2") // 2), GREY * 0),
        ("16-big-endian.tiff", Image.fromarray((GREY.astype("u2") * 257).astype(">u2")), GREY),
        ("16.pgm", Image.fromarray(GREY.astype("u2") * 257), GREY),
        ("32.tiff", Image.fromarray(GREY).convert("I"), GREY),
        ("float.tiff", Image.fromarray(GREY).convert("F"), GREY),
        ("unit.tiff", Image.fromarray((GREY / 255).astype("f4")), GREY),
    ],
)
def test_every_mode(pixels_of, tmp_path, name, image, expected):
    image.save(tmp_path / name, lossless=True)
    check_every_form(pixels_of, tmp_path / name, expected)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_turn(pixels_of, tmp_path, orientation, suffix):
    turned = np.rot90(RGB, [0, 0, 2, 2, 1, 1, 3, 3][orientation - 1])
    mirrored = {2: turned[:, ::-1], 4: turned[:, ::-1], 5: turned[::-1], 7: turned[::-1]}
    stored, exif = Image.fromarray(mirrored.get(orientation, turned)), Image.Exif()
    exif[ORIENTATION] = orientation
    settings = {"quality": 100, "subsampling": 0} if suffix == "jpg" else {}
    stored.save(tmp_path / f"photo.{suffix}", exif=exif, **settings)
    check_every_form(pixels_of, tmp_path / f"photo.{suffix}", RGB, 4 * (suffix == "jpg"))


def test_pixels_and_modes_that_no_file_has(pixels_of, manager):
    for form in RGB, RGB.astype("u2") * 257, manager.create(RGB), np.asfortranarray(RGB):
        np.testing.assert_equal(pixels_of(form), RGB)
    np.testing.assert_equal(pixels_of(GREY[..., None])[..., 2], GREY)
    image = Image.fromarray(RGB)
    for converted in (
        *map(image.convert, ["YCbCr", "HSV", "RGBX"]),
        image.convert("RGBA").convert("RGBa"),
    ):
        assert np.abs(pixels_of(converted).astype(int) - RGB).max() <= 6
    np.testing.assert_equal(
        pixels_of(Image.fromarray(GREY).convert("LA").convert("La"))[..., 0], GREY
    )


def test_what_is_no_picture_is_refused(pixels_of, tmp_path):
    Image.fromarray(RGB).save(tmp_path / "whole.png")
    for content in b"text", (tmp_path / "whole.png").read_bytes()[:-60]:
        with pytest.raises(OSError, match=r"cannot identify|truncated"):
            pixels_of(content)
    with pytest.raises(ValueError, match="levels lie between 0 and 65535"):
        pixels_of(Image.fromarray(np.full((2, 2), np.nan, "f4")))
