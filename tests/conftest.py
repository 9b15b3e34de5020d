"""One JVM for the tests that need no process of their own. It has DJL 0.36 and PyTorch."""

import os

os.environ["OPT_OUT_TRACKING"] = "true"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import pytest

import ndbridge
from support import PYTORCH_JARS, STAGED, models

pytest_plugins = ["pytester"]


@pytest.fixture(scope="session")
def java():
    import jpype

    ndbridge.start_jvm([PYTORCH_JARS, STAGED / "classes"], ["-Dai.djl.offline=true"])
    return jpype.JClass


@pytest.fixture
def jmanager(java):
    with java("ai.djl.ndarray.NDManager").newBaseManager("NDBridge") as manager:
        yield manager


@pytest.fixture
def torch_manager(java):
    with java("ai.djl.ndarray.NDManager").newBaseManager("PyTorch") as manager:
        yield manager


@pytest.fixture
def manager():
    with ndbridge.NDManager() as manager:
        yield manager


@pytest.fixture(scope="session")
def paddle_models(tmp_path_factory):
    """Small models in both of Paddle's formats, as `<format>/<name>/inference.*`."""
    return models.export_all(tmp_path_factory.mktemp("paddle"))


@pytest.fixture(scope="session")
def ocr_models():
    return models.fetch_ocr()


@pytest.fixture(params=["json", "pdmodel"])
def zoo(request, paddle_models):
    return paddle_models / request.param
