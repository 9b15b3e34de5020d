"""Each kind of file gives its pages, and a bad one an error that names the cause."""

import io
import os
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin

from ndbridge.ocr import limits, pdf
from ndbridge.ocr.files import pages_of
from support.pages import many, saved

GREYS = [Image.new("RGB", (60, 40), (level,) * 3) for level in (0, 100, 200)]
NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (80, 80, 3), "u1"))


def pages(source, check=lambda: None):
    with pages_of(source, check) as found:
        return list(found)


def a_pdf(page="", count=1, trailer="", *more):
    """Returns a PDF whose pages have those entries. The objects `more` are numbered from 4."""
    kids = "3 0 R " * count
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {count}/Kids[{kids}]>>"]
    objects += [f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]{page}>>", *more]
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF\n".encode("latin-1")


def stream(content, entries=""):
    return f"<<{entries}/Length {len(content)}>>stream\n{content}\nendstream"


def png_that_claims(width, height):
    content, header = saved(GREYS[0]), b"IHDR" + struct.pack(">II5B", width, height, 8, 2, 0, 0, 0)
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.parametrize("kind", ["TIFF", "PDF", "WEBP", "PNG"])
def test_every_page_comes_from_a_path_and_from_bytes(kind, tmp_path):
    path = tmp_path / "März 页 1.dat"
    path.write_bytes(many(GREYS, kind, lossless=True))
    for source in str(path), path.read_bytes():
        levels = [page[20, 30, 0] for page in pages(source)]
        np.testing.assert_allclose(levels, [0, 100, 200], atol=2)


def test_previews_are_no_pages():
    assert len(pages(many(GREYS, "MPO"))) == 1
    with TiffImagePlugin.AppendingTiffWriter(file := io.BytesIO()) as writer:
        for image, kind in zip(GREYS, (0, 1, 2), strict=True):
            image.save(writer, "TIFF", tiffinfo={254: kind})
            writer.newFrame()
    assert [page[0, 0, 0] for page in pages(file.getvalue())] == [0, 200]


def test_a_fax_is_stretched_as_a_viewer_shows_it():
    assert pages(saved(GREYS[0], "TIFF", dpi=(200, 100)))[0].shape == (80, 60, 3)


def test_a_pdf_is_drawn_in_colour_and_turned_as_it_says():
    red = stream("1 0 0 rg 0 0 100 100 re f")
    [page] = pages(b"\xef\xbb\xbfjunk\n" + a_pdf("/Rotate 90/Contents 4 0 R", 1, "", red))
    assert page.shape == (3 * 595, 3 * 842, 3)
    assert (page[9, 9].tolist(), page[-9, -9].tolist()) == ([255, 0, 0], [255] * 3)


def test_pdfs_open_on_many_threads_at_once():
    with ThreadPoolExecutor(4) as threads:
        assert [len(x) for x in threads.map(pages, [many(GREYS, "PDF")] * 4)] == [3] * 4


LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'1' * 64}>/U<{'2' * 64}>>>/ID[<00><00>]"
BROKEN_SCAN = [
    stream("595 0 0 842 0 0 cm /A Do"),
    stream(
        "no JPEG",
        "/Subtype/Image/Width 9/Height 9/ColorSpace/DeviceGray/BitsPerComponent 8/Filter/DCTDecode",
    ),
]
BAD_FILES = {
    "empty": (b"", "is empty"),
    "text": (b"Dear Sir,", "is not a PDF or a picture.*Dear Sir"),
    "PostScript": (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "is not a PDF or a"),
    "cut PNG": (saved(NOISE)[:-999], "damaged or cut short"),
    "cut JPEG": (saved(NOISE, "JPEG")[:-999], "damaged or cut short"),
    "cut WebP": (saved(NOISE, "WEBP")[:-999], "damaged or cut short"),
    "cut TIFF": (many([NOISE] * 3, "TIFF")[:-25_000], "damaged or cut short"),
    "cut packed TIFF": (many([NOISE] * 3, "TIFF", compression="tiff_lzw")[:-999], "damaged or cut"),
    "cut PDF": (many([NOISE] * 3, "PDF")[:-2000], "cut short"),
    "PDF without its end": (a_pdf()[:-7], "cut short"),
    "PDF of a header": (b"%PDF-1.7\n", "damaged"),
    "locked PDF": (a_pdf(trailer=LOCK), "locked with a password"),
    "broken scan": (
        a_pdf("/Contents 4 0 R/Resources<</XObject<</A 5 0 R>>>>", 1, "", *BROKEN_SCAN),
        "page 1 of .* has a picture that is damaged",
    ),
    "many pixels": (png_that_claims(13_000, 13_000), "more than 150,000,000 pixels"),
    "very many pixels": (png_that_claims(90_000, 90_000), "more than 150,000,000 pixels"),
    "many pages": (a_pdf(count=limits.MOST_PAGES + 1), "more than 10,000 pages"),
}


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning", "ignore::UserWarning")
@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_by_name_and_cause(name, tmp_path):
    content, cause = BAD_FILES[name]
    (path := tmp_path / "scan").write_bytes(content)
    with pytest.raises(ValueError, match=cause) as raised:
        pages(path)
    assert str(path) in str(raised.value)


def test_what_is_no_file_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        pages(tmp_path / "absent")
    with pytest.raises(ValueError, match="is a folder"):
        pages(tmp_path)
    with pytest.raises(TypeError, match="not a int"):
        pages(3)


@pytest.mark.parametrize(("limit", "value"), [("MOST_PAGES", 2), ("MOST_PIXELS", 60 * 40)])
def test_a_limit_is_checked_before_the_first_page_is_read(monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(ValueError, match="limit"):
        pages_of(many([*GREYS, NOISE], "TIFF"), lambda: None).__enter__()


@pytest.mark.slow
def test_a_huge_sheet_is_drawn_smaller():
    [page] = pages(a_pdf().replace(b"595 842", b"14400 7200"))
    assert 39e6 < page.shape[0] * page.shape[1] < 41e6


@pytest.fixture
def renderers(monkeypatch):
    started, start = [], pdf.Worker
    monkeypatch.setattr(pdf, "Worker", lambda *args: started.append(start(*args)) or started[-1])
    return started


def test_the_death_of_pdfium_is_an_error_here(renderers):
    with pages_of(a_pdf(count=3), lambda: None) as found:
        next(found)
        renderers[0].kill()
        with pytest.raises(ValueError, match=r"page 2 of the file .* PDFium ended with"):
            next(found)


def test_pdfium_ends_with_a_caller_who_gives_up(renderers):
    def give_up():
        raise TimeoutError

    endless = stream("0 0 595 842 re f " * 100_000)
    with pytest.raises(TimeoutError):
        pages(a_pdf("/Contents 4 0 R", 1, "", endless), give_up)
    assert renderers[0].poll() is not None


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="counts files as Linux shows them")
def test_no_file_stays_open(tmp_path):
    before = os.listdir("/proc/self/fd")
    for kind in "TIFF", "PDF":
        (path := tmp_path / kind).write_bytes(many(GREYS, kind))
        with pages_of(path, lambda: None) as found:
            next(found)
    assert len(os.listdir("/proc/self/fd")) <= len(before)
