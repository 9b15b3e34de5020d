"""Finds columns of running text, and tells them from the columns of a table."""

import itertools
import statistics
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ndbridge.ocr.layout.boxes import (
    Band,
    Box,
    Sheet,
    bands_of,
    gap_between,
    gaps_in,
    joined,
    usual_height,
)

_LEAST_GUTTER = 0.3  # In heights of a line.
_WIDE, _NARROW = 16, 9  # In letters.


class Gutter(NamedTuple):
    """An empty stretch that runs down through the bands from `start` to before `end`."""

    start: int
    end: int
    left: float
    right: float

    def sides(self, bands: list[Band]) -> tuple[list[Box], list[Box]]:
        boxes = joined(bands[self.start : self.end])
        return [x for x in boxes if x.right <= self.left], [x for x in boxes if x.right > self.left]


def find_columns(sheet: Sheet, bands: list[Band]) -> Gutter | None:
    """Returns the tallest gutter whose left side is to be read before its right."""
    gutters = sorted(_gutters(sheet, bands), key=lambda gutter: gutter.start - gutter.end)
    trimmed = (_trimmed(gutter, bands) for gutter in gutters)
    return next((each for each in trimmed if _are_columns(*each.sides(bands))), None)


def _gutters(sheet: Sheet, bands: list[Band]) -> Iterator[Gutter]:
    least, gaps = _LEAST_GUTTER * usual_height(joined(bands)), list(map(gaps_in, bands))

    def follow(at: int, step: int, left: float, right: float) -> tuple[int, float, float]:
        while 0 <= at + step < len(bands):
            shared = ((max(left, low), min(right, high)) for low, high in gaps[at + step])
            low, high = max(shared, key=lambda gap: gap[1] - gap[0])
            upper = min(at, at + step)
            if high - low < least or sheet.is_ruled(low, high, *bands[upper : upper + 2]):
                break
            at, left, right = at + step, low, high
        return at, left, right

    found: list[Gutter] = []
    for at in range(len(bands)):
        found = [gutter for gutter in found if gutter.end > at]
        # Two bands, since the lines of two columns may alternate.
        for left, right in gaps_in(joined(bands[at : at + 2]))[1:-1]:
            if right - left >= least and not any(x.left < right and left < x.right for x in found):
                last, left, right = follow(at, 1, left, right)
                first, left, right = follow(at, -1, left, right)
                found.append(Gutter(first, last + 1, left, right))
                yield found[-1]


def _trimmed(gutter: Gutter, bands: list[Band]) -> Gutter:
    """Leaves out what only happens to spare the gutter: a header, a footer, a table, a heading."""
    own = bands[gutter.start : gutter.end]
    if len(own) < 4:
        return gutter
    height = usual_height(joined(own))
    gaps = [gap_between(*pair) / height for pair in itertools.pairwise(own)]
    most = statistics.median(gaps) + 0.6
    cuts = [0, *(at for at, gap in enumerate(gaps, 1) if gap > most), len(own)]
    parts = [
        gutter._replace(start=gutter.start + start, end=gutter.start + end)
        for start, end in itertools.pairwise(cuts)
    ]
    column = _beside(gutter.sides(bands)[1], 0)
    while len(parts) > 1 and _is_foreign(parts[0], bands, column):
        del parts[0]
    while len(parts) > 1 and (
        _is_foreign(parts[-1], bands, column) or _is_afterword(parts[-1], bands, column)
    ):
        del parts[-1]
    return gutter._replace(start=parts[0].start, end=parts[-1].end)


def _is_foreign(part: Gutter, bands: list[Band], column: list[Box]) -> bool:
    """Tells whether the right side of a part has nothing to do with the right column."""
    left, right = part.sides(bands)
    if not right:
        return False
    height, count = usual_height(column), part.end - part.start
    if count > 2:
        return len(left) > count < len(right) and _share_narrow(left + right) > 0.5
    start = statistics.median(box.left for box in column)
    end = float(np.percentile([box.right for box in column], 80))
    first = min(right, key=lambda box: box.left)
    is_centred = abs(first.left + first.right - start - end) < 2 * height
    is_aside = abs(first.left - start) > 3 * height and not is_centred
    return is_aside or first.width > 1.5 * (end - start)


