"""What a Python model gets from its requirements.txt."""

import logging
import os
import shutil
import sys
from pathlib import Path

import pytest

from ndbridge.environment import commands, extras, layers, requirements
from ndbridge.environment.requirements_file import layer_for
from support import output_of, python_command, run
from support.loads import answers
from support.newcomer import write_model, write_wheel

pytestmark = pytest.mark.slow


def versions(layer):
    return {package.name: package.version for package in layers.packages_of(layer)}


def module(layer, name="fruit"):
    return layer / layers.SITE / f"{name}.py"


def test_a_model_gets_what_it_gets_alone_and_a_package_is_stored_once(own, index, tmp_path):
    pypi = index.folder / "pypi"
    for wheel in ("fruit", "1.0"), ("fruit", "2.0"), ("basket", "7.0", "fruit<2", "numpy"):
        write_wheel(pypi, *wheel)
    old = write_model(tmp_path / "old", "basket", "fruit")
    new = write_model(tmp_path / "new", "fruit", "fruit")
    same = write_model(tmp_path / "same", "fruit==1.0", "fruit")
    assert answers(own, old, new, same) == ["[1, 1]", "[2, 0]", "[1, 1]"]
    assert sorted(index.downloads) == sorted(path.name for path in pypi.iterdir())
    assert versions(layer_for(own, old)) == {"basket": "7.0", "fruit": "1.0"}
    assert module(layer_for(own, old)).samefile(module(layer_for(own, same)))

    write_wheel(pypi, "fruit", "3.0")
    index.asked.clear()
    assert answers(own, new, old) == ["[2, 1]", "[1, 0]"]
    assert index.asked == []


def test_packages_clash_by_their_modules_too(own, index, tmp_path):
    def layer(name, file):
        write_wheel(index.folder / "pypi", name, "1.0", files={file: f"# {name}"})
        return layer_for(own, write_model(tmp_path / name, name, "os"))

    assert layers.clash([layer("eyes", "cv/__init__.py")], [layer("blind", "cv.py")]) == "cv"
    assert layers.clash([layer("a", "space/a.py")], [layer("b", "space/b/__init__.py")]) is None


def test_a_package_that_shared_a_file_with_another_is_not_lent(own, index, tmp_path):
    for name in "ab":
        write_wheel(index.folder / "pypi", name, "1.0", files={"cv.py": name})
    for at, text in enumerate(["a", "a\nb", "b"]):
        layer = layer_for(own, write_model(tmp_path / str(at), text, "os"))
    assert module(layer, "cv").read_text() == "b"


def test_another_numpy_or_protobuf_stays_out_of_the_process(own, index, tmp_path):
    write_wheel(index.folder / "pypi", "numpy", "1.0")
    write_wheel(index.folder / "pypi", "protobuf", "3.19.6")
    layer = layer_for(own, write_model(tmp_path / "a", "numpy<2", "numpy"))
    assert layers.clash([layer], [own.pinned_layer("core")]) == "numpy"
    assert extras.reserved_by(layer) is None
    assert answers(own, write_model(tmp_path / "b", "protobuf==3.19.6", "protobuf")) == ["[3, 0]"]


def test_a_change_to_anything_that_pip_reads_gives_the_new_code(own, index, tmp_path, monkeypatch):
    for major in "123":
        write_wheel(index.folder / "pypi", "fruit", f"{major}.0")
    model = write_model(tmp_path / "a model", '-r "my base.txt"\n', "fruit")
    base = model / "my base.txt"

    def major():
        return module(layer_for(own, model)).read_text().removeprefix("MAJOR = ")

    base.write_text("# A comment that ends in \\\nfruit==${V}")
    for version in "12":
        monkeypatch.setenv("V", version)
        assert major() == version
    first = layer_for(own, model)
    base.write_text("\ufeff\r\nfruit==2  # The same.\r\n", "utf-8")
    assert layer_for(own, model) == first

    wheels = tmp_path / "built elsewhere"
    for text in "45":
        wheel = write_wheel(wheels, "fruit", "1.0", files={"fruit.py": f"MAJOR = {text}"})
        base.write_text(f"fruit @ {wheel.as_uri()}")
        assert major() == text
    shutil.rmtree(wheels)  # As on a machine that got only the cache.
    assert major() == "5"


def test_a_project_beside_the_model_is_built_anew_only_when_it_changes(own, tmp_path):
    model = write_model(tmp_path / "model", "./project", "fruit")
    (project := model / "project").mkdir()
    (project / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    )
    (project / "backend.py").write_text(
        "import os, shutil\n"
        "def build_wheel(folder, *_, **__):\n"
        "    os.makedirs('build', exist_ok=True)\n"
        "    shutil.copy('data', f'build/{os.getpid()}')\n"
        "    return os.path.basename(shutil.copy('data', f'{folder}/fruit-1.0-py3-none-any.whl'))"
    )
    for text in "12":
        write_wheel(tmp_path, "fruit", "1.0", files={"fruit.py": text}).rename(project / "data")
        assert module(layer := layer_for(own, model)).read_text() == text
    assert layer_for(own, model) == layer


