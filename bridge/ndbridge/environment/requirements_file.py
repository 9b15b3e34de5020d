"""What pip reads in a model's requirements.txt, and the layer that the engine keeps for that."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ndbridge.environment import cache, installer, layers, torch_builds, usage
from ndbridge.environment.installer import Installation, Wheels
from ndbridge.environment.offline import is_offline

FILE = "requirements.txt"

_PACKAGES = "requirements"
"""The folder beside that file in which a model may bring packages, as djl-serving allows."""
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_ARCHIVES = (".whl", ".zip", ".gz", ".bz2", ".xz", ".tar", ".tgz", ".html")
_SOURCES = (".py", ".toml", ".cfg", ".pyx", ".pxd", ".c", ".cc", ".cpp", ".h", ".rs")
_LEFT_BY_BUILDS = re.compile(r"build|dist|target|__pycache__|.*\.egg-info|\..*")


class Reading(NamedTuple):
    """A requirements file, with those that it includes."""

    lines: list[str]
    """They have no comments, and have the values of the variables that they name."""
    paths: list[str]
    """The files and folders on this machine that it installs from."""
    unmet: list[str]
    """What the Python that read it lacks, in words."""
    is_plain: bool
    """Whether it only names packages and versions, so that `unmet` is the whole story."""


def read(file: Path, python: str, pip: Path, is_isolated: bool = True) -> Reading:
    """Has pip read the file in a process of its own. That uses no network, and builds nothing."""
    command = installer.pip_command(python, pip, "read", str(file), is_isolated=is_isolated)
    done = subprocess.run(command, cwd=file.parent, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise OSError(f"pip cannot read {file}: {done.stderr.decode(errors='replace').strip()}")
    return Reading(*json.loads(done.stdout.splitlines()[-1]))


def sources(model_folder: Path) -> list[str]:
    """Returns the installer's options for the packages that a model brings."""
    packages = model_folder.absolute() / _PACKAGES
    return ["--find-links", str(packages)] if packages.is_dir() else []


def layer_for(own: cache.Cache, model_folder: Path, gpu: bool = False) -> Path | None:
    """Returns the layer with what the model adds to the core, if anything. It is resolved once."""
    file = model_folder.resolve() / FILE
    reading = read(file, own.interpreter(), own.pip)
    if reading.is_plain and not reading.unmet:
        return None
    layer, options = _place(own, file.parent, reading, gpu), sources(file.parent)

    def install(job: Installation, stored: dict[str, Path]) -> Wheels | None:
        return torch_builds.install(own, job, stored, gpu)

    try:
        own.layer(layer, file, options, install)
    except OSError as error:
        if not is_offline():
            raise
        lack = own.lack(f"what {file} lists{' for a GPU' * gpu}")
        raise OSError(f"{lack} With the model's own files alone, it {error}") from None
    usage.note(file, gpu, layer)
    return layer


def _place(own: cache.Cache, folder: Path, reading: Reading, gpu: bool) -> Path:
    """Names a layer by all that the installer is given, but not by where the model is.

    Packages from outside the model's folder end the name. A machine that lacks them, such as one
    that got a prepared cache, takes the layer that was made last.
    """
    paths = [*map(Path, reading.paths), folder / _PACKAGES]
    inside = [list(_contents(path, folder)) for path in paths if path.is_relative_to(folder)]
    outside = [path for path in paths if not path.is_relative_to(folder)]
    lines = [_CREDENTIALS.sub("", line) for line in reading.lines]
    layer = own.place("model", own.pinned_place("core").name, lines, inside, gpu)
    if not outside:
        return layer
    made = [path for path in own.folder.glob(f"{layer.name}-*") if not path.suffix]
    if made and not all(path.exists() for path in outside):
        return max(made, key=os.path.getmtime)
    ending = cache.digest([list(_contents(path, folder)) for path in outside])
    return layer.with_name(f"{layer.name}-{ending[:8]}")


def _contents(path: Path, model_folder: Path) -> Iterator[tuple[str, bytes]]:
    """Yields the names and hashes of an archive, a folder of archives, or a project's files."""
    if path.is_file():
        yield "", layers.file_hash(path)
    elif path.is_dir():
        for file in sorted(path.iterdir()):
            if file.suffix in _ARCHIVES and file.is_file():
                yield file.name, layers.file_hash(file)
    if not any((path / name).is_file() for name in ("pyproject.toml", "setup.py")):
        return
    has_model = model_folder.is_relative_to(path)  # Its weights and logs are no part of a package.
    for root, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not _LEFT_BY_BUILDS.fullmatch(name))
        for file in (Path(root, name) for name in sorted(names)):
            if file.is_file() and (file.suffix in _SOURCES or not has_model):
                yield file.relative_to(path).as_posix(), layers.file_hash(file)
