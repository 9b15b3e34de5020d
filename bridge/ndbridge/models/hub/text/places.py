"""Counts the places in a text as its reader does."""

import bisect
import re
from collections.abc import Callable

from ndbridge.models.hub.settings import Settings

_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")


def counter(text: str, settings: Settings) -> Callable[[int], int]:
    """Returns a function from Python's places to Java's, where an emoji takes two, if asked."""
    wide = [match.start() for match in _TWO_UNITS.finditer(text)] if settings.get("utf16") else []
    return lambda place: place + bisect.bisect_left(wide, place)
