"""The jars that the package carries, and those that a user names."""

import ctypes
import glob
import os
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from ndbridge.jvm.hosting.probe import LIBRARY_FOLDER, NATIVE_LIBRARY

Entries: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_COORDINATES = re.compile(r"[\w.-]+(:[\w.-]+){2,3}")


def engine_jars() -> list[str]:
    """Returns the engine's jar, DJL's api and what that depends on."""
    jars = sorted(map(str, Path(LIBRARY_FOLDER).glob("*.jar")))
    if not jars:
        raise FileNotFoundError(f"{LIBRARY_FOLDER} has no jars: install ndbridge again with pip")
    return jars


def add_jar(path: str) -> None:
    """Appends a jar to the system class loader of a JVM that has the native library."""
    text, append = path.encode("utf-16-le"), ctypes.CDLL(NATIVE_LIBRARY).ndbridge_add_to_class_path
    if not (zipfile.is_zipfile(path) and append(text, len(text) // 2)):
        raise ValueError(f"the JVM is running, and its class loader does not accept {path}")


def resolve(entries: Entries) -> list[str]:
    """Returns the paths of jars, folders, `folder/*` patterns and Maven coordinates."""
    paths: list[str] = []
    for item in [entries] if isinstance(entries, str | os.PathLike) else entries:
        entry = os.fspath(item)
        if os.path.exists(entry):
            paths.append(os.path.abspath(entry))
        elif _COORDINATES.fullmatch(entry):
            paths += _download(entry)
        elif os.pathsep in entry:
            paths += resolve(filter(None, entry.split(os.pathsep)))
        elif os.path.basename(entry) == "*" and os.path.isdir(folder := os.path.dirname(entry)):
            paths += resolve(sorted(glob.glob(os.path.join(glob.escape(folder), "*.jar"))))
        else:
            raise FileNotFoundError(
                f"the class path entry {entry!r} is neither a file nor group:artifact:version"
            )
    return list(dict.fromkeys(paths))


def _download(coordinates: str) -> list[str]:
    try:
        import jgo
    except ImportError:
        raise NotImplementedError(
            f"the Maven coordinates {coordinates} need jgo: install ndbridge with its extra 'maven'"
        ) from None
    try:
        return [str(artifact.resolve()) for artifact in jgo.resolve(coordinates)]
    except (RuntimeError, OSError) as error:
        raise FileNotFoundError(f"cannot resolve {coordinates}: {error}") from error
