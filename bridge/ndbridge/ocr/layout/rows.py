"""Reads what has no columns of running text: row by row, and in a table's row cell by cell."""

import itertools
from collections.abc import Iterator

from ndbridge.ocr.layout.boxes import Band, Box, Sheet, gap_between, gaps_in, joined, usual_height

_LEAST_WRAPPED_LETTERS = 12


def rows_of(sheet: Sheet, bands: list[Band]) -> Iterator[list[Box]]:
    """Yields the boxes of each row in the order of reading."""
    cuts = [at for at in range(1, len(bands)) if _is_parted(sheet, bands[at - 1], bands[at])]
    is_grid = len(cuts) > 1
    for start, end in itertools.pairwise([0, *cuts, len(bands)]):
        if is_grid and _is_one_row(bands[start:end]):
            yield joined(_cells(joined(bands[start:end])))
        else:
            yield from _open_rows(bands[start:end])


def _is_parted(sheet: Sheet, upper: Band, lower: Band) -> bool:
    """Tells whether a rule lies between two bands, of which one at least has cells."""
    gaps = gaps_in(upper + lower)[1:-1] or gaps_in(upper)[1:-1] or gaps_in(lower)[1:-1]
    if not gaps:
        return False
    left, right = max(gaps, key=lambda gap: gap[1] - gap[0])
    return sheet.is_ruled(left, right, upper, lower)


def _is_one_row(bands: list[Band]) -> bool:
    """Tells whether the bands between two rules are one row, some of whose cells wrap."""
    cells = _cells(joined(bands))
    if not _may_be_a_row(cells):
        return False
    tallest = [cell for cell in cells if len(cell) == max(map(len, cells))]
    if len(bands) <= 2 or len(tallest) == 1:
        return True
    return len(tallest) < len(cells) and all(_may_wrap(x) for cell in tallest for x in cell[:-1])


def _may_be_a_row(cells: list[list[Box]]) -> bool:
    """Numbers do not wrap, so two of them under one another are in two rows."""
    return len(cells) > 1 and all(sum(not _has_letters(x) for x in cell) < 2 for cell in cells)


def _open_rows(bands: list[Band]) -> Iterator[list[Box]]:
    rows: list[list[Band]] = []
    for at, band in enumerate(bands):
        if rows and _continues(rows[-1], band, bands[at + 1 : at + 2]):
            rows[-1].append(band)
        else:
            rows.append([band])
    for row in rows:
        cells = _cells(joined(row))
        yield from [joined(cells)] if _may_be_a_row(cells) else _levels(joined(row))


def _continues(row: list[Band], band: Band, following: list[Band]) -> bool:
    """Tells whether a band only has the next lines of some of the row's cells."""
    height, gap = usual_height(band), gap_between(row[-1], band)
    if len(band) >= len(row[0]) or gap > height:
        return False
    if len(_cells([*joined(row), *band])) < len(_cells(row[0])):
        return False
    for box in band:
        if not any(_may_wrap(x) and abs(x.left - box.left) < height for x in row[-1]):
            return False
    if band[0].left > row[0][0].right or band[0].text[0].islower():
        return True
    return any(gap_between(band, after) > gap + 0.25 * height for after in following)


def _cells(boxes: list[Box]) -> list[list[Box]]:
    """Parts boxes wherever a gap runs through all of them."""
    cells = (
        [box for box in boxes if before[1] <= box.left < after[1]]
        for before, after in itertools.pairwise(gaps_in(boxes))
    )
    return [joined(_levels(cell)) for cell in cells]


def _levels(boxes: list[Box]) -> list[list[Box]]:
    """Returns the boxes that stand side by side, level after level."""
    levels: list[list[Box]] = []
    for box in sorted(boxes, key=lambda box: box.y):
        last = levels[-1] if levels else []
        if last and all(_stand_side_by_side(box, other) for other in last):
            last.append(box)
        else:
            levels.append([box])
    return [sorted(level, key=lambda box: box.left) for level in levels]


def _stand_side_by_side(one: Box, other: Box) -> bool:
    overlap = min(one.right, other.right) - max(one.left, other.left)
    is_level = abs(one.y - other.y) < 0.5 * max(one.height, other.height)
    return is_level and overlap < 0.5 * min(one.width, other.width)


def _may_wrap(box: Box) -> bool:
    return box.letters >= _LEAST_WRAPPED_LETTERS and _has_letters(box)


def _has_letters(box: Box) -> bool:
    return 2 * sum(map(str.isalpha, box.text)) > len(box.text)
