"""The steps before and after each network, as PaddleOCR 3 declares them in `inference.yml`."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import yaml

from ndbridge.errors import MalformedModelError
from ndbridge.memory.dtypes import Array

FILE = "inference.yml"

_IMAGENET: dict[str, Any] = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
# These serve training, or choose a size, for which we look at the page.
_IDLE = ("ToCHWImage", "KeepKeys", "DetResizeForTest")
_ENDINGS = {
    "det": ("DBPostProcess", "DistillationDBPostProcess"),
    "rec": ("CTCLabelDecode", "DistillationCTCLabelDecode"),
    "cls": ("ClsPostProcess", "Topk"),
}
_LARGEST_SIDE = 8192


@dataclass(frozen=True)
class Steps:
    """The defaults are those of PaddleOCR 2, whose folders declare nothing."""

    is_bgr: bool = True
    mean: tuple[float, ...] = (0.5, 0.5, 0.5)
    std: tuple[float, ...] = (0.5, 0.5, 0.5)
    """Both are for levels from 0 to 1, in the order of the network's channels."""
    height: int = 48
    width: int = 192
    is_stretched: bool = False
    """Whether a line is stretched to that width, and not padded."""
    threshold: float = 0.3
    """The probability above which a pixel belongs to the core of a line."""
    box_threshold: float = 0.45
    """The least mean probability of a core."""
    unclip_ratio: float = 1.5
    """How far a line reaches beyond its core."""
    upside_down: int = 1
    """The class of an angle model that means so."""
    symbols: tuple[str, ...] | None = None

    def batch(self, rgb: Array, width: int = 0) -> Array:
        """Returns a new batch of one picture, which is padded on the right up to `width`."""
        batch = np.zeros((1, 3, rgb.shape[0], max(width, rgb.shape[1])), np.float32)
        for at, (mean, std) in enumerate(zip(self.mean, self.std, strict=True)):
            plane = batch[0, at, :, : rgb.shape[1]]
            np.multiply(rgb[..., 2 - at if self.is_bgr else at], np.float32(1 / 255 / std), plane)
            plane -= mean / std
        return batch


Run: TypeAlias = Callable[[Array], Array]
"""Runs a network on a batch. The caller owns the result. Several threads may call it."""


class Network(NamedTuple):
    """One of the three models, loaded."""

    run: Run
    steps: Steps
    file: Path


def read(folder: Path, part: str, declared: tuple[int, ...] = (-1, -1)) -> Steps:
    """Returns the steps of the model `part`: det, rec or cls.

    `declared` is the height and width of the model's own input, each below 1 where it is open.
    """
    steps = Steps(**_IMAGENET) if part == "det" else Steps()
    if part == "cls" and declared == (80, 160):  # PP-LCNet, as an .onnx file alone.
        steps = Steps(is_bgr=False, is_stretched=True, **_IMAGENET)
    file = folder / FILE
    try:
        if file.is_file():
            # This leaves all values as text, or the symbols ~, = and 1 would be something else.
            content = yaml.load(file.read_bytes(), yaml.BaseLoader)
            steps = dataclasses.replace(steps, **_declared_in(content or {}, part))
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise MalformedModelError(f"{file} does not declare a {part} model: {cause}") from None
    except (ArithmeticError, RecursionError) as error:
        raise MalformedModelError(f"{file} is damaged: {error}") from None
    sizes = {key: size for key, size in zip(("height", "width"), declared, strict=True) if size > 0}
    return dataclasses.replace(steps, **sizes)  # type: ignore[arg-type]


def _declared_in(content: Mapping[str, Any], part: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for step in (content.get("PreProcess") or {}).get("transform_ops") or ():
        for name, settings in step.items():
            found |= _before(name, settings if isinstance(settings, dict) else {})
    if after := content.get("PostProcess"):
        found |= _after(after, part)
        if "Topk" in after:  # A classifier of PaddleClas, which reads RGB.
            found.setdefault("is_bgr", False)
    return found


def _before(name: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    if name == "DecodeImage":
        mode = settings.get("img_mode", "RGB")
        if mode not in ("RGB", "BGR"):
            raise ValueError(f"its img_mode is {mode}, and not RGB or BGR")
        return {"is_bgr": mode == "BGR"}
    if name in ("RecResizeImg", "ClsResizeImg"):
        _, height, width = settings["image_shape"]
        return {"height": _side(height), "width": _side(width)}
    if name == "ResizeImage":
        size = settings["size"]
        width, height = (size, size) if isinstance(size, str) else size
        return {"height": _side(height), "width": _side(width), "is_stretched": True}
    if name == "NormalizeImage":
        above, _, below = settings.get("scale", "1/255").partition("/")
        white = 255 * float(above) / float(below or 1)
        found = {
            key: tuple(float(x) / white for x in settings.get(key, usual))
            for key, usual in _IMAGENET.items()
        }
        if {len(x) for x in found.values()} != {3} or not all(x > 0 for x in found["std"]):
            raise ValueError("its NormalizeImage needs three means, and three positive std")
        return found
    if name in _IDLE or name.endswith("LabelEncode"):
        return {}
    raise ValueError(f"its step {name} is none of PP-OCR's")


def _after(settings: Mapping[str, Any], part: str) -> dict[str, Any]:
    name = "Topk" if "Topk" in settings else settings.get("name", _ENDINGS[part][0])
    if name not in _ENDINGS[part]:
        raise ValueError(f"it ends with {name}, and not with {_ENDINGS[part][0]}")
    keys = {"thresh": "threshold", "box_thresh": "box_threshold", "unclip_ratio": "unclip_ratio"}
    found: dict[str, Any] = {keys[key]: float(settings[key]) for key in keys if key in settings}
    if not all(0 <= x < (10 if key == "unclip_ratio" else 1) for key, x in found.items()):
        raise ValueError(f"one of {found} is out of range")
    if labels := settings.get("Topk", settings).get("label_list"):
        turned = [at for at, label in enumerate(labels) if "180" in label]
        if len(labels) != 2 or len(turned) != 1:
            raise ValueError(f"its classes are {labels}, and not 0 and 180 degrees")
        found["upside_down"] = turned[0]
    symbols = settings.get("character_dict")
    if symbols not in (None, "", "null"):
        if not isinstance(symbols, list) or not all(isinstance(x, str) for x in symbols):
            raise ValueError("its character_dict is no list of symbols")
        found["symbols"] = tuple(symbols)
    return found


def _side(text: str) -> int:
    if not 0 < int(text) <= _LARGEST_SIDE:
        raise ValueError(f"a side of {text} pixels is not between 1 and {_LARGEST_SIDE}")
    return int(text)
