"""Adds what a model needs to the engine's own environment. A user's is never changed."""

import importlib
import importlib.util
import site
import sys
import sysconfig
import threading
from importlib.machinery import PathFinder
from pathlib import Path

from ndbridge.environment import cache, requirements_file
from ndbridge.system import shell

FILE = "requirements.txt"
_PACKAGES = "requirements"
"""The folder beside that file in which a model may bring packages, as djl-serving allows."""
_EXTRAS = {
    "onnx": ("ONNX Runtime", ("onnx", "onnxruntime")),
    "paddle": ("PaddlePaddle", ("paddle",)),
    "hub": ("Hugging Face's client", ("onnx", "onnxruntime", "huggingface_hub", "tokenizers")),
    "torch": ("PyTorch", ("huggingface_hub", "torch", "transformers", "sentence_transformers")),
    "ocr": ("OpenCV and PDFium", ("onnx", "onnxruntime", "cv2", "pypdfium2", "yaml")),
}
_NEWEST_PYTHON_FOR_PADDLE = (3, 13)

_path_lock = threading.Lock()


def need(extra: str, what_needs: str, gpu: bool = False) -> str | None:
    """Makes the packages of an extra of ndbridge importable, or says what to install.

    Where they conflict with what is loaded, returns the Python that the model must run in instead.
    """
    name, modules = _EXTRAS[extra]
    if all(map(importlib.util.find_spec, modules)):
        return None
    if (own := cache.current()) is None:
        raise NotImplementedError(
            f"{what_needs} {name}, which is not installed in {sys.executable}: install ndbridge "
            f"with its extra '{extra}'"
        )
    for layer in layers(own, extra):
        with _path_lock:
            _activate(layer)
    return None


def satisfy(model_folder: Path) -> str | None:
    """Makes what the folder's requirements.txt lists importable, in the engine's own environment.

    Where that conflicts with what is loaded, returns the Python that the model must run in instead.
    """
    own, file = cache.current(), model_folder / FILE
    if own is None or not file.is_file():
        return None
    from ndbridge.environment import versions

    lines = list(requirements_file.lines(file))
    if versions.are_met(lines):
        return None
    layer = model_layer(own, model_folder)
    with _path_lock:
        if str(layer) in sys.path or not versions.conflict(lines, layer):
            _activate(layer)
            return None
    return own.interpreter(layer)


def advice(model_folder: Path) -> str:
    """Returns what to tell a user whose model lacks a module, to follow the error's own text."""
    file = model_folder / FILE
    if cache.current() is not None:
        return f"\nList the package that has this module in {file}."
    if not file.is_file():
        return ""
    install = [sys.executable, "-m", "pip", "install"]
    # Asking every finder for pip makes setuptools drop its distutils, without which Paddle fails.
    if PathFinder.find_spec("pip") is None:  # As in the environments that uv makes.
        install = ["uv", "pip", "install", "--python", sys.executable]
    command = shell.quote([*install, *_sources(model_folder), "-r", str(file)])
    return f"\nThe model lists what it needs in {file}. To install that, run: {command}"


def layers(own: cache.Cache, extra: str) -> list[Path]:
    """Returns the folders that have the packages of an extra. That of Paddle includes ONNX's."""
    if extra == "onnx":
        return [own.pinned_layer(extra)]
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
    return [own.pinned_layer("onnx"), own.pinned_layer(extra)]


def model_layer(own: cache.Cache, model_folder: Path) -> Path:
    """Returns the folder that has what a model's requirements.txt lists."""
    file = model_folder.absolute() / FILE
    packages = file.with_name(_PACKAGES)
    identity = requirements_file.identity(file, *packages.glob("*"))
    return own.layer("model", file, identity, _sources(file.parent))


def _sources(model_folder: Path) -> list[str]:
    """Returns the installer's options for the packages that a model brings."""
    packages = model_folder.absolute() / _PACKAGES
    if not packages.is_dir():
        return []
    return ["--find-links", str(packages), *[cache.NO_INDEX] * cache.is_offline()]


def _activate(layer: Path) -> None:
    """Puts the layer last, so that no module that may be loaded changes."""
    if str(layer) not in sys.path:
        site.addsitedir(str(layer))
        importlib.invalidate_caches()
