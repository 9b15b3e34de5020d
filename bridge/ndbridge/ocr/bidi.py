"""Puts Arabic and Hebrew, which a recognizer reads from the left, into logical order."""

import re
import unicodedata

_KINDS = {"R": "R", "AL": "R", "L": "L", "EN": "1", "AN": "1", "NSM": "'"}
_KINDS |= {"ES": "-", "CS": "-", "ET": "%"}
# What is written from the left amid such text: words with all between them, and numbers.
_FROM_LEFT = re.compile(r"1*L(?:[^R]*[L1])?'*|%*1(?:-?1)*%*")
_FROM_RIGHT = re.compile(r"'*R(?:[^L]*R)?")
_BRACKETS = [("(", ")"), ("[", "]"), ("{", "}")]


def is_from_right(text: str) -> bool:
    """Tells whether most of the letters are of a script that is written from the right."""
    kinds = _kinds(text)
    return kinds.count("R") > kinds.count("L")


def logical(seen: str) -> str:
    """Returns a line's characters, which are given from left to right, as they were typed."""
    if is_from_right(seen):
        return _from_right(seen)
    for run in _FROM_RIGHT.finditer(_kinds(seen)):
        start, end = run.span()
        seen = seen[:start] + _from_right(seen[start:end]) + seen[end:]
    return seen


def _from_right(seen: str) -> str:
    parts: list[str] = []
    done = 0
    for run in _FROM_LEFT.finditer(_kinds(seen)):
        parts.extend(seen[done : run.start()])
        parts.append(seen[run.start() : run.end()])
        done = run.end()
    parts = (parts + list(seen[done:]))[::-1]
    # Such text mirrors its brackets. Some models name the shape, and others the meaning.
    for opening, closing in _BRACKETS:
        found = [part for part in parts if part in (opening, closing)]
        if found[:1] == [closing] and found[-1] == opening:
            parts = [{opening: closing, closing: opening}.get(part, part) for part in parts]
    return "".join(parts)


def _kinds(text: str) -> str:
    return "".join(_KINDS.get(unicodedata.bidirectional(each), " ") for each in text)
