"""The lines of a page as upright boxes, with its slant and perspective taken out."""

import statistics
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ndbridge.memory.dtypes import Array
from ndbridge.ocr import bidi, spaces
from ndbridge.ocr.strips import Strip

_CORE = 0.3
_LEAST_RULE_CONTRAST = 0.05


@dataclass(frozen=True)
class Box:
    """The middle of a line, so that neighbours do not touch. Reading begins at its `left`."""

    index: int
    text: str
    left: float
    right: float
    y: float
    height: float
    """That of the whole line."""

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def letters(self) -> int:
        """How long its text is, where a Chinese character counts as two."""
        return len(self.text) + sum(map(spaces.is_wide, self.text))

    @property
    def top(self) -> float:
        return self.y - _CORE * self.height

    @property
    def bottom(self) -> float:
        return self.y + _CORE * self.height


Band: TypeAlias = list[Box]
"""Boxes that no level line can part, from the left."""


def bands_of(boxes: list[Box]) -> list[Band]:
    bands: list[Band] = []
    bottom = -np.inf
    for box in sorted(boxes, key=lambda box: box.top):
        if box.top > bottom:
            bands.append([])
        bands[-1].append(box)
        bottom = max(bottom, box.bottom)
    return [sorted(band, key=lambda box: box.left) for band in bands]


def joined(bands: list[Band]) -> list[Box]:
    return [box for band in bands for box in band]


def gap_between(upper: Band, lower: Band) -> float:
    return min(box.top for box in lower) - max(box.bottom for box in upper)


def usual_height(boxes: list[Box]) -> float:
    return statistics.median(box.height for box in boxes)


def gaps_in(boxes: list[Box]) -> list[tuple[float, float]]:
    """Returns the stretches from left to right that no box covers, the two endless ones too."""
    gaps, reach = [], -np.inf
    for box in sorted(boxes, key=lambda box: box.left):
        if box.left > reach:
            gaps.append((reach, box.left))
        reach = max(reach, box.right)
    return [*gaps, (reach, np.inf)]


class Sheet:
    """A page, straightened. One that is read from the right is mirrored."""

    def __init__(self, page: Array, direction: complex, lines: list[tuple[Strip, str]]) -> None:
        self._page, self._direction = page, direction
        strips, texts = zip(*lines, strict=True)
        centres = np.array([strip.centre for strip in strips])
        self._origin = centres.mean()
        self._sign = -1 if bidi.is_from_right("".join(texts)) else 1
        places = (centres - self._origin) / direction
        turns = np.array([strip.direction for strip in strips]) / direction
        lengths = np.array([strip.length for strip in strips])
        heights = np.array([strip.height for strip in strips])
        is_across = abs(turns.imag) > abs(turns.real)
        widths = abs(turns.real) * lengths + is_across * heights
        heights = np.where(is_across, lengths, heights)
        weights = (abs(turns.imag) < 0.2) * np.maximum(lengths / heights - 3, 0) ** 2
        spread = 3 * float(np.median(heights))
        self._tilt = _fit(places.imag, np.ones(len(places)), (turns**2).imag / 2, weights, spread)
        y = places.imag - places.real * np.polyval(self._tilt, places.imag)
        left = self._sign * places.real - widths / 2
        self._lean = _lean(left, y, heights, spread)
        margins = np.minimum(0.25 * heights, widths / 4)
        left, right = (
            x - y * np.polyval(self._lean, x) for x in (left + margins, left + widths - margins)
        )
        rows = zip(texts, *(x.tolist() for x in (left, right, y, heights)), strict=True)
        self.boxes = [Box(index, *row) for index, row in enumerate(rows)]

    def is_ruled(self, left: float, right: float, upper: Band, lower: Band) -> bool:
        """Tells whether a rule or an edge crosses a gutter between two bands."""
        top, gap = max(box.bottom for box in upper), gap_between(upper, lower)
        x, y = (left + right) / 2, top + gap / 2
        x = self._sign * (x + y * float(np.polyval(self._lean, x)))
        centre = self._origin + self._direction * complex(x, y + x * np.polyval(self._tilt, y))
        length = min(0.5 * (right - left), usual_height(upper))
        strip = Strip(centre, self._direction, max(length, 1), max(gap, 1))
        levels = np.median(strip.cut(self._page, max(round(gap), 4)).mean(2), 1)
        return bool(abs(levels[2:] - levels[:-2]).max() > _LEAST_RULE_CONTRAST * levels.max())


def _lean(left: Array, y: Array, heights: Array, spread: float) -> Array:
    """Returns how the margins lean, from the lines that begin under one another."""
    order = np.argsort(y)
    pairs = []
    for at, upper in enumerate(order):
        below = order[at + 1 : at + 40]
        across, down = ((x[below] - x[upper]) / heights[upper] for x in (left, y))
        fitting = below[(abs(across) < 0.25 + 0.15 * down) & (down > 0.7) & (down < 3)]
        pairs += [(upper, lower) for lower in fitting[:1]]
    upper, lower = np.array(pairs, int).reshape(-1, 2).T
    weights = np.full(len(pairs), float(len(pairs) >= 8))
    return _fit(left[upper], y[lower] - y[upper], left[lower] - left[upper], weights, spread)


def _fit(place: Array, step: Array, change: Array, weights: Array, spread: float) -> Array:
    """Returns the line in `place` that gives `change / step`.

    It is about level if the places lie within `spread`.
    """
    if not weights.any():
        return np.zeros(2)
    mean = np.average(place, weights=weights * step)
    slope = np.average(change, weights=weights) / np.average(step, weights=weights)
    offsets = weights * (place - mean)
    scatter = (offsets * (place - mean) * step).sum() + spread**2 * (weights * step).sum()
    growth = (offsets * change).sum() / scatter
    return np.array([growth, slope - growth * mean])
