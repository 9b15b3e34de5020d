"""Runs pip or uv, which find the package index through the user's own settings."""

import dataclasses
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from typing import TypeAlias

from ndbridge.environment import commands
from ndbridge.environment.offline import is_offline
from ndbridge.system.installation import venv_python

_SCRIPT = str(Path(__file__).resolve().with_name("within_pip.py"))
_UV_SETTINGS = ("UV_CONFIG_FILE", "UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL")
# These outrank the user's settings, which are meant for installing into an interpreter.
_SWITCHED_OFF = "DRY_RUN FORCE_REINSTALL IGNORE_INSTALLED NO_DEPS REQUIRE_VIRTUALENV UPGRADE USER"
_OVERRIDES = {
    **{f"PIP_{name}": "0" for name in _SWITCHED_OFF.split()},
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_NO_INPUT": "1",
    "PIP_PYTHON": "",
    "PIP_ROOT_USER_ACTION": "ignore",
    "PIP_TARGET": "",
    "UV_LINK_MODE": "hardlink",
}
_PIP_OPTIONS = ("--target=", "--no-warn-conflicts", "--no-warn-script-location")
_OFFLINE = {"PIP_CONFIG_FILE": os.devnull, "PIP_FIND_LINKS": "", "GIT_ALLOW_PROTOCOL": "file"}

Wheels: TypeAlias = dict[str, str | None]
"""The hashes of the wheels that an installer chose, by the packages' names, as far as it knows."""


class UnsuitablePythonError(OSError):
    """The engine cannot build on this Python, though it may on another."""


def pip_command(python: str, pip: Path, *arguments: str, is_isolated: bool = True) -> list[str]:
    """Returns the command for a function of within_pip.py. `pip` is the folder that has pip."""
    return [python, *["-I"] * is_isolated, "-X", "utf8", _SCRIPT, str(pip), *arguments]


def pips() -> list[Path]:
    """Returns the folders that have this Python's pip, and the wheels that it keeps for venv."""
    # Asking every finder for pip makes setuptools drop its distutils, without which Paddle fails.
    spec = PathFinder.find_spec("pip")
    installed = [Path(spec.origin).parents[1]] if spec and spec.origin else []
    bundled = Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
    folders = [bundled, Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or bundled)]
    return installed + [wheel for folder in folders for wheel in folder.glob("pip-*.whl")]


def make_venv(base_python: str, folder: Path) -> None:
    """Makes an empty virtual environment."""
    command = [base_python, "-I", "-m", "venv", "--without-pip", str(folder)]
    commands.run(command, "making a virtual environment")
    executable = Path(venv_python(folder))
    if not executable.exists():  # Some builds for Windows lack the launcher that venv copies.
        base = Path(base_python)
        for file in (base, *base.parent.glob("*.dll")):
            shutil.copy(file, executable.parent)


@dataclasses.dataclass(frozen=True)
class Installation:
    """One requirements file, on its way into a virtual environment that is thrown away."""

    file: Path
    options: Sequence[str]
    venv: Path
    """Temporary files go beside it."""
    pinned_pip: Path | None
    """The folder that has the engine's own pip, unless this is what installs that."""

    def run(self, stored: Mapping[str, Path], unless_it_needs: str = "") -> Wheels | None:
        """Installs the packages.

        `stored` maps the hashes of wheels to their METADATA files, and those are left out. The
        result is None, and nothing is installed, if the index is asked for `unless_it_needs`.
        """
        if (pip := self._choose_pip()) is None:
            return self._run_uv(unless_it_needs)
        for settings in Path(sys.base_prefix).glob("pip.*"):  # pip looks beside its Python too.
            shutil.copy(settings, self.venv)
        exchange = self.venv.with_name("wheels.json")
        if pip == self.pinned_pip:
            exchange.write_text(json.dumps({key: str(file) for key, file in stored.items()}))
            arguments = ["reuse", str(exchange), unless_it_needs, "install", "--progress-bar=raw"]
        else:
            exchange.write_text("{}")
            arguments = ["run", "install", "--progress-bar=off"]
        arguments += [*_PIP_OPTIONS, *["--no-index"] * is_offline()]
        self._run(pip_command(venv_python(self.venv), pip, *arguments))
        wheels: Wheels | None = json.loads(exchange.read_text())
        return wheels

    def _choose_pip(self) -> Path | None:
        """Chooses one tool and never falls back on the other, which may ask another index."""
        has_uv = shutil.which("uv") is not None
        if has_uv and not is_offline() and any(name in os.environ for name in _UV_SETTINGS):
            return None
        if self.pinned_pip is not None:
            # Where uv had to install the core, its settings are the ones that are known to work.
            by_uv = ("uv" in file.read_text() for file in self.pinned_pip.glob("pip-*/INSTALLER"))
            return None if has_uv and not is_offline() and any(by_uv) else self.pinned_pip
        for pip in pips():
            command = pip_command(venv_python(self.venv), pip, "run", "--version")
            if subprocess.run(command, capture_output=True).returncode == 0:
                return pip
        if not has_uv:
            raise UnsuitablePythonError(
                f"{sys.executable} has no pip (on Debian, python3-pip), and there is no uv on PATH"
            )
        return None

    def _run_uv(self, unless_it_needs: str) -> Wheels | None:
        """uv keeps what it has downloaded by itself."""
        command = ["uv", "pip", "install", "--python", venv_python(self.venv), "--color=never"]
        plan = self._run([*command, "--dry-run"]) if unless_it_needs else []
        if any(line.startswith(f" + {unless_it_needs}==") for line in plan):
            return None
        self._run([*command, "--compile-bytecode"])
        return {}

    def _run(self, command: Sequence[str]) -> list[str]:
        variables = {**_OVERRIDES, **(_OFFLINE if is_offline() else {})}
        variables |= {"PIP_PREFIX": str(self.venv), "PIP_ROOT": self.venv.anchor}
        variables["TMPDIR"] = str(self.venv.parent)
        command = [*command, *self.options, "-r", self.file.name]
        return commands.run(command, f"installing {self.file}", self.file.parent, variables)
