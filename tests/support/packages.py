"""Packages that tests fetch into build, apart from the environment and without dependencies."""

import sys
import tempfile
from pathlib import Path

import pytest

from support import ROOT, output_of, run


def fetch(name, *requirements):
    """Returns a folder that has the packages, and installs them the first time."""
    target = ROOT / "build" / name
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--only-binary=:all:"]
            pip += ["--ignore-requires-python", "--no-compile", "--target", Path(scratch, name)]
            output_of(run(*pip, *requirements, timeout=900))
            if not target.exists():  # Another process may have been faster.
                Path(scratch, name).rename(target)
    return target


def exporter_of(form):
    """Returns the folder of the Paddle that writes a format, or None for the installed one."""
    if form == "json":
        return None
    if sys.version_info >= (3, 13):
        pytest.skip("Paddle 2.6, which writes the .pdmodel, has no build past Python 3.12")
    return fetch("paddle2", "paddlepaddle==2.6.2", "astor", "decorator")


def toolkits():
    names = "paddleclas==2.6.0 paddleseg==2.8.0 paddledet==2.6.0 paddlenlp==2.8.1 easydict six"
    return fetch("toolkits", *names.split())
