"""A picture as a viewer shows it. Pillow reads every form, so that all of them agree."""

import io
import os
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from ndbridge.memory.dtypes import Array

# Pillow converts these only in two steps.
_PREMULTIPLIED = {"La": "LA", "RGBa": "RGBA"}


def to_rgb(picture: Any) -> Image.Image:
    """Returns a new image of a path, a file or its bytes, a PIL image or pixels.

    It is upright and in 8-bit RGB, and what was transparent lies on white.
    """
    if isinstance(picture, io.BytesIO):
        picture = picture.getvalue()
    if isinstance(picture, bytes | bytearray):
        picture = io.BytesIO(picture)
    if isinstance(picture, str | os.PathLike | io.IOBase):
        try:
            with Image.open(picture) as opened:  # type: ignore[arg-type]
                return to_rgb(opened)
        except Image.DecompressionBombError as error:
            raise ValueError(str(error)) from None
    if isinstance(picture, Image.Image):
        return _on_white(ImageOps.exif_transpose(picture))
    return _on_white(_from_pixels(np.asarray(picture)))


def _on_white(image: Image.Image) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):  # Pillow would clip these at 255.
        levels = np.asarray(image)
        grey = _to_8_bits(levels)
        if "transparency" in image.info:
            grey[levels == image.info["transparency"]] = 255
        image = Image.fromarray(grey)
    elif image.mode in _PREMULTIPLIED:
        image = image.convert(_PREMULTIPLIED[image.mode])
    if not image.has_transparency_data:
        return image.convert("RGB")
    paper, image = Image.new("RGB", image.size, "white"), image.convert("RGBA")
    paper.paste(image, mask=image)
    return paper


def _to_8_bits(levels: Array) -> Array:
    """Scales 16 bits down. 32 bits state no white, so it is the first usual one that fits."""
    whites = [65535] if levels.itemsize == 2 else [1] * (levels.dtype.kind == "f") + [255, 65535]
    low, high = levels.min(initial=0), levels.max(initial=0)
    if not 0 <= low <= high <= whites[-1]:
        raise ValueError(f"an image's levels lie between 0 and 65535, not {low} and {high}")
    white = next(white for white in whites if high <= white)
    scaled: Array = np.rint(levels * (255 / white)).astype(np.uint8)
    return scaled


def _from_pixels(pixels: Array) -> Image.Image:
    if pixels.dtype.kind == "u" and pixels.itemsize == 2:
        pixels = _to_8_bits(pixels)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    fits = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
    if pixels.dtype != np.uint8 or not fits or not pixels.size:
        given = f"{pixels.dtype} {pixels.shape}"
        raise ValueError(f"an image is uint8 or uint16 (height, width, channels), not {given}")
    return Image.fromarray(pixels)
