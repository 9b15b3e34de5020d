"""The process that draws the pages of one PDF. It imports little, so that it starts at once.

It gets a path, or else finds the content in its shared file. It sends the number of pages, and for
each page its size and pixels. In the place of a number or a size, a text says what is wrong.
"""

import json
import math
import os
from typing import Any, BinaryIO

import pypdfium2
import pypdfium2.raw as pdfium

from ndbridge.system.limits import limit_memory
from ndbridge.system.workers import attach

_PIXELS_PER_POINT = 3
_LEAST_PIXELS, _MOST_PIXELS = 2e6, 40e6
_MOST_BYTES = 4 << 30
_TAIL_BYTES = 4096
_CAUSES = {
    pdfium.FPDF_ERR_PASSWORD: "is locked with a password: save a copy without one",
    pdfium.FPDF_ERR_SECURITY: "is locked with a kind of encryption that PDFium does not know",
    pdfium.FPDF_ERR_SUCCESS: "has no pages",
}


class _UnreadableError(Exception):
    """Its message follows the name of the file or page."""


def main() -> None:
    connection, memory = attach()[0]
    limit_memory(_MOST_BYTES)
    path = connection.recv_bytes()
    try:
        with open(path or memory.fileno(), "rb") as file:
            document = _open(file)
            connection.send_bytes(json.dumps(len(document)).encode())
            for at in range(len(document)):
                bitmap = _draw(document, at)
                connection.send_bytes(json.dumps([bitmap.height, bitmap.width]).encode())
                connection.send_bytes(bitmap.buffer)
    except _UnreadableError as error:
        connection.send_bytes(json.dumps(str(error)).encode())
    except pypdfium2.PdfiumError as error:
        cause = _CAUSES.get(error.err_code, f"is damaged or cut short: {error}")
        connection.send_bytes(json.dumps(cause).encode())
    connection.poll(None)  # The parent ends this process, and so knows that its number is its own.


def _open(file: BinaryIO) -> Any:
    document = pypdfium2.PdfDocument(file)
    file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
    # PDFium would show what is left of the file, with blank pages for the rest.
    if b"%%EOF" not in file.read() and not pdfium.FPDF_DocumentHasValidCrossReferenceTable(
        document
    ):
        raise _UnreadableError("is cut short: it lacks the end of a PDF")
    document.init_forms()  # Or what was typed into a form would not be drawn.
    return document


def _draw(document: Any, at: int) -> Any:
    page = document[at]
    try:
        area = max(1, math.prod(page.get_size()))
        pixels = min(max(_PIXELS_PER_POINT**2 * area, _LEAST_PIXELS), _MOST_PIXELS)
        bitmap = page.render(math.sqrt(pixels / area), rev_byteorder=True)
        if not bytes(bitmap.buffer).strip(b"\xff"):
            _check_pictures(page)
        return bitmap
    finally:
        page.close()


def _check_pictures(page: Any) -> None:
    """PDFium leaves out a picture that it cannot decode, so that a scan would seem blank."""
    for picture in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]):
        try:
            picture.get_bitmap()
        except pypdfium2.PdfiumError:
            raise _UnreadableError("has a picture that is damaged, or too large") from None
