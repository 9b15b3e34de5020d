"""Reads one page: finds its lines, tells which way is up, reads them, and orders them."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any, Protocol

import cv2
import numpy as np

from ndbridge.memory.dtypes import Array
from ndbridge.ocr import bidi, noise, search, spaces
from ndbridge.ocr.angles import AngleModel
from ndbridge.ocr.detection import Detector
from ndbridge.ocr.document import Line, Page
from ndbridge.ocr.layout.order import reading_order
from ndbridge.ocr.parting import parted
from ndbridge.ocr.recognition import Reading, Recognizer
from ndbridge.ocr.strips import Strip, main_direction

_SURE, _DOUBTFUL = 0.95, 0.85
_MOST_SAMPLES, _SAMPLE_HEIGHTS, _FIRST_LINES = 7, 4, 2
_TIGHTEST, _LOOSEST = 0.5, 1.3


class Map(Protocol):
    """Like `map`, perhaps on several threads. It may end the work by raising."""

    def __call__(
        self, function: Callable[[Any], Any], items: Iterable[Any], /
    ) -> Iterable[Any]: ...


@dataclasses.dataclass(frozen=True)
class Reader:
    """Several threads may use it."""

    detector: Detector
    recognizer: Recognizer
    angles: AngleModel | None

    def read(self, page: Array, number: int, each: Map = map) -> Page:
        """Reads RGB pixels, and keeps none."""
        strips = search.find_lines(self.detector, page)
        direction = main_direction(strips)
        strips = parted(page, [_along(strip, direction) for strip in strips], direction)
        strips.sort(key=lambda strip: -strip.length)
        is_upright, squeeze = self._sample(page, strips, direction, each)
        if not is_upright:
            direction, strips = -direction, [strip.flipped() for strip in strips]
        # Whole lines tell better than the samples how far this print can be squeezed.
        read = functools.partial(self._read_line, page, direction)
        first = list(each(functools.partial(read, squeeze), strips[:_FIRST_LINES]))
        squeeze = _squeeze_for([reading for _, reading in first], squeeze)
        others = each(functools.partial(read, squeeze), strips[_FIRST_LINES:])
        found = noise.without_noise([*first, *others], direction)
        lines = [_line(strip, reading, page) for strip, reading in found]
        placed = [(strip, line.text) for (strip, _), line in zip(found, lines, strict=True)]
        rows = [[lines[at] for at in row] for row in reading_order(page, direction, placed)]
        text = "\n".join(map(_text_of, rows))
        ordered = tuple(line for row in rows for line in row)
        return Page(number, page.shape[1], page.shape[0], text, ordered)

    def _sample(
        self, page: Array, strips: list[Strip], direction: complex, each: Map
    ) -> tuple[bool, float]:
        """Reads bits of the longest lines both ways up, until one way is clearly the better.

        Returns whether that is `direction`, and how far this print can be squeezed.
        """
        upright: list[Reading] = []
        flipped: list[Reading] = []
        lead, width = 0.0, _SAMPLE_HEIGHTS * self.recognizer.height
        for strip in [x for x in strips if _is_along(x, direction)][:_MOST_SAMPLES]:
            line = self._cut(page, strip)
            line = line[:, max(0, line.shape[1] - width) // 2 :][:, :width]
            up, down = each(self.recognizer.read, [line, _flipped(line)])
            upright, flipped = [*upright, up], [*flipped, down]
            lead += _merit(up) - _merit(down)
            if len(upright) > 1 and abs(lead) > 0.5:
                break
        # Text that reads alike both ways, such as 808, is taken to be upright.
        is_upright = lead > -0.03
        return is_upright, _squeeze_for(upright if is_upright else flipped, 1)

    def _read_line(
        self, page: Array, direction: complex, squeeze: float, strip: Strip
    ) -> tuple[Strip, Reading]:
        """Reads a line the quick way, and if that leaves a doubt, in the other ways too."""
        line = self._cut(page, strip)
        is_short = strip.length < 4 * strip.height
        squeeze = 1 if is_short else squeeze
        best = self.recognizer.read(line, squeeze)
        if best.need > 1.15 * squeeze:  # Its print is narrower than the page's.
            best = self.recognizer.read(line, min(best.need, _LOOSEST))
        if is_short and len(best.text) <= 2 and not noise.is_on_paper(page, strip):
            return strip, Reading()
        is_along = _is_along(strip, direction)
        if is_along and not self._may_be_flipped(line, best, is_short):
            return strip, best
        # A line that runs with the page stays so, unless another way is clearly better.
        ways = [(_merit(best) + 0.15 * is_along, strip, best)]
        for other in [strip.flipped()] + [strip.turned(direction)] * (is_short and not is_along):
            reading = self.recognizer.read(self._cut(page, other))
            ways.append((_merit(reading) + 0.15 * (other.direction == direction), other, reading))
        return max(ways, key=lambda way: way[0])[1:]

    def _may_be_flipped(self, line: Array, reading: Reading, is_short: bool) -> bool:
        if reading.confidence < _DOUBTFUL or (reading.need < 0.2 and not is_short):
            return True
        if self.angles is None or (is_short and reading.confidence > _SURE):
            return False
        return reading.confidence < 0.98 and self.angles.upside_down(line) > 0.9

    def _cut(self, page: Array, strip: Strip) -> Array:
        """Faint or dim print gets the full range of levels."""
        line = strip.cut(page, self.recognizer.height)
        low, high = int(line.min()), int(line.max())
        if high - low > 160:
            return line
        gain = 255 / max(high - low, 16)
        return cv2.convertScaleAbs(line, alpha=gain, beta=-gain * low)


def _squeeze_for(readings: list[Reading], otherwise: float) -> float:
    needs = [reading.need for reading in readings if reading.confidence > 0.9]
    return float(np.clip(np.mean(needs), _TIGHTEST, _LOOSEST)) if needs else otherwise


def _is_along(strip: Strip, direction: complex) -> bool:
    return abs((strip.direction / direction).imag) < 0.35


def _along(strip: Strip, direction: complex) -> Strip:
    """Has a strip run with the page, as far as it can. One that is short has no way of its own."""
    if strip.length < 1.6 * strip.height:
        extent = (strip.corners() - strip.centre) / direction
        is_slanted = abs(((strip.direction / direction) ** 2).imag) > 0.3
        length, height = np.ptp([extent.real, extent.imag], 1) * (0.85 if is_slanted else 1)
        return Strip(strip.centre, direction, float(length), float(height))
    turn = strip.direction / direction
    return strip.flipped() if turn.real + 0.5 * turn.imag < 0 else strip


def _flipped(line: Array) -> Array:
    return cv2.rotate(line, cv2.ROTATE_180)


def _merit(reading: Reading) -> float:
    """A recognizer that cannot read a line often gives a few characters, of which it is sure."""
    return reading.confidence * min(1, 0.5 + 1.5 * reading.need)


def _text_of(row: list[Line]) -> str:
    """The gap that comes with a Chinese comma or full stop is no space."""
    text = row[0].text
    for before, line in itertools.pairwise(row):
        is_near = math.dist(before.corners[1], line.corners[0]) < math.dist(*before.corners[1:3])
        is_mark = spaces.is_wide(text[-1]) and not text[-1].isalnum()
        text += line.text if is_near and is_mark else f" {line.text}"
    return text


def _line(strip: Strip, reading: Reading, page: Array) -> Line:
    corners = strip.corners()
    x, y = np.clip(corners.real, 0, page.shape[1]), np.clip(corners.imag, 0, page.shape[0])
    points = tuple(zip(x.round(1).tolist(), y.round(1).tolist(), strict=True))
    return Line(bidi.logical(reading.text), round(min(reading.confidence, 1), 4), points)