def _is_afterword(part: Gutter, bands: list[Band], column: list[Box]) -> bool:
    """Tells whether a last part, on the left alone, is a footer or heads what follows."""
    left, right = part.sides(bands)
    if right or not column or part.end - part.start > 2:
        return False
    height, above = usual_height(column), gap_between(*bands[part.start - 1 : part.start + 1])
    below = gap_between(*bands[part.end - 1 : part.end + 1]) if part.end < len(bands) else np.inf
    return above > 3 * height or (len(left) == 1 and below < above + 0.2 * height)


def _are_columns(left: list[Box], right: list[Box]) -> bool:
    near = _beside(left, -1), _beside(right, 0)
    fewer, more = sorted(map(len, near))
    if fewer == 0 or more < 3 or sum(x.text.endswith((":", "\uff1a")) for x in near[0]) > more / 2:
        return False
    flowing = [side for side in near if _flows(side)]
    if len(flowing) == 2:
        return True
    if all(_width(side) > _WIDE for side in near) and _share_narrow(left + right) < 0.25:
        return all(map(_is_dense, near)) or fewer > 0.7 * more
    if fewer == 1 and flowing:  # A caption, or a note in the margin.
        [note], lines = near[flowing[0] is near[0]], flowing[0]
        return note.letters > 3 and lines[0].bottom < note.y < lines[-1].bottom + note.height
    if fewer < 3:
        return False
    if flowing and _width(flowing[0]) > 2 * _WIDE and fewer > 4:  # Text beside a list.
        other = near[flowing[0] is near[0]]
        if _is_dense(other) and _width(other) > _NARROW and fewer != more:
            return True
    most_level = 0.75 if fewer > 7 and all(map(_is_dense, near)) else 0.5
    return fewer != more and max(_share_level(*near), _share_level(*near[::-1])) < most_level


def _beside(side: list[Box], end: int) -> list[Box]:
    """Returns the boxes of a side that face the gutter: the first or the last of each level."""
    facing = []
    for band in bands_of(side):
        kept: list[Box] = []
        for box in band[:: 1 if end == 0 else -1]:
            if all(abs(box.y - other.y) > 0.6 * box.height for other in kept):
                kept.append(box)
        facing += kept
    return sorted(facing, key=lambda box: box.y)


def _flows(lines: list[Box]) -> bool:
    """Tells whether lines are one text that was broken wherever the column ended."""
    widths = np.array([line.width for line in lines])
    full = np.percentile(widths, 85)
    cased = [line.text[0] for line in lines if line.text[0].lower() != line.text[0].upper()]
    if len(lines) < 3 or np.percentile([line.letters for line in lines], 70) < _WIDE:
        return False
    if len(cased) < len(lines) / 2:
        return bool(np.mean(widths > 0.93 * full) >= 0.6)
    return (
        bool(np.mean(widths > 0.75 * full) >= 0.5) and sum(map(str.islower, cased)) > len(cased) / 3
    )


def _is_dense(lines: list[Box]) -> bool:
    pitches = np.diff([line.y for line in lines])
    return len(lines) < 2 or bool(np.median(pitches) < 2 * usual_height(lines))


def _width(lines: list[Box]) -> float:
    return statistics.median(line.letters for line in lines)


def _share_narrow(boxes: list[Box]) -> float:
    return statistics.mean(box.letters < _NARROW for box in boxes)


def _share_level(lines: list[Box], others: list[Box]) -> float:
    """Returns the share of the lines that stand level with one of the others."""
    levels = np.array([other.y for other in others])
    return statistics.mean(bool(abs(levels - x.y).min() < 0.25 * x.height) for x in lines)
