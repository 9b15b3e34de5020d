import pytest

import ndbridge
from support import models


@pytest.fixture(scope="session")
def newest():
    return models.fetch_newest_ocr()


@pytest.fixture(scope="package")
def ocr(java, newest):
    """PP-OCRv6, as a Python script has it."""
    with ndbridge.load_model(newest) as model:
        yield model
