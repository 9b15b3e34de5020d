"""These tests need torch, and so run in the environment that make/hub.mk makes for it."""

import importlib.util
import os

import pytest

import ndbridge
from support import STAGED

collect_ignore_glob = [] if importlib.util.find_spec("torch") else ["*.py"]


@pytest.fixture(scope="session", autouse=True)
def java():
    """Has DJL's translators for Hugging Face models, and not its PyTorch engine."""
    import jpype

    ndbridge.start_jvm([STAGED / "neighbours" / "tokenizers-0.36.0.jar"])
    return jpype.JClass


@pytest.fixture
def large():
    if not os.environ.get("TEST_LARGE_MODELS"):
        pytest.skip("`make test-hub` runs it")
