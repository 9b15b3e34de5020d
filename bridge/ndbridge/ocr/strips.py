"""Where a line lies on a page. A point is a complex number: x + iy, with y downwards."""

import dataclasses
from dataclasses import dataclass

import cv2
import numpy as np

from ndbridge.memory.dtypes import Array

LONGEST_SIDE = 32_000  # OpenCV maps pixels with 16 bits.


@dataclass(frozen=True)
class Strip:
    """A rectangle at any slant, which may be bent, as the lines of a photographed page are."""

    centre: complex
    direction: complex
    """The way in which the text runs, with the length 1."""
    length: float
    height: float
    bend: tuple[float, ...] = ()
    """A polynomial that says how far down its middle lies, from -1 at its start to 1 at its end."""

    def corners(self) -> Array:
        """Returns the four points, clockwise from the top left of the text."""
        return self.points(np.array([-1, 1, 1, -1]), np.array([-1, -1, 1, 1]))

    def points(self, along: Array, down: Array) -> Array:
        """Returns the places on the page of those that run from -1 to 1 in the strip."""
        across = down * self.height / 2 + np.polyval(self.bend, along)
        points: Array = self.centre + self.direction * (along * self.length / 2 + 1j * across)
        return points

    def flipped(self) -> "Strip":
        """Returns the same place, for text that is the other way up."""
        signs = (-1) ** np.arange(len(self.bend), 0, -1)
        return dataclasses.replace(self, direction=-self.direction, bend=tuple(signs * self.bend))

    def turned(self, direction: complex) -> "Strip":
        """Returns the same place, for text that runs about at a right angle to this."""
        return Strip(self.centre, direction, self.height, self.length)

    def part(self, start: float, end: float) -> "Strip":
        """Returns a stretch of it, between two places from -1 to 1."""
        along = np.linspace(-1, 1, 5)
        points = self.points(np.linspace(start, end, 5), np.zeros(1))
        centre, chord = complex(points[0] + points[-1]) / 2, complex(points[-1] - points[0])
        sag = ((points - centre) * abs(chord) / chord).imag
        bend = tuple(np.polyfit(along, sag, 2)) if self.bend else ()
        return Strip(centre, chord / abs(chord), abs(chord), self.height, bend)

    def cut(self, page: Array, height: int) -> Array:
        """Returns new pixels of the strip, straight and upright, with that many rows."""
        # OpenCV smooths only as it resizes, so large print is first taken with more rows.
        rows = int(np.clip(self.height, height, 4 * height))
        rows = max(1, min(rows, int(LONGEST_SIDE * self.height / self.length)))
        columns = max(1, round(rows * self.length / self.height))
        along, down = ((np.arange(count) + 0.5) * (2 / count) - 1 for count in (columns, rows))
        middle = self.points(along, np.zeros(1))
        offsets = 1j * self.direction * down * (self.height / 2)
        reach = np.add.outer(offsets[[0, -1]], middle)
        left, top = (
            int(np.clip(values.min() - 3, 0, size - 1))
            for values, size in ((reach.real, page.shape[1]), (reach.imag, page.shape[0]))
        )
        right = int(np.clip(reach.real.max() + 4, left + 1, left + LONGEST_SIDE))
        bottom = int(np.clip(reach.imag.max() + 4, top + 1, top + LONGEST_SIDE))
        middle = (middle - complex(left + 0.5, top + 0.5)).astype(np.complex64)
        places = np.add.outer(offsets.astype(np.complex64), middle)
        line = cv2.remap(
            page[top:bottom, left:right],
            places.view(np.float32).reshape(rows, columns, 2),
            None,
            cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return resized(line, max(1, round(columns * height / rows)), height)


def resized(picture: Array, width: int, height: int) -> Array:
    """Returns new pixels, or the picture itself if it has that size."""
    if picture.shape[:2] == (height, width):
        return picture
    shrinks = width <= picture.shape[1] and height <= picture.shape[0]
    how = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cv2.resize(picture, (width, height), interpolation=how)


def main_direction(strips: list[Strip]) -> complex:
    """Returns the way in which most of the text runs, or its opposite. It points rightwards."""
    weights = np.array([max(strip.length - 1.5 * strip.height, 0) for strip in strips])
    if not weights.any():
        return 1
    doubled = np.array([strip.direction for strip in strips]) ** 2
    weights = weights * (3 + doubled.real)  # Most pages are about level.
    support = np.bincount(np.rint(np.angle(doubled) * 6 / np.pi).astype(int) % 12, weights, 12)
    peak = np.argmax(support + 0.5 * (np.roll(support, 1) + np.roll(support, -1)))
    near = (doubled * np.exp(-1j * np.pi * peak / 6)).real > 0.5
    return complex(np.exp(0.5j * np.angle((doubled * weights)[near].sum())))
