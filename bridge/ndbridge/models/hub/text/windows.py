"""Splits a text that is too long for a network into parts that overlap."""

from typing import Any, NamedTuple

from ndbridge.models.hub.text.tokens import Row

_MOST_OVERLAP = 128


class Window(NamedTuple):
    """The tokens from `start` to `stop` of a whole encoding, with all that surrounds its text."""

    row: Row
    start: int
    stop: int
    lead: int
    """How many tokens come before them in the row."""


def split(encoding: Any, sequence: int, limit: int) -> list[Window]:
    """Returns the windows of a pair's first or second text, and none if that has no tokens."""
    places = [at for at, owner in enumerate(encoding.sequence_ids) if owner == sequence]
    if not places:
        return []
    first, end = places[0], places[-1] + 1
    ids, types = encoding.ids, encoding.type_ids
    room = limit - (len(ids) - len(places))
    if room < min(len(places), limit // 4):
        raise ValueError(
            f"the question has {len(ids) - len(places)} tokens, and leaves too few of the model's "
            f"{limit} for the paragraph"
        )
    overlap, windows = min(_MOST_OVERLAP, room // 3), []
    for start in range(first, max(end - overlap, first + 1), room - overlap):
        stop = min(start + room, end)
        row = Row(*(x[:first] + x[start:stop] + x[end:] for x in (ids, types)))
        windows.append(Window(row, start, stop, first))
    return windows
