"""A cache that has the core packages, and an index that has only what a test puts there."""

import os
import shutil
import sys

import pytest

from ndbridge.environment import cache
from support.index import serving

BASE_PYTHON = os.path.realpath(sys._base_executable)


@pytest.fixture(scope="session")
def core(tmp_path_factory):
    return cache.Cache(tmp_path_factory.mktemp("core"), BASE_PYTHON).pinned_layer("core")


@pytest.fixture
def own(core, tmp_path, index):
    folder = tmp_path / "a cache" / "ndbridge"
    shutil.copytree(core, folder / core.name, copy_function=os.link)
    return cache.Cache(folder, BASE_PYTHON)


@pytest.fixture
def index(core, tmp_path, monkeypatch):
    with serving(tmp_path / "index") as index:
        for name, value in index.settings().items():
            monkeypatch.setenv(name, value)
        yield index
