"""Runs the detector on a part of a page, and makes lines of the cores that it marks."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from ndbridge.errors import MalformedModelError
from ndbridge.memory.dtypes import Array
from ndbridge.ocr.steps import Network
from ndbridge.ocr.strips import Strip, resized

_STRIDE = 32
_BORDER = 8
_TILE, _OVERLAP = 1536, 64
_LEAST_CORE = 6
_ROOM = 1.16


class Detector:
    """Several threads may use it."""

    def __init__(self, network: Network) -> None:
        self._run, self._steps = network.run, network.steps
        shape = self._run(self._steps.batch(np.zeros((_STRIDE, _STRIDE, 3), np.uint8))).shape
        if shape != (1, 1, _STRIDE, _STRIDE):
            raise MalformedModelError(f"{network.file} is no detector of text: it gives {shape}")

    def find(self, picture: Array, scale: float) -> list[Strip]:
        """Returns the lines of a picture, which the network sees at that scale."""
        height, width = (max(1, round(side * scale)) for side in picture.shape[:2])
        seen = resized(picture, width, height)
        below, after = (_BORDER + -(side + 2 * _BORDER) % _STRIDE for side in (height, width))
        seen = cv2.copyMakeBorder(
            seen, _BORDER, below, _BORDER, after, cv2.BORDER_CONSTANT, value=paper_of(seen)
        )
        factors = picture.shape[1] / width, picture.shape[0] / height
        cores = [
            (x + 0.5 - _BORDER) * factors[0] + 1j * (y + 0.5 - _BORDER) * factors[1]
            for x, y in self._cores(self._probabilities(seen))
        ]
        strips = [self._strip(core, scale) for core in cores]
        return [
            self._strip(np.concatenate([cores[at] for at in chain]), scale)
            if len(chain) > 1
            else strips[chain[0]]
            for chain in _chains(strips)
        ]

    def _probabilities(self, picture: Array) -> Array:
        """Takes a large picture in tiles, as the network needs 300 bytes for each pixel."""
        found = np.empty(picture.shape[:2], np.float32)
        for rows, kept_rows in _tiles(picture.shape[0]):
            for columns, kept_columns in _tiles(picture.shape[1]):
                tile = self._run(self._steps.batch(picture[rows, columns]))[0, 0]
                found[rows, columns][kept_rows, kept_columns] = tile[kept_rows, kept_columns]
        return found

    def _cores(self, probabilities: Array) -> Iterator[tuple[Array, Array]]:
        marked = (probabilities > self._steps.threshold).view(np.uint8)
        count, labels, stats, _ = cv2.connectedComponentsWithStats(marked)
        for label in range(1, count):
            left, top, width, height, area = stats[label]
            if area >= _LEAST_CORE:
                y, x = np.nonzero(labels[top : top + height, left : left + width] == label)
                if probabilities[y + top, x + left].mean() >= self._steps.box_threshold:
                    yield x + left, y + top

    def _strip(self, core: Array, scale: float) -> Strip:
        """Grows the points of a core, each of which is `1 / scale` wide, into its line."""
        middle = core.mean()
        direction = complex(np.exp(0.5j * np.angle(((core - middle) ** 2).sum())))
        own = (core - middle) / direction
        length = float(np.ptp(own.real)) + 1 / scale
        if length < 2 * (np.ptp(own.imag) + 1 / scale):  # Too round to have a direction.
            direction, own = 1, core - middle
            length = float(np.ptp(own.real)) + 1 / scale
        thickness = len(core) / scale**2 / length
        margin = self._steps.unclip_ratio * length * thickness / (2 * (length + thickness))
        shift = (own.real.min() + own.real.max()) / 2
        bend: tuple[float, ...] = ()
        if length > 25 * thickness:
            along = (own.real - shift) / (length / 2 + margin)
            fit = np.polyfit(along, own.imag, 2 + (length > 50 * thickness))
            if np.ptp(np.polyval(fit, along)) > thickness / 2:
                bend = tuple(fit)
        centre = complex(middle + shift * direction)
        # A core of few pixels is too thick, and any other would cut off the tips of letters.
        height = _ROOM * (thickness + 2 * margin - 1 / scale)
        length += 2 * margin + min(0.02 * length, 0.4 * height)
        return Strip(centre, direction, length, max(height, thickness), bend)


def paper_of(picture: Array) -> list[float]:
    """Returns the usual colour along its sides."""
    sides = np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])
    return list(map(float, np.median(sides, 0)))


def _chains(strips: list[Strip]) -> list[list[int]]:
    """Groups the pieces of each line. Two pieces that overlap would both read what they share."""
    ends = np.array([strip.points(np.array([-1, 1]), np.zeros(2)) for strip in strips])
    heights = np.array([strip.height for strip in strips])
    directions = np.array([x.direction if x.length > 2 * x.height else 0 for x in strips])
    groups = np.arange(len(strips))
    for at in np.flatnonzero(directions):
        is_alike = (abs(np.log(heights / heights[at])) < 0.5) & (
            abs((directions / directions[at]).imag) < 0.2
        )
        for end, outwards in zip(ends[at], (-directions[at], directions[at]), strict=True):
            places = (ends - end) / (outwards * heights[at])
            near, far = np.take_along_axis(places, places.real.argsort(1), 1).T
            joins = is_alike & (abs(near.imag) < 0.45) & (near.real > -2) & (near.real < 0)
            for other in np.flatnonzero(joins & (far.real > 0)):
                groups[groups == groups[other]] = groups[at]
    return [np.flatnonzero(groups == group).tolist() for group in np.unique(groups)]


def _tiles(size: int) -> Iterator[tuple[slice, slice]]:
    """Yields where each tile lies, and which part of it counts."""
    count = math.ceil(size / _TILE)
    step = _STRIDE * math.ceil(size / count / _STRIDE)
    for start in range(0, size, step):
        before = min(start, _OVERLAP)
        yield slice(start - before, start + step + _OVERLAP), slice(before, before + step)
