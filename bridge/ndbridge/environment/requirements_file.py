"""Reads a model's requirements.txt, as far as the engine needs to understand it."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

_COMMENT = re.compile(r"(^|\s)#.*")
_INCLUDE = re.compile(r"(?:-r|--requirement|-c|--constraint)[\s=]*(.+)")
_INSTALLABLE = (".py", ".toml", ".cfg", ".whl", ".gz", ".zip")


def lines(file: Path, including: tuple[Path, ...] = ()) -> Iterator[str]:
    """Yields the lines without comments, and those of the files that they include."""
    if file.resolve() in including:
        raise OSError(f"{file} includes itself")
    data = file.read_bytes()
    text = data.decode(json.detect_encoding(data), "replace")  # PowerShell saves it as UTF-16.
    for line in re.sub(r"\\\r?\n", " ", text).splitlines():
        line = _COMMENT.sub("", line).strip()
        include = _INCLUDE.fullmatch(line)
        if include and os.path.isfile(other := file.parent / include[1]):
            yield from lines(other, (*including, file.resolve()))
        elif line:
            yield line


def identity(file: Path, *offered: Path) -> bytes:
    """Returns a hash of the lines, the packages beside the file that they name, and `offered`."""
    text = "\n".join(lines(file))
    digest = hashlib.sha256(text.encode())
    for package in sorted(filter(Path.is_file, offered)):
        digest.update(os.fsencode(package.name) + package.read_bytes())
    folder = file.parent.resolve()
    for word in re.findall(r"[^\s=;\[]+", text):
        path = Path(os.path.normpath(folder / word))
        if path.is_relative_to(folder) and os.path.exists(path):
            for part in sorted([path, *path.rglob("*")]):
                is_built = "build" in part.relative_to(path).parts  # pip leaves this behind.
                if part.suffix in _INSTALLABLE and part.is_file() and not is_built:
                    digest.update(part.read_bytes())
    return digest.digest()
