"""Finds the part of a paragraph that answers a question, however long the paragraph is."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ndbridge.memory.dtypes import Array
from ndbridge.models.hub.settings import Settings
from ndbridge.models.hub.tasks import Item
from ndbridge.models.hub.text import places, windows
from ndbridge.models.hub.text.encoder import Encoder, softmax

_LONGEST_ANSWER = 64


class _Span(NamedTuple):
    logit: float
    score: float
    first: int
    last: int


class Answerer:
    """A `Solver`."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._tokens = encoder, encoder.located_tokens()

    def __call__(self, items: list[Item], settings: Settings) -> list[Any]:
        encodings = self._tokens.whole(items)
        parts = [windows.split(encoding, 1, self._tokens.limit) for encoding in encodings]
        outputs = iter(self._encoder.run([x.row for own in parts for x in own], dict))
        longest, results = settings.get("max_answer_length", _LONGEST_ANSWER), []
        for (_, paragraph), encoding, own in zip(items, encodings, parts, strict=True):
            score, start, end = 0.0, 0, 0
            if own:
                _, score, first, last = max(_best(x, next(outputs), longest) for x in own)
                start, end = encoding.token_to_chars(first)[0], encoding.token_to_chars(last)[1]
                start = end - len(paragraph[start:end].lstrip())
            answer, place = paragraph[start:end], places.counter(paragraph, settings)
            detail = {"answer": answer, "score": score, "start": place(start), "end": place(end)}
            results.append(detail if settings.get("detail") else answer)
        return results


def _best(window: windows.Window, outputs: dict[str, Array], longest: int) -> _Span:
    """Returns the likeliest span of a window, by the numbers of its tokens in the whole."""
    inside = slice(window.lead, window.lead + window.stop - window.start)
    starts, ends = outputs["start_logits"][inside], outputs["end_logits"][inside]
    longest = min(longest, len(ends))
    beyond = np.pad(ends, (0, longest - 1), constant_values=-np.inf)
    sums = starts[:, None] + sliding_window_view(beyond, longest)
    first, more = divmod(int(sums.argmax()), longest)
    last = first + more
    score = float(softmax(starts)[first] * softmax(ends)[last])
    return _Span(float(sums[first, more]), score, window.start + first, window.start + last)
