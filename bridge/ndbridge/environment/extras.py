"""The extras of ndbridge, and the pinned layers that make each in the engine's own environment.

All pins are resolved together, so any two extras fit into one process.
"""

import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

from ndbridge.environment import cache, layers, torch_builds

_NEWEST_PYTHON_FOR_PADDLE = (3, 13)
_RESERVED = ("onnx", "onnxruntime", "protobuf")


class Extra(NamedTuple):
    """One row of the table."""

    title: str
    modules: tuple[str, ...]
    """What a Python of the user's must have."""
    pins: tuple[str, ...]
    """Its layers, each named as its file in `pins`."""


_ONNX, _HUB = ("onnx", "onnxruntime"), ("huggingface_hub", "tokenizers")
EXTRAS = {
    "onnx": Extra("ONNX Runtime", _ONNX, ("onnx",)),
    "paddle": Extra("PaddlePaddle", ("paddle",), ("onnx", "paddle")),
    "hub": Extra("Hugging Face's libraries", (*_ONNX, *_HUB), ("onnx", "hub")),
    "torch": Extra(
        "PyTorch",
        (*_HUB, "torch", "transformers", "sentence_transformers", "timm", "soundfile"),
        ("onnx", "hub", "transformers", "torch"),
    ),
    "ocr": Extra("OpenCV and PDFium", (*_ONNX, "cv2", "pypdfium2"), ("onnx", "hub", "ocr")),
}
CLIENT = Extra("Hugging Face's client", ("huggingface_hub",), ("hub",))
"""What a download needs. That comes before it is known which build of a runtime the model does."""


def stack(own: cache.Cache, extra: Extra, gpu: bool = False) -> list[Path]:
    """Returns the layers of an extra, and installs those that are missing."""
    if "paddle" in extra.pins:
        _check_paddle(own)
    runtime = next((name for name in ("paddle", "torch") if name in extra.pins), "onnx")
    return [_layer(own, name, gpu and name == runtime) for name in extra.pins]


def reserved_by(layer: Path) -> str | None:
    """Returns a package of the layer that would keep ONNX Runtime out of the process.

    Fine-tuning needs that in Java's process, whatever was loaded before.
    """
    pins = (cache.PINS / "onnx.txt").read_text()
    for package in layers.packages_of(layer):
        if package.name in _RESERVED and f"\n{package.name}=={package.version} " not in pins:
            return package.name
    return None


def _layer(own: cache.Cache, name: str, gpu: bool) -> Path:
    """A GPU build that is loaded serves the CPU too, since a process holds only one build."""
    if name == "torch":
        loaded = [each for each in torch_builds.places(own, gpu) if each in layers.active()]
        return loaded[0] if loaded else torch_builds.pinned_layer(own, gpu)
    if name == "onnx" and (gpu or own.pinned_place("onnx-gpu") in layers.active()):
        if sysconfig.get_platform() not in ("linux-x86_64", "win-amd64"):
            raise ValueError("ONNX Runtime has a GPU build only for Linux and Windows on x86-64")
        return own.pinned_layer("onnx-gpu")
    return own.pinned_layer(name)


def _check_paddle(own: cache.Cache) -> None:
    if sys.version_info[:2] > _NEWEST_PYTHON_FOR_PADDLE:
        raise OSError(
            f"Paddle has no build for a Python as new as {own.base_python}. Add the dependency "
            "org.ndbridge:ndbridge-python, which brings one that it supports."
        )
    if sysconfig.get_platform() == "linux-aarch64":
        raise OSError(
            "PyPI has no Paddle 3.3 for Linux on Arm. Install Paddle and ndbridge into a Python of "
            "your own, and name that with NDBRIDGE_PYTHON."
        )
