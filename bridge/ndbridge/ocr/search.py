"""Finds all the lines of a page: in one coarse look, and in closer ones where that falls short.

The detector's time grows with the pixels that it sees, and it needs only about ten for the height
of a line, however many the scan has.
"""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from typing import TypeAlias

import cv2
import numpy as np

from ndbridge.memory.dtypes import Array
from ndbridge.ocr.detection import Detector, paper_of
from ndbridge.ocr.strips import LONGEST_SIDE, Strip, main_direction, resized

_FIRST_PIXELS = 850_000
_LEAST_SCALE, _MOST_SCALE = 0.2, 2
_LEAST_SHORT_SIDE = 320
_MOST_SLANT = 0.08
# The heights of a line, as the detector sees it, between which it can be trusted.
_LEAST_HEIGHT, _MOST_HEIGHT = 11.5, 64
_LEAST_CONTRAST = 40

_Area: TypeAlias = tuple[slice, slice]


def find_lines(detector: Detector, page: Array) -> list[Strip]:
    """Returns the lines in no order. The text of each runs in its direction, or the opposite."""
    height, width = page.shape[:2]
    scale = max(math.sqrt(_FIRST_PIXELS / (height * width)), _LEAST_SCALE)
    scale = min(max(scale, _LEAST_SHORT_SIDE / min(height, width)), 1)
    edges, content = _survey(page, scale)
    if content is None:
        return []
    strips = _look(detector, page, content, scale)
    direction = main_direction(strips)
    if abs(direction.imag) < _MOST_SLANT or max(height, width) > LONGEST_SIDE:
        return _completed(detector, page, edges, strips, scale)
    # The detector breaks up lines that are far from level, so it sees them again, levelled.
    level, corner = _levelled(page[content], direction)
    corner += complex(content[1].start, content[0].start)
    edges, content = _survey(level, scale)
    strips = _look(detector, level, content, scale) if content else []
    return [
        dataclasses.replace(
            each, centre=corner + each.centre * direction, direction=each.direction * direction
        )
        for each in _completed(detector, level, edges, strips, scale)
    ]


