"""The folders of the engine's own environment. Each appears whole or not at all, and never changes.

Most are layers, which layers.py describes. A virtual environment only names a Python and some
layers, and is made again, without the network, wherever the cache lands.
"""

import compileall
import dataclasses
import functools
import hashlib
import json
import logging
import os
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

from ndbridge.environment import installer, layers, usage
from ndbridge.environment.installer import Installation, Wheels
from ndbridge.environment.offline import is_offline
from ndbridge.system.files import locked
from ndbridge.system.installation import venv_python

PINS = Path(__file__).resolve().with_name("pins")
PARTIAL = ".partial-"
"""This is in the name of a folder that is being filled or deleted, or was when a process died."""

_PACKAGE_PARENT = Path(__file__).resolve().parents[2]
_PINNED = ("--require-hashes", "--no-deps", "--only-binary=:all:")
_SETTINGS = "ndbridge.json"

Install: TypeAlias = Callable[[Installation, dict[str, Path]], Wheels | None]

_log = logging.getLogger("ndbridge.environment")


@dataclasses.dataclass(frozen=True)
class Cache:
    """A cache folder, and the Python whose version its layers are for. That Python is only read."""

    folder: Path
    base_python: str

    @property
    def pip(self) -> Path:
        """The folder that has the engine's own pip."""
        return self.pinned_layer("core") / layers.SITE

    def place(self, kind: str, *identity: object) -> Path:
        """Returns where the layer for `identity` is, or will be."""
        return self.folder / _name(kind, sysconfig.get_config_var("EXT_SUFFIX"), *identity)

    def pinned_place(self, name: str) -> Path:
        return self.place(name, (PINS / f"{name}.txt").read_bytes())

    def pinned_layer(self, name: str) -> Path:
        """Returns the layer of a file in `pins`, with the versions and hashes that ship."""
        layer = self.pinned_place(name)
        if is_offline() and not layer.is_dir():
            raise self.lack(f"the {name} packages")
        return self.layer(layer, PINS / f"{name}.txt", _PINNED)

    def lack(self, what: str) -> OSError:
        """Returns the error for something that would have to be downloaded."""
        return OSError(
            f"DJL is set to offline, and {self.folder} does not have {what}. Fill the cache with "
            "org.ndbridge.Prepare where there is a network."
        )

    def layer(
        self, layer: Path, file: Path, options: Sequence[str], install: Install = Installation.run
    ) -> Path:
        """Installs a requirements file as a layer, unless that is there, and returns the layer."""
        kind = layer.name.partition(f"-{sys.implementation.cache_tag}")[0]

        def fill(target: Path) -> None:
            _log.info("Installing the %s packages, once, into %s", kind, layer)
            pip = None if kind == "core" else self.pip
            self._fill_layer(
                target, Installation(file, options, target.with_name("v"), pip), install
            )

        return _create(layer, fill)

    def interpreter(self, *stack: Path) -> str:
        """Returns a Python that imports from ndbridge, the given layers and the core layer."""
        sites = [layer / layers.SITE for layer in (*stack, self.pinned_layer("core"))]
        paths = list(map(str, [_PACKAGE_PARENT, *sites]))
        folder = self.folder / _name("venv", self.base_python, sys.version, paths)
        if not folder.is_dir() and not os.access(self.folder, os.W_OK):
            folder = _private_folder() / folder.name
        return venv_python(_create(folder, lambda target: self._fill_venv(target, paths)))

    def _fill_layer(self, target: Path, job: Installation, install: Install) -> None:
        """What the installer chooses depends on the core alone. Other layers only lend files."""
        core = layers.packages_of(self.pinned_place("core"))
        others = (path for path in sorted(self.folder.iterdir()) if PARTIAL not in path.name)
        stored = [package for layer in others for package in layers.packages_of(layer)]
        by_wheel = {package.wheel: package for package in stored if package.wheel}
        by_digest = {package.digest: package for package in stored}
        installer.make_venv(self.base_python, job.venv)
        layers.stand_in(core, job.venv)
        wheels = install(job, {key: package.metadata for key, package in by_wheel.items()}) or {}
        packages = {name: by_wheel[key] for name, key in wheels.items() if key in by_wheel}
        for new in layers.installed_in(job.venv, wheels):
            packages[new.name] = dataclasses.replace(
                by_digest.get(new.digest, new), wheel=new.wheel
            )
        in_core = {package.digest for package in core}
        layers.assemble(target, [each for each in packages.values() if each.digest not in in_core])

    def _fill_venv(self, folder: Path, paths: list[str]) -> None:
        installer.make_venv(self.base_python, folder)
        # As code, because Python reads a plain path in this file in the locale's encoding.
        lines = "".join(f"import site; site.addsitedir({path!a})\n" for path in paths)
        (folder / layers.SITE / "ndbridge.pth").write_text(lines)
        (folder / _SETTINGS).write_text(json.dumps([str(self.folder), self.base_python]))
        # Now, because the cache may be read-only by the time a module is first imported.
        compileall.compile_dir(_PACKAGE_PARENT / "ndbridge", quiet=2)


@functools.cache
def current() -> Cache | None:
    """Returns the cache that this Python runs from, or None if the environment is the user's."""
    settings = Path(sys.prefix, _SETTINGS)
    if not settings.is_file():
        return None
    folder, base_python = json.loads(settings.read_text())
    return Cache(Path(folder), base_python)


def digest(*identity: object) -> str:
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]


def _name(kind: str, *identity: object) -> str:
    return f"{kind}-{sys.implementation.cache_tag}-{digest(*identity)}"


def _private_folder() -> Path:
    """Returns the same temporary folder each time, unless somebody else has taken its name."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    folder = Path(tempfile.gettempdir(), f"ndbridge-{user}")
    folder.mkdir(0o700, exist_ok=True)
    return folder if folder.lstat().st_uid == user else Path(tempfile.mkdtemp(prefix="ndbridge-"))


def _create(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Fills a folder under another name and then renames it, unless it is there."""
    usage.hold(folder)
    if folder.is_dir():
        return folder
    if any(folder.parent.glob(f"{folder.name}{PARTIAL}*")):
        _log.info("Waiting for any other process that is making %s", folder)
    try:
        with locked(f"{folder}.lock"):
            if not folder.is_dir():
                _fill_and_rename(folder, fill)
    except installer.UnsuitablePythonError:
        raise
    except OSError as error:
        raise OSError(f"cannot make {folder}: {error}") from None
    return folder


def _fill_and_rename(folder: Path, fill: Callable[[Path], None]) -> None:
    prefix = f"{folder.name}{PARTIAL}"
    for abandoned in folder.parent.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    # The name is new each time, as the installer of a process that was killed may still write.
    with tempfile.TemporaryDirectory("", prefix, folder.parent, True) as scratch:
        target = Path(scratch, "new")  # Unlike the scratch folder, other users can read it.
        target.mkdir()
        fill(target)
        target.rename(folder)
