"""Parts lines that the detector has run together across a narrow gutter."""

import numpy as np

from ndbridge.memory.dtypes import Array
from ndbridge.ocr import spaces
from ndbridge.ocr.strips import Strip

_ROWS = 24
_LEAST_NEIGHBOURS = 3
# In heights of a line.
_LEAST_LENGTH, _LEAST_GAP, _LEAST_OVERLAP, _REACH = 8, 0.45, 0.3, 6


def parted(page: Array, strips: list[Strip], direction: complex) -> list[Strip]:
    """A gap is in a gutter if lines above and below end there, or have more than a space there."""
    gaps = [_gaps(page, strip) for strip in strips]
    if not any(len(own) for own, _ in gaps):
        return strips
    clear = np.concatenate(
        [
            strip.points(np.r_[own[is_wide], _beyond_ends(strip)], np.zeros(1)) / direction
            for strip, (own, is_wide) in zip(strips, gaps, strict=True)
        ]
    )
    pieces = []
    for strip, (own, _) in zip(strips, gaps, strict=True):
        margin, cuts = 0.4 * strip.height / strip.length, []
        for gap in own:
            if _is_shared(strip.points(gap, np.zeros(1)) / direction, strip.height, clear):
                cuts += gap[0] + margin, gap[1] - margin
        spans = np.reshape([-1, *cuts, 1], (-1, 2))
        pieces += [strip.part(*span) for span in spans.tolist()] if cuts else [strip]
    return pieces


def _gaps(page: Array, strip: Strip) -> tuple[Array, Array]:
    """Returns the start and end of each, from -1 to 1, and whether it is wider than a space."""
    if strip.length < _LEAST_LENGTH * strip.height:
        return np.empty((0, 2)), np.empty(0, bool)
    line = strip.cut(page, _ROWS)
    runs = spaces.blank_runs(line)
    runs = runs[(runs[:, 0] > 0) & (runs[:, 1] < line.shape[1])]
    widths = np.diff(runs)[:, 0] / _ROWS
    # A typewriter's letters stand apart too, by less than half of its spaces.
    of_words = widths[widths > max(0.15, np.sort(widths)[-3:][:1].sum() / 2)]
    is_kept = widths > _LEAST_GAP
    space = np.percentile(of_words, 35) if len(of_words) > 4 else 0
    return 2 * runs[is_kept] / line.shape[1] - 1, widths[is_kept] > 1.4 * space


def _beyond_ends(strip: Strip) -> Array:
    """A strip has a margin, so the clear stretch begins a little inside of it."""
    reach = np.array([-0.3, 0.7]) * 2 * strip.height / strip.length
    return np.array([-1 - reach[::-1], 1 + reach])


def _is_shared(gap: Array, height: float, clear: Array) -> bool:
    """Each gap is its two ends, on the level page."""
    rights = np.minimum(clear.real.max(1), gap.real.max())
    is_in_line = rights - np.maximum(clear.real.min(1), gap.real.min()) > _LEAST_OVERLAP * height
    steps = np.rint((clear.imag.mean(1) - gap.imag.mean()) / height)
    others = steps[is_in_line & (abs(steps) <= _REACH) & (steps != 0)]
    return len(np.unique(others)) >= _LEAST_NEIGHBOURS
