"""The command that lists the cache and removes what is unused."""

import os
import shutil
import subprocess
import sys
import time

import pytest

from ndbridge.environment import layers, usage
from ndbridge.environment.requirements_file import layer_for
from support import output_of, run
from support.newcomer import write_model, write_wheel

pytestmark = pytest.mark.slow


def command(cache, *arguments):
    """Returns the state of each folder, by its name."""
    done = run(sys.executable, "-m", "ndbridge", "cache", *arguments, DJL_CACHE_DIR=cache.parent)
    *lines, _ = output_of(done).splitlines()
    return {line[30:].split()[0]: line[12:30].strip() for line in lines}


def let_go(own):
    for folder in [each for each in usage._held if each.parent == own.folder]:
        usage._held.pop(folder).close()


def test_what_no_model_or_process_needs_is_removed_and_nothing_else(own, index, tmp_path):
    write_wheel(index.folder / "pypi", "fruit", "1.0")
    kept, gone = (write_model(tmp_path / name, "fruit", "fruit") for name in ("kept", "gone"))
    replaced = layer_for(own, kept)
    assert layer_for(own, gone) == replaced
    layer = layer_for(own, write_model(kept, "fruit>0", "fruit"))
    shutil.rmtree(gone)
    moved = shutil.copytree(own.folder, tmp_path / "b" / "ndbridge", True, copy_function=os.link)
    (unfinished := own.folder / f"{layer.name}.partial-x").mkdir()
    (own.folder / "somebody's").mkdir()
    assert set(command(own.folder, "--clean", "0").values()) == {"in use"}

    let_go(own)
    assert command(moved)[replaced.name] == "used 0 days ago"
    states = command(own.folder)
    assert [name for name in states if states[name] == "unused"] == sorted(
        [replaced.name, unfinished.name]
    )
    assert replaced.is_dir()
    command(own.folder, "--clean")
    assert not replaced.exists()
    assert not unfinished.exists()
    assert (layer / layers.SITE / "fruit.py").read_text() == "MAJOR = 1"

    os.utime(usage.lease_file(layer), (time.time() - 31 * 24 * 3600,) * 2)
    assert command(own.folder, "--clean", "32")[layer.name] == "used 31 days ago"
    assert command(own.folder, "--clean")[layer.name] == "removed"


def test_a_python_that_java_started_keeps_what_it_runs_from(own):
    script = "import sys; from ndbridge.environment import start; start.join(sys.argv[1]); input(1)"
    python = own.interpreter()
    let_go(own)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([python, "-c", script, own.folder], **pipes) as process:
        process.stdout.read(1)
        assert list(command(own.folder, "--clean", "0").values()) == ["in use"] * 2
        process.communicate(b"\n")
    assert list(command(own.folder, "--clean", "0").values()) == ["removed"] * 2
