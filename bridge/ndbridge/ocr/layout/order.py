"""Cuts a page at its columns, again and again, until only rows are left."""

from ndbridge.memory.dtypes import Array
from ndbridge.ocr.layout.boxes import Sheet, bands_of, joined
from ndbridge.ocr.layout.columns import find_columns
from ndbridge.ocr.layout.rows import rows_of
from ndbridge.ocr.strips import Strip


def reading_order(
    page: Array, direction: complex, lines: list[tuple[Strip, str]]
) -> list[list[int]]:
    """Returns the numbers of the lines, in rows. Most of the text runs in that `direction`."""
    if not lines:
        return []
    sheet = Sheet(page, direction, lines)
    rows: list[list[int]] = []
    waiting = [sheet.boxes]
    while waiting:
        bands = bands_of(waiting.pop())
        if gutter := find_columns(sheet, bands):
            left, right = gutter.sides(bands)
            parts = joined(bands[gutter.end :]), right, left, joined(bands[: gutter.start])
            waiting += filter(None, parts)
        else:
            rows += ([box.index for box in row] for row in rows_of(sheet, bands))
    return rows
