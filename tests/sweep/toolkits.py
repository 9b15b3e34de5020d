"""Imports the networks of Paddle's toolkits, without what those need to train, log and download."""

import importlib.abc
import importlib.machinery
import sys
import types
from pathlib import Path
from unittest import mock

import numpy as np

FOLDER = Path(__file__).resolve().parents[2] / "build" / "toolkits"
_UNUSED = frozenset(
    "aistudio_sdk colorlog cv2 datasets faiss huggingface_hub jieba jinja2 matplotlib multiprocess "
    "prettytable pkg_resources pycocotools regex sentencepiece shapely sklearn typeguard visualdl "
    "skimage mpl_toolkits seqeval".split()
)


class _Blanks(importlib.abc.Loader):
    def find_spec(self, name, path, target=None):
        if name.partition(".")[0] in _UNUSED:
            return importlib.machinery.ModuleSpec(name, self, is_package=True)
        return None

    def exec_module(self, module):
        module.__getattr__ = _anything


def _anything(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return mock.MagicMock()


def load(name, bare=1):
    """Imports a module. The first `bare` packages on its way do not run their own code."""
    if str(FOLDER) not in sys.path:
        sys.path.append(str(FOLDER))
        sys.meta_path.insert(0, _Blanks())
        np.int, np.float = int, float  # Which the toolkits' NumPy had.
    parts = name.split(".")
    for count in range(1, bare + 1):
        package = types.ModuleType(".".join(parts[:count]))
        package.__path__ = [str(FOLDER.joinpath(*parts[:count]))]
        package.__version__ = ""
        sys.modules.setdefault(package.__name__, package)
    return importlib.import_module(name)
