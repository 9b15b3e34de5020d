"""Which code Prepare runs. installation.py has it fetch real weights."""

import json

import pytest

from ndbridge.environment import cache, requirements
from ndbridge.models import preparing
from support.newcomer import write_model, write_wheel

pytestmark = pytest.mark.slow


@pytest.mark.slow
def test_only_a_plain_python_model_that_has_the_hubs_client_is_loaded(
    own, index, tmp_path, monkeypatch
):
    write_wheel(index.folder / "pypi", "huggingface_hub", "1.0")
    monkeypatch.setattr(cache, "current", lambda: own)
    needed = []
    monkeypatch.setattr(requirements, "need", lambda extra, *_, **__: needed.append(extra))
    plain = write_model(tmp_path / "plain", "numpy", "os")
    reader, downloaded = (write_model(tmp_path / x, "huggingface_hub", "os") for x in "ab")
    (downloaded / "config.json").write_text(json.dumps({"model_type": "bert"}))
    (downloaded / "model.safetensors").touch()
    for folder in plain, reader, downloaded:
        with (folder / "model.py").open("a") as code:
            code.write("open(__file__ + '.ran', 'w')")
    preparing.main(*map(str, [plain, reader, downloaded]))
    assert [file.parent for file in tmp_path.glob("*/*.ran")] == [reader]
    assert needed == []
