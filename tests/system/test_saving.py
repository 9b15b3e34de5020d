"""Every save is whole or absent, and one that fails says so."""

import contextlib
import os
import resource
import signal
import subprocess

import numpy as np
import pytest

from ndbridge.array import files
from ndbridge.system.saving import Replacement
from support import djl, environment, python_command


@contextlib.contextmanager
def size_limit(nbytes):
    """Meanwhile, no file can grow past `nbytes`, as under `ulimit -f` or on a full disk."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (nbytes, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def network(java):
    with java("ai.djl.Model").newInstance("net", "NDBridge") as model:
        model.setBlock(java("org.ndbridge.programs.Training").network("mlp"))
        shape = djl.shape(1, 1000)
        model.getBlock().initialize(model.getNDManager(), djl.data_type("float32"), shape)
        yield model


@pytest.fixture(params=["json", "pdmodel"])
def tuned(java, paddle_models, request):
    with java("ai.djl.Model").newInstance("net", "NDBridge") as model:
        options = java("java.util.HashMap")({"trainParam": "true"})
        model.load(paddle_models / request.param / "dense", None, options)
        yield model


@pytest.mark.parametrize("epoch", [None, "3"], ids=["a new epoch", "the same epoch"])
@pytest.mark.parametrize("missing", [1, 30_000])
def test_a_checkpoint_that_does_not_fit_changes_nothing(java, network, tmp_path, epoch, missing):
    if epoch:
        network.setProperty("Epoch", epoch)
    network.save(tmp_path, "net")
    before = contents(tmp_path)
    with pytest.raises(java("java.io.IOException")), size_limit(len(*before.values()) - missing):
        network.save(tmp_path, "net")
    assert contents(tmp_path) == before
    assert str(network.getModelPath()) == str(tmp_path)


def test_checkpoints_are_named_as_djl_names_them(network, tmp_path):
    folder = tmp_path / "new" / "folder"
    for name in "net", None, "other":
        network.save(folder, name)
    network.setProperty("Epoch", "12")
    network.save(folder, "net")
    names = "net-0000 net-0001 net-0012 other-0000".split()
    assert sorted(contents(folder)) == [f"{name}.params" for name in names]


def test_paddle_files_that_do_not_fit_change_nothing(java, tuned, tmp_path):
    tuned.save(tmp_path, "net")
    before = contents(tmp_path)
    tuned.getBlock().getParameters().valueAt(0).getArray().addi(1)
    for content in before.values():
        with pytest.raises(java("java.io.IOException"), match="too large"):  # noqa: SIM117
            with size_limit(len(content) - 1):
                tuned.save(tmp_path, "net")
        assert contents(tmp_path) == before


def test_the_weights_are_written_as_paddle_writes_them(tuned, tmp_path):
    original = contents(type(tmp_path)(str(tuned.getModelPath())))
    tuned.save(tmp_path, "inference")
    assert contents(tmp_path).items() <= original.items()


@pytest.mark.parametrize("suffix", files.SUFFIXES)
@pytest.mark.parametrize("count", [10, 100_001])
def test_arrays_that_do_not_fit_change_nothing(tmp_path, suffix, count):
    path = tmp_path / f"out{suffix}"
    files.write(path, {"x": np.zeros(count)})
    before = contents(tmp_path)
    with pytest.raises(OSError, match="too large"), size_limit(path.stat().st_size - 1):
        files.write(path, {"x": np.ones(count)})
    assert contents(tmp_path) == before


def test_the_next_save_clears_up_after_a_killed_one_but_not_after_a_running_one(tmp_path):
    script = """
        import pathlib, sys
        from ndbridge.system.saving import Replacement
        with Replacement(pathlib.Path(sys.argv[1])) as new:
            new.draft.write_text("a part")
            print(flush=True)
            sys.stdin.read()
    """
    path, pipes = tmp_path / "x.npy", {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(python_command(script, path), env=environment(), **pipes) as saver:
        saver.stdout.readline()
        files.write(path, {"": np.ones(2)})
        assert len(contents(tmp_path)) == 2
        saver.send_signal(signal.SIGKILL)
    assert files.read(path)[""].tolist() == [1, 1]
    files.write(tmp_path / "y.npy", {"": np.ones(2)})
    assert sorted(contents(tmp_path)) == ["x.npy", "y.npy"]


def test_a_link_and_permissions_stay(tmp_path):
    real, link = tmp_path / "real.npy", tmp_path / "link.npy"
    real.touch(0o640)
    link.symlink_to(real)
    files.write(link, {"": np.ones(1)})
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert files.read(real)[""].tolist() == [1]


def test_only_a_regular_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="Not a regular file"):
        Replacement(tmp_path / "pipe")
