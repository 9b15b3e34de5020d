"""The packages that a model brings in its folder `requirements`."""

import sys

from ndbridge.environment import cache, requirements
from support import output_of, python_command, run
from support.newcomer import write_model, write_wheel


def test_they_are_installed_offline_and_anew_when_they_change(tmp_path, monkeypatch):
    monkeypatch.setenv("DJL_OFFLINE", "true")
    own = cache.Cache(tmp_path / "cache", sys.executable)
    own.folder.mkdir()
    model = write_model(tmp_path / "a model", "fruit", "fruit")
    for major in 1, 2:
        write_wheel(model / "requirements", "fruit", f"{major}.0")
        assert (requirements.model_layer(own, model) / "fruit.py").read_text() == f"MAJOR = {major}"
    assert "--find-links" in requirements.advice(model)


def test_setuptools_which_paddle_needs_still_imports_after_the_advice(tmp_path):
    script = """
        import pathlib, sys
        from ndbridge.environment import requirements
        assert "pip install" in requirements.advice(pathlib.Path(sys.argv[1]))
        import setuptools
    """
    output_of(run(*python_command(script, write_model(tmp_path / "model", "fruit", "fruit"))))
