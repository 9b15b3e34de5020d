"""The folders of the engine's own environment. Each appears whole or not at all, and never changes.

A *layer* holds what one requirements file installs. It is named by the hash of that file, and holds
no path of this machine, so a cache can be moved. A virtual environment only names a Python and some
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

from ndbridge.environment import installer
from ndbridge.system.files import locked
from ndbridge.system.installation import venv_python

_PACKAGE_PARENT = Path(__file__).resolve().parents[2]
_PINS = Path(__file__).resolve().with_name("pins")
_PINNED = ("--require-hashes", "--no-deps", "--only-binary=:all:")
_SETTINGS = "ndbridge.json"
NO_INDEX = "--no-index"

_log = logging.getLogger("ndbridge.environment")


@dataclasses.dataclass(frozen=True)
class Cache:
    """A cache folder, and the Python whose version its layers are for. That Python is only read."""

    folder: Path
    base_python: str

    def pinned_layer(self, name: str) -> Path:
        """Returns the layer `core`, `onnx` or `paddle`, of the versions and hashes that ship."""
        pins = _PINS / f"{name}.txt"
        return self.layer(name, pins, pins.read_bytes(), _PINNED)

    def layer(
        self, name: str, requirements: Path, identity: bytes, options: Sequence[str] = ()
    ) -> Path:
        """Returns the layer that `identity` stands for, and installs it the first time."""
        layer = self.folder / _name(name, sysconfig.get_config_var("EXT_SUFFIX"), identity)
        if not layer.is_dir() and is_offline() and NO_INDEX not in options:
            raise OSError(
                f"DJL is set to offline, and {self.folder} does not have what {requirements} "
                "lists. Fill the cache with org.ndbridge.Prepare where there is a network."
            )

        def fill(target: Path) -> None:
            _log.info("Installing the %s packages, once, into %s", name, layer)
            installer.install(self.base_python, requirements, target, options)

        return _create(layer, fill)

    def interpreter(self, *layers: Path) -> str:
        """Returns a Python that imports from ndbridge, the given layers and the core layer."""
        paths = list(map(str, [_PACKAGE_PARENT, *layers, self.pinned_layer("core")]))
        folder = self.folder / _name("venv", self.base_python, sys.version, paths)
        if not folder.is_dir() and not os.access(self.folder, os.W_OK):
            folder = Path(tempfile.mkdtemp(prefix="ndbridge-"), "venv")
        return venv_python(_create(folder, lambda target: self._fill_venv(target, paths)))

    def _fill_venv(self, folder: Path, paths: list[str]) -> None:
        command = [self.base_python, "-I", "-m", "venv", "--without-pip", str(folder)]
        installer.run(command, "making a virtual environment", folder, {})
        executable = Path(venv_python(folder))
        if not executable.exists():  # Some builds for Windows lack the launcher that venv copies.
            base = Path(self.base_python)
            for file in (base, *base.parent.glob("*.dll")):
                shutil.copy(file, executable.parent)
        # As code, because Python reads a plain path in this file in the locale's encoding.
        lines = "".join(f"import site; site.addsitedir({path!a})\n" for path in paths)
        (next(folder.rglob("site-packages")) / "ndbridge.pth").write_text(lines)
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


def is_offline() -> bool:
    """Tells whether DJL is set to use no network."""
    return os.environ.get("DJL_OFFLINE", "").lower() == "true"


def _name(kind: str, *identity: object) -> str:
    digest = hashlib.sha256(ascii(identity).encode()).hexdigest()
    return f"{kind}-{sys.implementation.cache_tag}-{digest[:16]}"


def _create(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Fills a folder under another name and then renames it, unless it is there."""
    if folder.is_dir():
        return folder
    try:
        with locked(folder.with_suffix(".lock")):
            if not folder.is_dir():
                _fill_and_rename(folder, fill)
    except installer.UnsuitablePythonError:
        raise
    except OSError as error:
        raise OSError(f"cannot make {folder}: {error}") from None
    return folder


def _fill_and_rename(folder: Path, fill: Callable[[Path], None]) -> None:
    prefix = f"{folder.name}.partial-"
    for abandoned in folder.parent.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    # The name is new each time, as the installer of a process that was killed may still write.
    with tempfile.TemporaryDirectory("", prefix, folder.parent, True) as scratch:
        target = Path(scratch, "new")  # Unlike the scratch folder, other users can read it.
        target.mkdir()
        fill(target)
        target.rename(folder)
