"""Tells print from specks, edges and bits of pictures, which often read as a letter or two."""

import dataclasses

import numpy as np

from ndbridge.memory.dtypes import Array
from ndbridge.ocr.recognition import Reading
from ndbridge.ocr.strips import Strip

_LEAST_CONFIDENCE = 0.5
_DOTS = " .·…"
_ROWS = 32


def is_on_paper(page: Array, strip: Strip) -> bool:
    """Tells whether most of a strip and of what is around it has one colour."""
    room = dataclasses.replace(strip, length=1.3 * strip.length, height=1.3 * strip.height)
    levels = room.cut(page, _ROWS).mean(2)
    is_paper = abs(levels - np.median(levels)) <= 0.15 * np.ptp(levels)
    return bool(is_paper.mean() > 0.5) and not _is_edge(levels)


def without_noise(
    lines: list[tuple[Strip, Reading]], direction: complex
) -> list[tuple[Strip, Reading]]:
    """Short text in a size or a direction of its own must be read with more confidence."""
    lines = [x for x in lines if x[1].text.strip(_DOTS) and x[1].confidence >= _LEAST_CONFIDENCE]
    heights = [strip.height for strip, reading in lines if len(reading.text) > 3]
    least, most = (0.6 * min(heights), 2 * float(np.median(heights))) if heights else (0, np.inf)

    def is_text(strip: Strip, reading: Reading) -> bool:
        if len(reading.text) == 1 and strip.height < least:  # A speck.
            return False
        is_usual = least < strip.height < most and (strip.direction / direction).real > 0.9
        return is_usual or len(reading.text) > 3 or reading.confidence > 0.9

    return [line for line in lines if is_text(*line)]


def _is_edge(line: Array) -> bool:
    """Tells whether one side is all dark and the other all light. Such an edge would be a 1."""
    for levels in line, line.swapaxes(0, 1):
        fifth = max(1, len(levels) // 5)
        one, other = (np.percentile(side, [10, 90]) for side in (levels[:fifth], levels[-fifth:]))
        if max(one[0] - other[1], other[0] - one[1]) > np.ptp(line) / 4:
            return True
    return False
