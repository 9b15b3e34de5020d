"""What OCR gives: a document, its pages and their lines."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Line:
    """A run of text: a line of a paragraph, or of a table's cell."""

    text: str
    confidence: float
    """From 0 to 1: the mean probability of its characters."""
    corners: tuple[tuple[float, float], ...]
    """Four points (x, y) in the page's pixels, clockwise from the top left of the text."""


@dataclass(frozen=True)
class Page:
    """One page. Its size is in pixels, as it is shown."""

    number: int
    """The first is 1."""
    width: int
    height: int
    text: str
    """All the lines, with a space between those that stand side by side."""
    lines: tuple[Line, ...]
    """In reading order."""


@dataclass(frozen=True)
class Document:
    """All the pages of a file."""

    pages: tuple[Page, ...]

    @property
    def text(self) -> str:
        """The text of the pages, with an empty line between them."""
        return "\n\n".join(page.text for page in self.pages)


def page_of(plain: Mapping[str, Any]) -> Page:
    """Undoes `dataclasses.asdict`, in whose form a page travels."""
    lines = tuple(
        Line(line["text"], line["confidence"], tuple(map(tuple, line["corners"])))
        for line in plain["lines"]
    )
    return Page(**{**plain, "lines": lines})
