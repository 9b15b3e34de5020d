"""Reads the pixels of one straight line.

The network's time grows with the width that it sees, and most print is wider than it needs. So it
sees a line squeezed, and then at full width each word of which it was not sure.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ndbridge.errors import ModelError
from ndbridge.memory.dtypes import Array
from ndbridge.ocr import spaces
from ndbridge.ocr.steps import Network
from ndbridge.ocr.strips import resized

_WIDEST = 2400
_STRIDE = 8
# How many steps of the network's output a character needs.
_NARROW_STEPS, _WIDE_STEPS = 1.65, 3.2
_LEAST_RIVAL, _LEAST_WIDE_RIVAL = 0.1, 0.04
_SQUEEZED, _STRETCH, _SURE = 0.9, 1.3, 0.75

_STEP = np.dtype(
    [
        ("best", np.intp),  # The most probable class, where 0 is the blank.
        ("probability", np.float32),
        ("space", np.float32),  # The probability of a space.
        ("column", np.float32),
        ("is_doubtful", bool),  # Whether the next best class is likely, and gives another text.
    ]
)


class Reading(NamedTuple):
    """What a line says, from left to right."""

    text: str = ""
    confidence: float = 0
    """The mean probability of the characters."""
    need: float = 0
    """The share of the line's width that its characters need. Past 1, some may have been lost."""


