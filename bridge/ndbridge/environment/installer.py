"""Runs pip or uv, which find the package index through the user's own settings."""

import collections
import logging
import os
import shutil
import subprocess
import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path

_UV_SETTINGS = ("UV_CONFIG_FILE", "UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL")
_PIP_OPTIONS = ("--no-input", "--progress-bar=off", "--no-warn-conflicts")
# These outrank the user's settings, which are meant for installing into an interpreter.
_PIP_OVERRIDES = {
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_REQUIRE_VIRTUALENV": "0",
    "PIP_ROOT_USER_ACTION": "ignore",
    "PIP_USER": "0",
}
_LINES_IN_ERROR = 15

_log = logging.getLogger("ndbridge.environment")


class UnsuitablePythonError(OSError):
    """The engine cannot build on this Python, though it may on another."""


def install(python: str, requirements: Path, target: Path, options: Sequence[str]) -> None:
    """Installs a requirements file into a folder, with temporary files in that folder's parent."""
    command = [*_installer(python), *options, "--target", str(target), "-r", requirements.name]
    variables = {**_PIP_OVERRIDES, "TMPDIR": str(target.parent)}
    run(command, f"installing {requirements}", requirements.parent, variables)


def run(command: Sequence[str], task: str, folder: Path, variables: Mapping[str, str]) -> None:
    """Logs what a command prints. If it fails, raises with the last of that."""
    last_lines: collections.deque[str] = collections.deque(maxlen=_LINES_IN_ERROR)
    with subprocess.Popen(
        command,
        cwd=folder,
        env={**os.environ, **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        for line in filter(None, map(str.rstrip, process.stdout or ())):
            _log.info("%s", line)
            last_lines.append(line)
    if process.returncode:
        raise OSError("\n".join([f"{task} failed with status {process.returncode}:", *last_lines]))


def _installer(python: str) -> list[str]:
    """Chooses one tool and never falls back on the other, which may ask another index."""
    uv = shutil.which("uv")
    if not (uv and any(name in os.environ for name in _UV_SETTINGS)):
        for pip in (["-m", "pip"], *([str(wheel / "pip")] for wheel in _pip_wheels())):
            command = [python, "-E", "-X", "utf8", *pip]
            if subprocess.run([*command, "--version"], capture_output=True).returncode == 0:
                return [*command, "install", *_PIP_OPTIONS]
    if uv is None:
        raise UnsuitablePythonError(
            f"{python} has no pip (on Debian, python3-pip), and there is no uv on PATH"
        )
    return [uv, "pip", "install", "--python", python, "--compile-bytecode"]


def _pip_wheels() -> list[Path]:
    """Returns the copies of pip that Python keeps for new virtual environments. Each runs as is."""
    bundled = Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
    folders = [bundled, Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or bundled)]
    return [wheel for folder in folders for wheel in folder.glob("pip-*.whl")]
