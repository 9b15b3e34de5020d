"""Pictures for a Java translator. Pillow reads every form, so that all of them agree."""

import io
import os
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from ndbridge.jvm.driving.interop import java
from ndbridge.memory.dtypes import Array


def to_java_image(picture: Any) -> Any:
    """Returns a DJL Image of a path, a file or its bytes, a PIL image or pixels.

    It is upright, in 8-bit RGB, and without alpha, which DJL ignores too.
    """
    if isinstance(picture, io.BytesIO):
        picture = picture.getvalue()
    if isinstance(picture, bytes | bytearray):
        picture = io.BytesIO(picture)
    if isinstance(picture, str | os.PathLike | io.IOBase):
        try:
            with Image.open(picture) as opened:  # type: ignore[arg-type]
                return to_java_image(opened)
        except Image.DecompressionBombError as error:
            raise ValueError(str(error)) from None
    if isinstance(picture, Image.Image):
        image = _to_rgb(ImageOps.exif_transpose(picture))
    else:
        image = _to_rgb(_from_pixels(np.asarray(picture)))
    # Each of DJL's image factories reads a file, and BMP costs next to nothing to decode.
    file = io.BytesIO()
    image.save(file, "BMP")
    stream = java("java.io.ByteArrayInputStream")(file.getvalue())
    return java("ai.djl.modality.cv.ImageFactory").getInstance().fromInputStream(stream)


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):  # Pillow would clip these at 255.
        image = _from_pixels(_to_8_bits(np.asarray(image)))
    elif image.mode in ("P", "La"):  # Pillow converts their transparency only in two steps.
        image = image.convert("RGBA" if image.mode == "P" else "LA")
    return image.convert("RGB")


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
