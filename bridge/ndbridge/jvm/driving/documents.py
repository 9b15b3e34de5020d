"""Calls of OCR, which give a `Document` or its pages one at a time."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ndbridge.jvm.driving import plain
from ndbridge.jvm.driving.hub import simplified
from ndbridge.jvm.driving.interop import java
from ndbridge.ocr import limits
from ndbridge.ocr.document import Document, Line, Page


class DocumentCodec:
    """Takes a path, a file or its bytes, a PIL image or pixels."""

    def __init__(self, model: Any) -> None:
        factory, anything = java("org.ndbridge.PythonTranslatorFactory")(), java("java.lang.Object")
        self.translator, by_page = (
            factory.newInstance(anything, java(f"org.ndbridge.ocr.{name}"), model, {})
            for name in ("Document", "Pages")
        )
        self._by_page = model.newPredictor(by_page)  # It closes with the model.

    def encode(self, inputs: Sequence[Any], named: Mapping[str, Any], manager: Any) -> Any:
        if len(inputs) != 1 or named:
            raise TypeError("OCR takes one file or picture, by position")
        [source] = inputs
        if isinstance(source, str | os.PathLike):
            source = Path(source).resolve(True)
        elif hasattr(source, "getbands"):
            limits.check_pixels("the picture", *source.size)
        return plain.to_plain_java(simplified(source), manager)

    def pages(self, request: Any) -> Any:
        """Returns a Java stream, which the caller closes."""
        return self._by_page.predict(request).stream()

    def decode(self, output: Any) -> Any:
        if isinstance(output, java("org.ndbridge.ocr.Document")):
            return Document(tuple(map(self.decode, output.getPages())))
        size = int(output.getWidth()), int(output.getHeight())
        lines = tuple(map(_line, output.getLines()))
        return Page(int(output.getNumber()), *size, str(output.getText()), lines)


def _line(line: Any) -> Line:
    corners = tuple((float(point.getX()), float(point.getY())) for point in line.getCorners())
    return Line(str(line.getText()), float(line.getConfidence()), corners)
