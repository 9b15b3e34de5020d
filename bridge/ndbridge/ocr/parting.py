"""Parts lines that the detector has run together across a narrow gutter."""

import itertools

import numpy as np

from ndbridge.memory.dtypes import Array
from ndbridge.ocr import spaces
from ndbridge.ocr.strips import Strip

_ROWS = 24
# In heights of a line.
_LEAST_LENGTH, _LEAST_GAP, _LEAST_OVERLAP, _REACH = 8, 0.5, 0.35, 6
_LEAST_NEIGHBOURS = 3


def parted(page: Array, strips: list[Strip], direction: complex) -> list[Strip]:
    """A gutter is a wide gap that the lines above and below have too, or at which they end."""
    gaps = [_wide_gaps(page, strip) for strip in strips]
    if not any(map(len, gaps)):
        return strips
    clear = [
        strip.points(np.r_[own, _beyond_ends(strip)], np.zeros(1)) / direction
        for strip, own in zip(strips, gaps, strict=True)
    ]
    everywhere = np.concatenate(clear)
    lefts, rights, levels = everywhere.real.min(1), everywhere.real.max(1), everywhere.imag.mean(1)
    pieces = []
    for strip, own, places in zip(strips, gaps, clear, strict=True):
        cuts = [-1.0]
        for gap, place in zip(own, places, strict=False):
            overlaps = np.minimum(rights, place.real.max()) - np.maximum(lefts, place.real.min())
            steps = np.rint((levels - place.imag.mean()) / strip.height)
            steps = steps[(overlaps > _LEAST_OVERLAP * strip.height) & (abs(steps) <= _REACH)]
            if len(np.unique(steps)) > _LEAST_NEIGHBOURS:
                margin = 0.4 * strip.height / strip.length
                cuts += gap[0] + margin, gap[1] - margin
        spans = itertools.islice(itertools.pairwise([*cuts, 1.0]), 0, None, 2)
        pieces += [strip.part(*span) for span in spans] if len(cuts) > 1 else [strip]
    return pieces


def _wide_gaps(page: Array, strip: Strip) -> Array:
    """Returns the start and end, from -1 to 1, of each gap that is wider than those of its words."""
    if strip.length < _LEAST_LENGTH * strip.height:
        return np.empty((0, 2))
    line = strip.cut(page, _ROWS)
    runs = spaces.blank_runs(line)
    runs = runs[(runs[:, 0] > 0) & (runs[:, 1] < line.shape[1])]
    widths = np.diff(runs)[:, 0] / _ROWS
    of_words = widths[widths > 0.15]
    least = max(_LEAST_GAP, 1.5 * np.percentile(of_words, 35) if len(of_words) > 4 else 0)
    return np.asarray(2 * runs[widths > least] / line.shape[1] - 1)


def _beyond_ends(strip: Strip) -> Array:
    """A strip has a margin, so the clear stretch begins a little inside of it."""
    reach = np.array([-0.3, 0.7]) * 2 * strip.height / strip.length
    return np.array([-1 - reach[::-1], 1 + reach])
