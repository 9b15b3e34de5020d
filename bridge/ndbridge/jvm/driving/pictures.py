"""Pictures for a Java translator."""

import io
from typing import Any

from ndbridge.array.pictures import to_rgb
from ndbridge.jvm.driving.interop import java


def to_java_image(picture: Any) -> Any:
    """Returns a DJL Image of all that `to_rgb` takes."""
    # Each of DJL's image factories reads a file, and BMP costs next to nothing to decode.
    file = io.BytesIO()
    to_rgb(picture).save(file, "BMP")
    stream = java("java.io.ByteArrayInputStream")(file.getvalue())
    return java("ai.djl.modality.cv.ImageFactory").getInstance().fromInputStream(stream)
