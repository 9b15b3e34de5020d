"""Finds the models det, rec and cls in a folder."""

import re
from pathlib import Path

from ndbridge.models import files
from ndbridge.models.interface import Request

# `OcrFolders.java` knows the first two.
_WORDS = {"det": "det", "rec": "rec", "cls": "cls", "textline": "cls"}


def find_folder(request: Request) -> Path | None:
    """Returns the folder that has det and rec, unless the request means another model in it."""
    names = {request.prefix, request.name, "inference", "model"}
    is_asked_for = request.options.get("runtime", "").strip() == "ocr"
    for folder in files.search_folders(request.path) if request.path.is_dir() else ():
        entries = [entry for entry in files.visible(folder) if entry.is_file()]
        if not is_asked_for and any(
            names & {x.stem, x.name} and x.suffix != ".py" for x in entries
        ):
            return None
        if {"det", "rec"} <= _candidates(folder).keys():
            return folder
    return None


def parts_of(folder: Path) -> dict[str, Path]:
    """Returns the folder or the .onnx file of det, of rec, and of cls if there is one."""
    parts = {}
    for part, found in _candidates(folder).items():
        found = [entry for entry in found if entry.name in (part, f"{part}.onnx")][:1] or found
        if len(found) > 1:
            listed = ", ".join(entry.name for entry in found)
            raise ValueError(f"{folder} has several {part} models ({listed}): name one just {part}")
        parts[part] = found[0]
    return parts


def _candidates(folder: Path) -> dict[str, list[Path]]:
    """A model may keep the name that it came with, such as ch_PP-OCRv4_det_infer."""
    found: dict[str, list[Path]] = {}
    for entry in files.visible(folder):
        if entry.is_dir() or entry.suffix.lower() == ".onnx":
            words = re.split(r"[^a-z0-9]", entry.name.lower())
            if part := next(filter(None, map(_WORDS.get, words)), None):
                found.setdefault(part, []).append(entry)
    return found
