"""Small pages of every kind come out right. The benchmark reads whole ones."""

import io
import itertools

import numpy as np
import pytest
from PIL import Image, ImageFont, ImageOps

from support import pages
from support.pages import Sheet

SMALL = (460, 190)


def note(language="en"):
    return Sheet(language, 0, SMALL).paragraph(3)


@pytest.mark.slow
@pytest.mark.parametrize("kind", pages.FORMS)
def test_every_form_of_a_page(ocr, kind):
    assert ocr.predict(pages.FORMS[kind](note().image)).text == note().text


@pytest.mark.parametrize("kind", ["clean", "turned left", "upside down", "photo"])
def test_chinese(ocr, kind):
    assert ocr.predict(pages.FORMS[kind](note("zh").image)).text == note("zh").text


@pytest.mark.parametrize("degrees", [0, 20, 90, 180, 250])
def test_corners_lie_on_the_picture_as_it_is_shown(ocr, degrees):
    sheet = Sheet(size=SMALL)
    sheet.write("Harbour office", 200, 30)
    left, top, right, bottom = ImageOps.invert(sheet.image).getbbox()
    shown = pages.slanted(sheet.image, degrees)
    [page] = ocr.predict(pages.with_exif(shown)).pages
    [line] = page.lines
    box = np.array([left, right, right, left]) + 1j * np.array([top, top, bottom, bottom])
    turned = (box - complex(*SMALL) / 2) * np.exp(-1j * np.radians(degrees))
    assert (page.number, page.width, page.height) == (1, *shown.size)
    assert (line.text, line.confidence > 0.95) == ("Harbour office", True)
    assert abs(np.dot(line.corners, [1, 1j]) - turned - complex(*shown.size) / 2).max() < 12


@pytest.mark.slow
@pytest.mark.parametrize("degrees", [0, 93])
def test_a_heading_columns_and_a_table(ocr, degrees):
    sheet = Sheet(size=(640, 560), print_size=18).heading().columns(4, 4).table(3)
    text = ocr.predict(pages.slanted(sheet.image, degrees)).text
    assert text.split() == sheet.text.split()
    assert "\nItem Place Count Price\n" in text


def test_columns_whose_gutter_is_little_wider_than_a_space(ocr):
    sheet, words = Sheet("en", 1, (520, 200), 20), " ".join(pages.ENGLISH).split()
    for left, top in itertools.product((20, 266), range(20, 150, 23)):
        line = []
        while sheet.font().getlength(" ".join([*line, words[0]])) <= 228:
            line.append(words.pop(0))
        widths = list(map(sheet.font().getlength, line))
        space = (228 - sum(widths)) / (len(line) - 1)
        for at, word in enumerate(line):
            sheet.write(word, left + sum(widths[:at]) + at * space, top)
    assert ocr.predict(sheet.image).text.split() == sheet.lines


def test_the_spaces_of_a_typewriter_are_no_gutter(ocr):
    sheet = Sheet(size=(420, 250), print_size=16)
    for at in range(7):
        font = ImageFont.truetype(pages.font_file("DejaVuSansMono"), 16)
        sheet.pen.text((20, 20 + 23 * at), f"{at} rows have the same words as all", "black", font)
    assert len(ocr.predict(sheet.image).pages[0].lines) == 7


def test_specks_and_dotted_lines_are_no_text(ocr):
    sheet = note()
    sheet.pen.text((30, 150), ". " * 25, "black", sheet.font())
    pixels = np.array(sheet.image)
    pixels[np.random.default_rng(0).random(pixels.shape[:2]) < 0.003] = 0
    assert ocr.predict(pixels).text == sheet.text


def test_lines_that_run_against_the_page(ocr):
    sheet, labels = Sheet(size=(520, 420)).paragraph(3), {"Upside down": 180, "Rainfall": 90}
    labels |= {"Reads downwards": -90, "On a slope": 30}
    for x, (text, degrees) in zip((20, 210, 280, 340), labels.items(), strict=True):
        label = Sheet(size=(14 * len(text) + 10, 34))
        label.write(text, 4, 2)
        sheet.image.paste(pages.slanted(label.image, degrees), (x, 190))
    found = {line.text for line in ocr.predict(sheet.image).pages[0].lines}
    assert found == {*sheet.lines, *labels}


@pytest.mark.slow
def test_the_largest_and_the_smallest_print_on_one_poster(ocr):
    sheet = Sheet(size=(4000, 3000))
    sheet.write("FAIR", 300, 300, times=40)
    sheet.write("Tickets at the door", 3300, 2700, times=0.8)
    sheet.write("7", 2000, 2900, times=1.2)
    assert ocr.predict(sheet.image).text == sheet.text


def test_a_line_alone_that_is_longer_than_the_network_takes(ocr):
    sheet = Sheet(size=(2400, 24), print_size=16)
    sheet.write(" ".join(pages.ENGLISH[6:9]), 2, 2)
    assert ocr.predict(sheet.image).text == sheet.text


@pytest.mark.parametrize("levels", [(255, 0), (215, 235), (5, 30)], ids=["light", "faint", "dark"])
def test_print_that_is_not_black_on_white(ocr, levels):
    pixels = np.interp(note().image.convert("L"), [0, 255], levels).astype("u1")
    assert ocr.predict(pixels).text == note().text


@pytest.mark.parametrize(
    "blank",
    [
        Image.new("RGB", (600, 800), "white"),
        Image.new("RGBA", (1, 1)),
        Image.new("1", (40_000, 3)),
        pages.photographed(Image.new("RGB", (300, 400), "white")),
    ],
    ids=["white", "one pixel", "a thread", "photo"],
)
def test_a_blank_page_is_an_empty_page(ocr, blank):
    [page] = ocr.predict(blank).pages
    assert (page.text, page.lines, page.width, page.height) == ("", (), *blank.size)


@pytest.mark.slow
@pytest.mark.parametrize("kind", pages.BOOKS)
def test_pages_come_whole_or_one_at_a_time(ocr, kind, tmp_path):
    (path := tmp_path / "scan").write_bytes(
        pages.BOOKS[kind]([note().image, Sheet(size=SMALL).image])
    )
    document = ocr.predict(path)
    assert [(page.number, page.text) for page in document.pages] == [(1, note().text), (2, "")]
    assert tuple(ocr.stream(io.BytesIO(path.read_bytes()))) == document.pages


def test_a_stream_gives_the_pages_before_a_damaged_one(ocr):
    content = pages.many([Image.new("L", (99, 99))] * 2, "TIFF")
    with ocr.stream(content[:-999]) as stream:
        assert next(stream).number == 1
        with pytest.raises(ValueError, match="page 2 of the file is damaged"):
            next(stream)
    with pytest.raises(FileNotFoundError, match=r"absent\.png"):
        ocr.predict("absent.png")
