"""Writes the files that Fixtures.java names into a folder, and prints where the OCR models are."""

import sys
from pathlib import Path

from PIL import Image, ImageDraw

from support import models


def page(text):
    picture = Image.new("RGB", (640, 160), "white")
    ImageDraw.Draw(picture).text((30, 50), text, "black", font_size=40)
    return picture


folder = Path(sys.argv[1])
page("").save(folder / "blank.png")
others = [page(""), page("Parking is free")]
page("The office opens").save(folder / "scan.pdf", append_images=others, resolution=200)
print(models.fetch_ocr())
