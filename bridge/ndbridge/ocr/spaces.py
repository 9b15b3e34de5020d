"""Settles the spaces that a recognizer is unsure of, by the gaps in the ink."""

import unicodedata

import cv2
import numpy as np

from ndbridge.memory.dtypes import Array

# Gaps are in heights of the line.
_WORD_GAP, _SURE_GAP = 0.13, 0.7


def is_wide(symbol: str) -> bool:
    """Tells whether a symbol fills a square, as those of Chinese do."""
    return unicodedata.east_asian_width(symbol[0]) in "WF"


def blank_runs(line: Array) -> Array:
    """Returns the start and the end of each run of columns that have no ink."""
    margin = len(line) // 10
    grey = cv2.cvtColor(line[margin : len(line) - margin], cv2.COLOR_RGB2GRAY)
    light = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1]
    is_blank = (light == (light.mean() > 0.5)).all(0)
    return np.flatnonzero(np.diff(is_blank, prepend=False, append=False)).reshape(-1, 2)


def spaced(symbols: list[str], columns: Array, odds: Array, line: Array) -> str:
    """Joins symbols, which lie at those columns of the line.

    `odds` has the probability of a space after each but the last.
    """
    if len(symbols) < 2:
        return "".join(symbols)
    runs, gaps = blank_runs(line), np.zeros(len(symbols) + 1)
    np.maximum.at(gaps, np.searchsorted(columns, runs.mean(1)), np.diff(runs)[:, 0] / len(line))
    gaps = gaps[1:-1]
    evidence = odds + 3 * (gaps - np.median(gaps) - _WORD_GAP)
    # The marks of wide scripts have gaps of their own.
    is_narrow = ~np.array(list(map(is_wide, symbols)))
    by_ink = (odds > 0.8) | (gaps > _SURE_GAP) | ((odds > 0.02) & (evidence > 0.5))
    is_space = np.where(is_narrow[:-1] & is_narrow[1:], by_ink, odds > 0.5)
    return "".join(
        x + " " * space for x, space in zip(symbols, [*is_space.tolist(), False], strict=True)
    )