class Recognizer:
    """Several threads may use it."""

    def __init__(self, network: Network, symbols: list[str]) -> None:
        self._run, self._steps, self._symbols = network.run, network.steps, symbols
        self._is_space = np.array([symbol == " " for symbol in symbols])
        self._is_wide = np.array([bool(symbol) and spaces.is_wide(symbol) for symbol in symbols])
        self._is_thin = np.isin(symbols, list("fijlrtI1"))
        self.height = network.steps.height
        self._least_width, self._most_width = self.height, _WIDEST
        try:  # PP-OCRv2 declares a width, and as a Paddle model takes any.
            self._run(self._steps.batch(np.zeros((self.height, 1, 3)), self._steps.width + 32))
        except (ValueError, ModelError):
            self._least_width = self._most_width = self._steps.width

    def read(self, line: Array, squeeze: float = 1) -> Reading:
        """The network first sees the line at `squeeze` times its width."""
        steps = self._see(line, 0, line.shape[1], squeeze)
        if squeeze < _SQUEEZED:
            for start, end in self._doubts(steps, line.shape[1]):
                before, after = steps[steps["column"] <= start], steps[steps["column"] >= end]
                steps = np.concatenate([before, self._see_again(line, start, end), after])
        found = self._characters(steps)
        if not len(found):
            return Reading()
        classes = steps["best"]
        is_ink = (classes != 0) & ~self._is_space[classes]
        peaks = np.maximum.reduceat(steps["probability"] * is_ink, found)
        odds = np.maximum.reduceat(steps["space"], found)[:-1]
        symbols = [self._symbols[number] for number in classes[found]]
        text = spaces.spaced(symbols, steps["column"][found], odds, line)
        needed = sum(_WIDE_STEPS if spaces.is_wide(each) else _NARROW_STEPS for each in text)
        return Reading(text.strip(), float(peaks.mean()), needed * _STRIDE / line.shape[1])

    def _characters(self, steps: Array) -> Array:
        """Returns the step at which each begins, spaces aside. Equal neighbours are one."""
        classes = steps["best"]
        is_first = (np.diff(classes, prepend=0) != 0) & (classes != 0)
        return np.flatnonzero(is_first & ~self._is_space[classes])

    def _doubts(self, steps: Array, width: int) -> list[list[float]]:
        """Returns the columns between which lie words, or wide characters, that are in doubt."""
        starts, is_doubtful = self._characters(steps), steps["is_doubtful"].copy()
        found, is_long = steps[starts], np.diff(steps["best"], append=0)[starts] == 0
        # A thin letter that takes two steps, between two others, may be two letters.
        is_thin = self._is_thin[found["best"]]
        is_doubtful[starts[is_long & is_thin & np.roll(is_thin, 1) & np.roll(is_thin, -1)]] = True
        # The i of the ligature fi is easily lost before an l.
        pairs = itertools.pairwise(self._symbols[number] for number in found["best"])
        is_doubtful[starts[[at for at, pair in enumerate(pairs) if pair == ("f", "l")]]] = True
        is_wide = self._is_wide[found["best"]]
        between = (found["column"][1:] + found["column"][:-1]) / 2
        at_spaces = steps["column"][self._is_space[steps["best"]] & ~is_doubtful]
        cuts = np.sort(np.r_[0, at_spaces, between[is_wide[1:] & is_wide[:-1]], width + 1])
        spans: list[list[float]] = []
        for at in np.searchsorted(cuts, steps["column"][is_doubtful]):
            if spans and cuts[at - 1] - spans[-1][1] < 2 * self.height:
                spans[-1][1] = cuts[at]
            else:
                spans.append([cuts[at - 1], cuts[at]])
        return spans

    def _see_again(self, line: Array, start: float, end: float) -> Array:
        """Returns the steps between two columns at full width, or stretched if that is surer."""
        tries = []
        for squeeze in (1, _STRETCH):
            steps = self._see(line, int(start) - self.height, int(end) + self.height, squeeze)
            tries.append(steps[(steps["column"] > start) & (steps["column"] < end)])
            if _certainty(tries[-1]) > _SURE:
                break
        return max(tries, key=_certainty)

    def _see(self, line: Array, start: int, end: int, squeeze: float) -> Array:
        """Returns the steps of those columns."""
        pieces = self._pieces(line, max(start, 0), min(end, line.shape[1]), squeeze)
        seen = [self._see_piece(line, *piece, squeeze) for piece in pieces]
        for steps in seen[:-1]:  # Only the ink can tell whether a cut was at a space.
            steps["space"][-1] = 0.5
        return np.concatenate(seen)

    def _pieces(
        self, line: Array, start: int, end: int, squeeze: float
    ) -> Iterator[tuple[int, int]]:
        """Cuts what is too long for the network at the widest gaps."""
        half, cuts = int(self._most_width / squeeze / 2), [start]
        while end - cuts[-1] > 2 * half:
            middle = cuts[-1] + half
            runs = spaces.blank_runs(line[:, middle : middle + half])
            cuts.append(middle + (int(max(runs, key=np.ptp).mean()) if len(runs) else half))
        return itertools.pairwise([*cuts, end])

    def _see_piece(self, line: Array, start: int, end: int, squeeze: float) -> Array:
        width = min(_STRIDE * max(1, round((end - start) * squeeze / _STRIDE)), self._most_width)
        batch = self._steps.batch(
            resized(line[:, start:end], width, self.height), self._least_width
        )
        scores = self._run(batch)[0]
        steps, numbers = np.zeros(len(scores), _STEP), np.arange(len(scores))
        steps["best"] = best = scores.argmax(1)
        steps["probability"] = scores[numbers, best]
        steps["space"] = scores[:, np.flatnonzero(self._is_space)].sum(1)
        share = (numbers + 0.5) * batch.shape[3] / len(scores) / width
        steps["column"] = start + (end - start) * np.minimum(share, 1)
        padded = [0, *best.tolist(), 0]
        least = np.where(self._is_wide[best], _LEAST_WIDE_RIVAL, _LEAST_RIVAL)
        for at in np.flatnonzero(steps["probability"] < 1 - least):
            before, own, after = padded[at : at + 3]
            scores[at, own] = 0
            rival = int(scores[at].argmax())
            differs = _collapsed(before, own, after) != _collapsed(before, rival, after)
            steps["is_doubtful"][at] = differs or scores[at].sum() - scores[at, rival] > least[at]
        return steps


def _certainty(steps: Array) -> float:
    return float(steps["probability"][steps["is_doubtful"]].min(initial=1))


def _collapsed(*classes: int) -> list[int]:
    return [each for each, _ in itertools.groupby(classes) if each]