def _survey(page: Array, scale: float) -> tuple[Array, _Area | None]:
    """Returns a mask of where the level changes much, and the part of the page that has those."""
    height, width = (max(1, round(side * _closer(scale))) for side in page.shape[:2])
    grey = resized(cv2.cvtColor(page, cv2.COLOR_RGB2GRAY), width, height)
    change = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    least = max(min(_LEAST_CONTRAST, int(change.max()) // 3), 3)
    faint = (change > least // 3 + 2).view(np.uint8)
    content = _around(cv2.boundingRect(faint), 32, _closer(scale)) if faint.any() else None
    return (change > least).view(np.uint8), content


def _closer(scale: float) -> float:
    """Returns the scale of masks."""
    return min(2 * scale, 1)


def _levelled(picture: Array, direction: complex) -> tuple[Array, complex]:
    """Returns new pixels in which `direction` is level, and where their top left corner was."""
    height, width = picture.shape[:2]
    corners = np.array([0, width, 1j * height, width + 1j * height]) / direction
    corner = complex(corners.real.min(), corners.imag.min()) * direction
    first = corner + (0.5 + 0.5j) * (direction - 1)  # OpenCV counts from the middle of a pixel.
    cos, sin = direction.real, direction.imag
    level = cv2.warpAffine(
        picture,
        np.array([[cos, -sin, first.real], [sin, cos, first.imag]]),
        (math.ceil(np.ptp(corners.real)), math.ceil(np.ptp(corners.imag))),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=paper_of(picture),
    )
    return level, corner


def _completed(
    detector: Detector, page: Array, edges: Array, strips: list[Strip], scale: float
) -> list[Strip]:
    """Looks again where the print was too large or too small, and at ink that is in no line."""
    closer = _closer(scale)
    if strips and (usual := _usual_height(strips)) * scale > _MOST_HEIGHT:
        large = detector.find(page, _MOST_HEIGHT / 2 / usual)
        strips = large + _uncovered(strips, large)
    doubts = _stray_marks(edges, strips, closer)
    while scale < _MOST_SCALE:
        small = [each for each in strips if each.height * scale < _LEAST_HEIGHT]
        trusted = [each for each in strips if each.height * scale >= _LEAST_HEIGHT]
        _fill(doubts, small, closer)
        scale = min(2 * scale, _MOST_SCALE)
        found = [
            strip
            for area in _areas(doubts, closer, scale)
            for strip in _look(detector, page, area, scale)
        ]
        strips = _merged(trusted, small, found)
        doubts[:] = 0
    return strips


def _look(detector: Detector, page: Array, area: _Area, scale: float) -> list[Strip]:
    corner = complex(area[1].start, area[0].start)
    found = detector.find(page[area], scale)
    return [dataclasses.replace(each, centre=each.centre + corner) for each in found]


def _stray_marks(edges: Array, strips: list[Strip], scale: float) -> Array:
    """Marks each blot that has the shape of print, and touches no line."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(edges)
    sides = np.sort(stats[:, 2:4])
    least = np.clip(0.4 * scale * min((strip.height for strip in strips), default=0), 6, 11)
    is_stray = (sides[:, 1] > least) & (sides[:, 0] >= 4) & (stats[:, 4] > 0.2 * sides.prod(1))
    lines = np.zeros_like(edges)
    _fill(lines, strips, scale)
    is_stray[labels[(lines & edges).view(bool)]] = is_stray[0] = False
    marks: Array = is_stray.view(np.uint8)[labels]
    return marks


def _fill(mask: Array, strips: list[Strip], scale: float) -> None:
    along = np.r_[np.linspace(-1, 1, 6), np.linspace(1, -1, 6)]
    for strip in strips:
        outline = scale * strip.points(along, np.repeat([-1, 1], 6))
        cv2.fillPoly(mask, [np.c_[outline.real, outline.imag].round().astype(np.int32)], [1])


def _areas(mask: Array, of_mask: float, scale: float) -> Iterator[_Area]:
    """Yields parts of the page that hold all that is marked, with room around it."""
    if not mask.any():
        return
    reach = 2 * round(16 * of_mask / scale) + 1
    blots = cv2.dilate(mask, np.ones((reach, reach), np.uint8))
    while True:  # Until no two rectangles overlap.
        outlines = cv2.findContours(blots, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        if all(len(outline) <= 4 for outline in outlines):
            break
        for outline in outlines:
            cv2.rectangle(blots, cv2.boundingRect(outline), [1], cv2.FILLED)
    yield from (_around(cv2.boundingRect(outline), 0, of_mask) for outline in outlines)


def _around(rectangle: "cv2.typing.Rect", margin: int, scale: float) -> _Area:
    x, y, width, height = rectangle
    rows, columns = (
        slice(max(0, int((start - margin) / scale)), math.ceil((start + size + margin) / scale))
        for start, size in ((y, height), (x, width))
    )
    return rows, columns


def _merged(trusted: list[Strip], small: list[Strip], found: list[Strip]) -> list[Strip]:
    """A closer look replaces the lines that were too small, and adds to the others."""
    new = _uncovered(found, trusted)
    return trusted + new + _uncovered(small, new)


def _uncovered(strips: list[Strip], others: list[Strip]) -> list[Strip]:
    """Leaves out each strip of whose middle line a third or more lies in the others."""
    along = np.linspace(-0.9, 0.9, 12)
    points = np.array([strip.points(along, 0 * along) for strip in strips]).reshape(-1, len(along))
    is_covered = np.zeros(points.shape, bool)
    for other in others:
        places = (points - other.centre) / other.direction
        shares = 2 * places.real / other.length
        is_level = abs(places.imag - np.polyval(other.bend, shares)) < other.height / 2
        is_covered |= is_level & (abs(shares) < 1)
    return list(itertools.compress(strips, is_covered.mean(1) < 1 / 3))


def _usual_height(strips: list[Strip]) -> float:
    return float(np.average([x.height for x in strips], weights=[x.length for x in strips]))
