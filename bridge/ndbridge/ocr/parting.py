"""Parts lines that the detector has run together across a narrow gutter."""

import numpy as np

from ndbridge.memory.dtypes import Array
from ndbridge.ocr import spaces
from ndbridge.ocr.strips import Strip

_ROWS = 24
_LEAST_LINES = 5
# In heights of a line. A typewriter's space is a little less than such a gap.
_LEAST_LENGTH, _LEAST_GAP, _LEAST_OVERLAP, _MOST_PITCH = 8, 0.62, 0.4, 1.9


def parted(page: Array, strips: list[Strip], direction: complex) -> list[Strip]:
    """A gutter is a wide gap that several lines in a row have, or at which they end."""
    gaps = [_gaps(page, strip) for strip in strips]
    if not any(map(len, gaps)):
        return strips
    clear = np.concatenate(
        [
            strip.points(np.r_[own, _beyond_ends(strip)], np.zeros(1)) / direction
            for strip, own in zip(strips, gaps, strict=True)
        ]
    )
    pieces = []
    for strip, own in zip(strips, gaps, strict=True):
        margin = 0.4 * strip.height / strip.length
        cuts = [
            gap + np.array([margin, -margin])
            for gap in own
            if _is_gutter(strip.points(gap, np.zeros(1)) / direction, strip.height, clear)
        ]
        spans = np.r_[-1, np.ravel(cuts), 1].reshape(-1, 2).tolist()
        pieces += [strip.part(*span) for span in spans] if cuts else [strip]
    return pieces


def _gaps(page: Array, strip: Strip) -> Array:
    """Returns the start and the end of each wide one, from -1 to 1."""
    if strip.length < _LEAST_LENGTH * strip.height:
        return np.empty((0, 2))
    line = strip.cut(page, _ROWS)
    runs = spaces.blank_runs(line)
    is_inside = (runs[:, 0] > 0) & (runs[:, 1] < line.shape[1])
    kept = runs[is_inside & (np.diff(runs)[:, 0] > _LEAST_GAP * _ROWS)]
    return np.asarray(2 * kept / line.shape[1] - 1)


def _beyond_ends(strip: Strip) -> Array:
    """A strip has a margin, so the clear stretch begins a little inside of it."""
    reach = np.array([-0.3, 0.7]) * 2 * strip.height / strip.length
    return np.array([-1 - reach[::-1], 1 + reach])


def _is_gutter(gap: Array, height: float, clear: Array) -> bool:
    """`gap` and each that is `clear` are two ends, on the level page."""
    rights = np.minimum(clear.real.max(1), gap.real.max())
    is_in_line = rights - np.maximum(clear.real.min(1), gap.real.min()) > _LEAST_OVERLAP * height
    levels = np.sort(np.r_[0, (clear[is_in_line].imag.mean(1) - gap.imag.mean()) / height])
    runs = np.split(levels, 1 + np.flatnonzero(np.diff(levels) > _MOST_PITCH))
    own = next(run for run in runs if run[-1] >= 0)
    return 1 + int(np.count_nonzero(np.diff(own) > 0.5)) >= _LEAST_LINES
