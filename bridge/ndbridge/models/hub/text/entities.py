"""Finds the named entities of a text, to its end, by the rules of transformers' pipeline."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ndbridge.memory.dtypes import Array
from ndbridge.models.hub.repository import labels_of
from ndbridge.models.hub.settings import Settings
from ndbridge.models.hub.tasks import Item
from ndbridge.models.hub.text import places, windows
from ndbridge.models.hub.text.encoder import Encoder, softmax

_OUTSIDE = "O"


class _Piece(NamedTuple):
    """A token, or the tokens of a word or an entity together."""

    scores: Array
    word: str
    number: int
    start: int
    end: int
    goes_on: bool = False
    """Whether it is the rest of the word before it."""


class EntityFinder:
    """A `Solver`."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._tokens = encoder, encoder.located_tokens()
        self._labels = labels_of(encoder.config)
        model = self._tokens.tokenizer.model
        self._marks_rests = bool(getattr(model, "continuing_subword_prefix", None))
        self._unknown = self._tokens.id_of(getattr(model, "unk_token", None) or "<unk>")

    def __call__(self, items: list[Item], settings: Settings) -> list[Any]:
        encodings = (self._tokens.cut if settings.get("truncation") else self._tokens.whole)(items)
        parts = [windows.split(encoding, 0, self._tokens.limit) for encoding in encodings]
        rows = [window.row for own in parts for window in own]
        logits = iter(self._encoder.run(rows, lambda outputs: outputs["logits"]))
        strategy, results = settings.get("aggregation_strategy", "none"), []
        for (text,), encoding, own in zip(items, encodings, parts, strict=True):
            scores = _joined(own, [next(logits) for _ in own])
            scores = softmax(scores) if settings.get("softmax", True) else scores
            place = places.counter(text, settings)
            pieces = [
                piece._replace(start=place(piece.start), end=place(piece.end))
                for piece in self._pieces(text, encoding, own[0].start if own else 0, scores)
            ]
            if strategy not in ("none", "simple"):
                pieces = self._words(pieces, strategy)
            found = map(self._entity, pieces) if strategy == "none" else self._groups(pieces)
            results.append([entity for entity in found if entity["entity"] != _OUTSIDE])
        return results

    def _pieces(self, text: str, encoding: Any, first: int, scores: Array) -> Iterator[_Piece]:
        ids, offsets = encoding.ids, encoding.offsets
        for at, row in enumerate(scores, first):
            word, (start, end) = self._tokens.tokenizer.id_to_token(ids[at]), offsets[at]
            if ids[at] == self._unknown:
                word, goes_on = text[start:end], False
            elif self._marks_rests:
                goes_on = len(word) != end - start
            else:
                goes_on = start > 0 and " " not in text[start - 1 : start + 1]
            yield _Piece(row, word, at, start, end, goes_on)

    def _words(self, pieces: list[_Piece], strategy: str) -> list[_Piece]:
        words = []
        for word in _runs(pieces, [piece.goes_on for piece in pieces]):
            rows = np.stack([piece.scores for piece in word])
            chosen = 0 if strategy == "first" else rows.max(1).argmax()
            words.append(self._join(word, rows.mean(0) if strategy == "average" else rows[chosen]))
        return words

    def _groups(self, pieces: list[_Piece]) -> Iterator[dict[str, Any]]:
        """Joins neighbours of one kind, unless the second is marked as a beginning."""
        labels = [self._labels[piece.scores.argmax()] for piece in pieces]
        kinds = [x[2:] if x.startswith(("B-", "I-")) else x for x in labels]
        goes_on = [
            at > 0 and kinds[at] == kinds[at - 1] and not label.startswith("B-")
            for at, label in enumerate(labels)
        ]
        for group in _runs(pieces, goes_on):
            entity = self._entity(self._join(group, group[0].scores))
            score = float(np.mean([piece.scores.max() for piece in group]))
            yield {**entity, "entity": entity["entity"].split("-", 1)[-1], "score": score}

    def _join(self, pieces: list[_Piece], scores: Array) -> _Piece:
        words, decoder = [piece.word for piece in pieces], self._tokens.tokenizer.decoder
        word = " ".join(words) if decoder is None else decoder.decode(words)
        return pieces[0]._replace(scores=scores, word=word, end=pieces[-1].end)

    def _entity(self, piece: _Piece) -> dict[str, Any]:
        best = piece.scores.argmax()
        place = {"index": piece.number, "word": piece.word, "start": piece.start, "end": piece.end}
        return {"entity": self._labels[best], "score": float(piece.scores[best]), **place}


def _joined(parts: list[windows.Window], logits: list[Array]) -> Array:
    """Returns a row for each token. Where windows overlap, each decides the half nearer to it."""
    middles = [(x.stop + y.start) // 2 for x, y in itertools.pairwise(parts)]
    edges = [parts[0].start, *middles, parts[-1].stop] if parts else []
    rows = [
        own[x.lead + edges[at] - x.start : x.lead + edges[at + 1] - x.start]
        for at, (x, own) in enumerate(zip(parts, logits, strict=True))
    ]
    return np.concatenate(rows) if rows else np.empty((0, 1))


def _runs(pieces: list[_Piece], goes_on: list[bool]) -> list[list[_Piece]]:
    runs: list[list[_Piece]] = []
    for piece, is_rest in zip(pieces, goes_on, strict=True):
        if not runs or not is_rest:
            runs.append([])
        runs[-1].append(piece)
    return runs