def test_settings_and_files_that_mislead_pip_do_not(own, index, tmp_path, monkeypatch):
    write_wheel(index.folder / "pypi", "fruit", "1.0")
    model = write_model(tmp_path / "model", "fruit", "fruit")
    for name in "types", "pip", "json":
        (model / f"{name}.py").write_text("raise SystemExit(9)")
    astray = tmp_path / "astray"
    (tmp_path / "pip.conf").write_text(f"[install]\ntarget = {astray}\nroot = {astray}")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    for name in "ROOT", "PREFIX", "TARGET", "PYTHON":
        monkeypatch.setenv(f"PIP_{name}", str(astray))
    for name in "DRY_RUN", "USER", "REQUIRE_VIRTUALENV":
        monkeypatch.setenv(f"PIP_{name}", "1")
    assert module(layer_for(own, model)).read_text() == "MAJOR = 1"
    assert not astray.exists()


def test_a_stored_package_does_not_pass_for_another_hash(own, index, tmp_path):
    write_wheel(index.folder / "pypi", "fruit", "1.0")
    layer_for(own, write_model(tmp_path / "a", "fruit", "fruit"))
    with pytest.raises(OSError, match="DO NOT MATCH THE HASHES"):
        layer_for(own, write_model(tmp_path / "b", f"fruit==1.0 --hash=sha256:{'0' * 64}", "fruit"))


def test_offline_only_a_models_own_wheels_are_installed(own, index, tmp_path, monkeypatch):
    remote = write_wheel(index.folder / "pypi", "lime", "1.0")
    monkeypatch.setenv("DJL_OFFLINE", "true")
    assert layer_for(own, write_model(tmp_path / "plain", "numpy>=2\npillow", "os")) is None
    model = write_model(tmp_path / "a model", "fruit", "fruit")
    for major in 1, 2:
        write_wheel(model / "requirements", "fruit", f"{major}.0", "numpy")
        assert module(layer_for(own, model)).read_text() == f"MAJOR = {major}"
    assert "--find-links" in requirements.advice(model)
    for text in "lime", f"{index.url}/pypi/{remote.name}":
        with pytest.raises(OSError, match=r"DJL is set to offline.*org\.ndbridge\.Prepare"):
            layer_for(own, write_model(tmp_path / "remote", text, "lime"))
    assert index.asked == []


def test_uv_gives_the_same(own, index, tmp_path, monkeypatch):
    write_wheel(index.folder / "pypi", "fruit", "1.0", "numpy")
    by_pip = layer_for(own, write_model(tmp_path / "a", "fruit", "fruit"))
    if not (uv := shutil.which("uv", path=Path(sys.executable).parent)):
        pytest.skip("`make test-installation` brings uv")
    monkeypatch.setenv("PATH", os.path.dirname(uv))
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{index.url}/pypi")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    by_uv = layer_for(own, write_model(tmp_path / "b", "fruit==1.0", "fruit"))
    assert versions(by_uv) == {"fruit": "1.0"}
    assert module(by_uv).samefile(module(by_pip))


def test_a_python_of_the_users_warns_once_of_what_it_lacks(tmp_path, caplog):
    assert (
        requirements.satisfy(write_model(tmp_path / "met", "numpy>=2\nx; os_name=='y'", "os"))
        is None
    )
    model = write_model(tmp_path / "model", "numpy<2\nfruit", "numpy")
    assert [requirements.satisfy(model) for _ in range(2)] == [None, None]
    (warning,) = caplog.messages
    assert "numpy<2, but has 2." in warning
    assert "fruit, which is missing" in warning


def test_a_silent_step_logs_how_far_it_is(monkeypatch, caplog):
    monkeypatch.setattr(commands, "_SECONDS_OF_SILENCE", 0.05)
    script = "import time; print('Progress 3000000 of 9000000', flush=True); time.sleep(1)"
    with caplog.at_level(logging.INFO):
        commands.run(python_command(script), "installing")
    assert all(line.startswith("Still installing, after") for line in caplog.messages)
    assert caplog.messages[-1].endswith(": 3 of 9 MB")


def test_setuptools_which_paddle_needs_still_imports_after_the_advice(tmp_path):
    script = """
        import pathlib, sys
        from ndbridge.environment import requirements
        requirements.satisfy(pathlib.Path(sys.argv[1]))
        assert "pip install" in requirements.advice(pathlib.Path(sys.argv[1]))
        import setuptools
    """
    output_of(run(*python_command(script, write_model(tmp_path / "model", "fruit", "fruit"))))
