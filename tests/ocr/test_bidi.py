"""Text that is written from the right comes out as it was typed."""

import pytest

from ndbridge.ocr import bidi

PEACE, WORLD, PRICE = "سلام", "العالم", "מחיר"


def seen(word):
    return word[::-1]


@pytest.mark.parametrize(
    ("from_left", "typed"),
    [
        ("Plain (text), 1.5%", "Plain (text), 1.5%"),
        (f".{seen(WORLD)} {seen(PEACE)}", f"{PEACE} {WORLD}."),
        (f"{seen(WORLD)} 1,250.75 {seen(PEACE)}", f"{PEACE} 1,250.75 {WORLD}"),
        (f"20 10 {seen(PRICE)}", f"{PRICE} 10 20"),
        (f"15% {seen(PRICE)}", f"{PRICE} 15%"),
        (f"٢٠٢٦ {seen(PEACE)}", f"{PEACE} ٢٠٢٦"),
        (f"{seen(WORLD)} Java 17 {seen(PEACE)}", f"{PEACE} Java 17 {WORLD}"),
        (f"({seen(WORLD)}) {seen(PEACE)}", f"{PEACE} ({WORLD})"),
        (f"){seen(WORLD)}( {seen(PEACE)}", f"{PEACE} ({WORLD})"),
        (f"They wrote {seen(WORLD)} {seen(PEACE)} on it.", f"They wrote {PEACE} {WORLD} on it."),
    ],
)
def test_logical_order(from_left, typed):
    assert bidi.logical(from_left) == typed
