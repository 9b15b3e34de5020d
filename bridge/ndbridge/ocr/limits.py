"""The largest input that OCR takes."""

MOST_PIXELS = 150_000_000
MOST_PAGES = 10_000
TOO_MANY_PIXELS = f"has more than {MOST_PIXELS:,} pixels, which is the limit for a page"


def check_pixels(name: str, width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise ValueError(f"{name} is {width} x {height}, and so {TOO_MANY_PIXELS}")


def check_pages(name: str, count: int) -> None:
    if count > MOST_PAGES:
        raise ValueError(f"{name} has more than {MOST_PAGES:,} pages, which is the limit: split it")
