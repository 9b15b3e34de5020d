"""The pages of a file, as pictures, one at a time."""

import contextlib
import io
import os
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
from PIL import Image, TiffImagePlugin, UnidentifiedImageError

from ndbridge.array.pictures import to_rgb
from ndbridge.memory.dtypes import Array
from ndbridge.ocr import limits, pdf

Source: TypeAlias = str | Path | bytes | Array
"""A path, a file's content, or pixels."""

# Pillow has more, of which some are barely used, and one starts Ghostscript.
_FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF", "JPEG2000", "AVIF", "PPM")
_MISREADINGS = (OSError, ValueError, SyntaxError, EOFError, LookupError, TypeError, struct.error)
_HEAD_BYTES = 1024
_SUBFILE_TYPE, _THUMBNAIL_OR_MASK = 254, 0b101


@contextlib.contextmanager
def pages_of(source: Source, check: Callable[[], None]) -> Iterator[Iterator[Array]]:
    """Opens a file and checks its limits. Gives each page as new RGB pixels, upright as shown.

    `check` is called during long waits, and ends them by raising.
    """
    if isinstance(source, np.ndarray):
        if source.ndim > 1:
            limits.check_pixels("the picture", source.shape[1], source.shape[0])
        yield iter([np.asarray(to_rgb(source))])
        return
    if not isinstance(source, str | os.PathLike | bytes):
        raise TypeError(f"OCR takes a path, bytes or a picture, not a {type(source).__name__}")
    name = "the file" if isinstance(source, bytes) else str(source)
    with io.BytesIO(source) if isinstance(source, bytes) else _open(Path(source)) as file:
        head = file.read(_HEAD_BYTES)
        if not head:
            raise ValueError(f"{name} is empty")
        # A PDF may have something before its header, and a picture may quote that header.
        image = None if head.startswith(b"%PDF-") else _identify(file, name)
        if image is not None:
            with image:
                yield _frames(image, _page_frames(image, name), name)
        elif b"%PDF-" in head:
            with pdf.pages_of(source, name, check) as pages:
                yield pages
        else:
            raise ValueError(
                f"{name} is damaged, or is not a PDF or a picture in {', '.join(_FORMATS)}: it "
                f"begins with {head[:12]!r}"
            )


def _open(path: Path) -> IO[bytes]:
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is {'a folder' if path.is_dir() else 'no plain file'}")
    return path.open("rb")


def _identify(file: IO[bytes], name: str) -> Image.Image | None:
    Image.init()
    with _naming(name), contextlib.suppress(UnidentifiedImageError):
        return Image.open(file, formats=[each for each in _FORMATS if each in Image.OPEN])
    return None


def _page_frames(image: Image.Image, name: str) -> list[int]:
    """Returns the frames that are pages, and decodes none."""
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        limits.check_pixels(name, *image.size)
        with _naming(name):  # A phone's JPEG has previews and maps of depth after its photo.
            count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        limits.check_pages(name, count)
        return list(range(count))
    pages: list[int] = []
    while True:
        if not image.tag_v2.get(_SUBFILE_TYPE, 0) & _THUMBNAIL_OR_MASK:
            pages.append(image.tell())
            limits.check_pixels(f"page {len(pages)} of {name}", *_shown_size(image))
        limits.check_pages(name, image.tell() + 1)
        with _naming(name):
            try:
                image.seek(image.tell() + 1)
            except EOFError:
                return pages or [0]


def _frames(image: Image.Image, frames: list[int], name: str) -> Iterator[Array]:
    for number, frame in enumerate(frames, 1):
        yield _decode(image, frame, f"page {number} of {name}" if len(frames) > 1 else name)


def _decode(image: Image.Image, frame: int, name: str) -> Array:
    with _naming(name):
        image.seek(frame)
        size, stored = _shown_size(image), image.size
    limits.check_pixels(name, *size)
    with _naming(name):
        page = to_rgb(image)
        return np.asarray(page if size == stored else page.resize(size, Image.Resampling.BILINEAR))


def _shown_size(image: Image.Image) -> tuple[int, int]:
    """A fax has half as many rows to the inch as columns, and is shown stretched."""
    across, down = map(float, image.info.get("dpi", (1, 1)))
    is_fax = image.format == "TIFF" and 1.5 * down < across < 2.5 * down
    return (image.width, round(image.height * across / down)) if is_fax else image.size


@contextlib.contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError:
        raise ValueError(f"{name} {limits.TOO_MANY_PIXELS}") from None
    except _MISREADINGS as error:
        raise ValueError(f"{name} is damaged or cut short: {error}") from None
