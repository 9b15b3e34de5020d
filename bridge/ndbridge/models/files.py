"""Finds the file of the model that a request means."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from ndbridge.models.interface import Request

_DEEPEST_NESTING = 8


def search_folders(path: Path) -> list[Path]:
    """Returns `path` and the folders nested alone in it, as archives have them."""
    folders = [path]
    while len(folders) < _DEEPEST_NESTING:
        inside = [child for child in visible(folders[-1]) if child.is_dir()]
        if len(inside) != 1:
            break
        folders += inside
    return folders


def visible(folder: Path) -> list[Path]:
    """Returns what a folder holds, without what systems and archivers leave there."""
    return sorted(x for x in folder.iterdir() if not x.name.startswith((".", "__MACOSX")))


def walk(folder: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    """Yields the files of those kinds at any depth, but none that is hidden or in a venv."""
    for parent, folders, names in os.walk(folder):
        is_venv = "pyvenv.cfg" in names and parent != str(folder)
        folders[:] = [] if is_venv else [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in names if name.endswith(suffixes))


def choose(
    request: Request, models_in: Callable[[Path], Sequence[Path]], nameless: Sequence[str] = ()
) -> Path | None:
    """Returns the only model in the request's folder, or the one that its name picks.

    Files of the `nameless` names fit any name.
    """
    for folder in search_folders(request.path):
        found = models_in(folder)
        names = [request.prefix] if request.prefix else [request.name, "inference", "model"]
        if named := [file for name in names for file in found if name in (file.stem, file.name)]:
            return named[0]
        if found and (not request.prefix or found[0].name in nameless):
            if len({file.stem for file in found}) > 1:
                listed = ", ".join(file.name for file in found)
                raise ValueError(f"{folder} has several models ({listed}): set the model's name")
            return found[0]
    return None


def version_of(files: Iterable[Path]) -> str:
    """Returns a text that differs once one of the files has been replaced or removed."""
    found = (file.stat() for file in files if file.is_file())
    return " ".join(f"{status.st_size}@{status.st_mtime_ns}" for status in found)


def find_onnx(request: Request) -> Path | None:
    """Returns the .onnx file that `request` means, if there is one."""
    if request.path.is_file():
        return request.path if _is_onnx(request.path) else None
    return choose(request, lambda folder: list(filter(_is_onnx, visible(folder))))


def _is_onnx(file: Path) -> bool:
    return file.suffix.lower() == ".onnx" and file.is_file()
