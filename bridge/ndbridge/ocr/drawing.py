"""Shows what was found on a page."""

from PIL import Image, ImageDraw

from ndbridge.memory.dtypes import Array
from ndbridge.ocr.document import Page


def with_boxes(pixels: Array, page: Page) -> Image.Image:
    """Returns a new picture, in which each line has a red box and its number in reading order."""
    picture = Image.fromarray(pixels)
    pen, width = ImageDraw.Draw(picture), max(1, min(picture.size) // 700)
    for number, line in enumerate(page.lines, 1):
        pen.line([*line.corners, line.corners[0]], "red", width)
        pen.text(line.corners[0], str(number), "blue", anchor="ra", font_size=12 * width)
    return picture
