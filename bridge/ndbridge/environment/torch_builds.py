"""Chooses a build of torch. PyPI's brings gigabytes of CUDA on Linux, and has none on Windows.

PyTorch's own index has the others. Only its pages for torch's packages are used, and only once
torch is known to be needed.
"""

import dataclasses
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

from ndbridge.environment import cache, installer
from ndbridge.environment.installer import Installation, Wheels
from ndbridge.environment.offline import is_offline

_SETTING = "NDBRIDGE_TORCH_INDEX"
_INDEX = "https://download.pytorch.org/whl"
_PACKAGES = ("torch", "torchaudio", "torchvision")
_CUDA = "cu132"
"""The CUDA of the torch that is pinned."""
_PROBE = ("index", "versions", "torch", "--no-index", "--retries=1", "--timeout=10")

_log = logging.getLogger("ndbridge.environment")


def install(
    own: cache.Cache, job: Installation, stored: dict[str, Path], gpu: bool
) -> Wheels | None:
    """Installs a model's requirements. Its code may choose a GPU itself, if the machine has one."""
    build = _build(gpu or shutil.which("nvidia-smi") is not None)
    if build is None or is_offline():
        return job.run(stored)
    if (wheels := job.run(stored, unless_it_needs="torch")) is not None:
        return wheels
    return dataclasses.replace(job, options=[*job.options, *_links(own, build)]).run(stored)


def places(own: cache.Cache, gpu: bool) -> list[Path]:
    """Returns where the layers of the pinned torch that would serve are, the best first."""
    on_pypi = own.pinned_place("torch")
    cpu, cuda = (
        own.place(f"torch-{build}", on_pypi.name) if build else on_pypi
        for build in (_build(False), _build(True))
    )
    return [cuda] if gpu else [cpu, cuda]


def pinned_layer(own: cache.Cache, gpu: bool) -> Path:
    """Returns a layer with the pinned torch. No second build is fetched if the first will do."""
    layer, *_ = found = places(own, gpu)
    made, build = [each for each in found if each.is_dir()], _build(gpu)
    if made:
        return own.layer(made[0], cache.PINS / "torch.txt", ())
    if is_offline():
        raise own.lack(f"torch{' for a GPU' * gpu}")
    if build is None or not (links := _links(own, build)):
        return own.pinned_layer("torch")
    options = ["--no-index", "--no-deps", "--only-binary=:all:", *links]
    return own.layer(layer, cache.PINS / "torch-versions.txt", options)


def _build(gpu: bool) -> str | None:
    """Returns the name of the build on PyTorch's index, or None where PyPI's is the right one."""
    return {("linux", False): "cpu", ("win32", True): _CUDA}.get((sys.platform, gpu))


def _links(own: cache.Cache, build: str) -> list[str]:
    """Returns the installer's options that offer a build, or none if it cannot be had."""
    index = os.environ.get(_SETTING) or ("off" if os.environ.get("PIP_NO_INDEX") else _INDEX)
    if index == "off":
        return []
    links = [f"--find-links={index.rstrip('/')}/{build}/{name}/" for name in _PACKAGES]
    _log.info("Looking for the %s build of torch", build)
    command = installer.pip_command(own.interpreter(), own.pip, "run", *_PROBE, links[0])
    variables = {**os.environ, "PIP_QUIET": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    done = subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
    if f"+{build}".encode() in done.stdout:
        return links
    _log.warning(
        "The %s build of torch cannot be had from PyTorch's index, so PyPI's is installed, which "
        "%s. %s names a mirror of %s.",
        build,
        "brings several GB of CUDA" if build == "cpu" else "cannot use a GPU",
        _SETTING,
        _INDEX,
    )
    return []
