"""Which symbol each class of a recognizer stands for."""

import codecs
import re
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from ndbridge.errors import MalformedModelError
from ndbridge.memory.dtypes import Array
from ndbridge.ocr import steps
from ndbridge.ocr.steps import Network

_USUAL_FILE = "ppocr_keys_v1.txt"
_TELLING_NAME = re.compile(r"dict|keys|char|vocab|label", re.IGNORECASE)
_LEAST_SPACE = 0.02


def count_classes(network: Network) -> int:
    scores = _read_words(network)
    if scores.ndim != 3:
        raise MalformedModelError(f"{network.file} is no recognizer: it gives {scores.shape}")
    return int(scores.shape[2])


def symbols_of(network: Network, classes: int, folders: list[Path]) -> list[str]:
    """Returns a symbol for each class, of which the first is the empty blank.

    They come from `inference.yml`, a text file in one of the folders, or the ONNX metadata.
    """
    source, listed = _find(network, folders)
    # An empty line is a space that an editor has trimmed, if the count says so, and else a stray.
    symbols = listed if len(listed) + 2 == classes else list(filter(None, listed))
    if len(symbols) + 2 == classes:
        return ["", *(symbol or " " for symbol in symbols), " "]
    # A model may have no class for the space. If it has one, the dictionary has a line too many.
    if len(symbols) + 1 == classes and (symbols[-1] == " " or not _ends_with_space(network)):
        return ["", *symbols]
    raise MalformedModelError(
        f"{source} has {len(symbols)} symbols, which does not fit the model beside it: that has "
        f"{classes} classes, for {classes - 2} symbols, the blank and the space"
    )


def _find(network: Network, folders: list[Path]) -> tuple[Path, list[str]]:
    if network.steps.symbols is not None:
        return network.file.with_name(steps.FILE), list(network.steps.symbols)
    if file := next(filter(None, map(_file_in, folders)), None):
        # A line's first character stays, because a space can be a symbol too.
        return file, [line[:1] + line[1:].rstrip(" \t") for line in _lines(_text_of(file))]
    if network.file.suffix.lower() == ".onnx":
        import onnx

        for entry in onnx.load_model_from_string(network.file.read_bytes()).metadata_props:
            if entry.key == "character":
                return network.file, _lines(entry.value)
    raise FileNotFoundError(
        f"{network.file} has no dictionary: put its {steps.FILE} beside it, or a text file such "
        f"as {_USUAL_FILE} with one symbol a line"
    )


def _file_in(folder: Path) -> Path | None:
    found = sorted(x for x in folder.glob("[!.]*.txt") if _TELLING_NAME.search(x.stem))
    if len(found) > 1 and folder / _USUAL_FILE not in found:
        names = ", ".join(file.name for file in found)
        raise MalformedModelError(f"{folder} has several dictionaries ({names}): leave only one")
    return folder / _USUAL_FILE if len(found) > 1 else next(iter(found), None)


def _text_of(file: Path) -> str:
    content = file.read_bytes()
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        raise MalformedModelError(f"{file} is not UTF-8: save it again as UTF-8") from None


def _lines(text: str) -> list[str]:
    """`splitlines` would also split at symbols such as U+2028."""
    return re.split(r"\r\n|\r|\n", text.rstrip("\r\n"))


def _ends_with_space(network: Network) -> bool:
    """Tells whether the last class is the space, which scores between words and nowhere else."""
    scores = _read_words(network)[..., -1]
    return bool(np.median(scores) < _LEAST_SPACE <= scores.max())


def _read_words(network: Network) -> Array:
    """Returns the scores of a line in which a model that knows the space finds one."""
    line = Image.new("RGB", (network.steps.width, network.steps.height), "white")
    ImageDraw.Draw(line).text((4, 0), "to  be  12  of  34", "black", font_size=0.75 * line.height)
    return network.run(network.steps.batch(np.asarray(line)))
