"""The operating-system layer. These tests run unchanged on every platform."""

import ctypes
import os
import runpy
import subprocess
import sys
import sysconfig
import textwrap
import threading
import venv
from types import SimpleNamespace

import pytest

from ndbridge.system import files, installation, memory, processes, workers

FAULTS = ("SIGSEGV", "SIGBUS", "EXCEPTION_ACCESS_VIOLATION")


def python(script, *args):
    return [sys.executable, "-c", textwrap.dedent(script), *map(str, args)]


def test_revoked_pages_fault_and_the_crash_has_a_name():
    script = """
        import ctypes, sys
        from ndbridge.system.memory import Pages
        pages = Pages(5000)
        last = ctypes.c_char.from_address(pages.address + 4999)
        print(last.value, flush=True)
        pages.revoke()
        last.value
    """
    with processes.ProcessTree(python(script), stdout=subprocess.PIPE) as process:
        process.forbid_core_dump()
        assert process.stdout.read().startswith(b"b'\\x00'")
    assert processes.crash_name(process.returncode) in FAULTS
    assert processes.crash_name(0) is processes.crash_name(3) is None


def test_pages_count_as_resident_until_they_are_revoked():
    pages = memory.Pages(64 << 20)
    ctypes.memset(pages.address, 1, pages.nbytes)
    before = memory.resident_bytes()
    pages.revoke()
    memory.trim_heap()
    assert before - memory.resident_bytes() > 48 << 20
    with pytest.raises(MemoryError, match="cannot allocate"):
        memory.Pages(1 << 60)


def test_a_lock_is_held_until_its_holder_dies(tmp_path):
    script = """
        import sys, time
        from ndbridge.system.files import locked
        with locked(sys.argv[1]):
            print(flush=True)
            time.sleep(300)
    """
    path, taken = tmp_path / "锁 file", threading.Event()

    def take():
        with files.locked(path):
            taken.set()

    with processes.ProcessTree(python(script, path), stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        threading.Thread(target=take, daemon=True).start()
        was_taken = taken.wait(0.3)
        holder.kill_all()
    assert not was_taken
    assert taken.wait(60)


@pytest.mark.parametrize("name", ["模型 一", "模型 \u05d0"])
def test_c_opens_a_narrow_path(tmp_path, name):
    (tmp_path / name).mkdir()
    libc = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    libc.fopen.restype = ctypes.c_void_p
    file = libc.fopen(files.narrow_path(tmp_path / name / "model.json"), b"w")
    assert file
    libc.fclose(ctypes.c_void_p(file))
    assert os.listdir(tmp_path / name) == ["model.json"]


def test_killing_a_tree_kills_the_grandchild():
    script = """
        import subprocess, sys
        subprocess.run([sys.executable, "-uc", "import time; print(); time.sleep(300)"])
    """
    with processes.ProcessTree(python(script), stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.kill_all()
        process.communicate(timeout=60)  # The pipe ends once no process has it.


def test_a_worker_shares_a_pipe_and_memory_with_its_parent():
    script = """
        from ndbridge.system import workers
        _, (connection, memory) = workers.attach()
        size = connection.recv()
        memory.seek(0)
        connection.send(memory.read(size).upper())
    """
    worker = workers.Worker(python(script), links=2)
    connection, shared = worker.endpoints[1]
    connection.send(shared.write(b"two\nlines\x1a"))
    assert connection.recv() == b"TWO\nLINES\x1a"
    with pytest.raises((EOFError, ConnectionError)):
        connection.recv()
    worker.close()


def test_a_worker_that_holds_the_gil_dies_with_its_parent():
    child = """if True:
        from ndbridge.system import workers
        (endpoint,) = workers.attach()
        endpoint.connection.send("ready")
        sum(range(1 << 34))
    """
    script = """
        import os, sys
        from ndbridge.system import workers
        worker = workers.Worker([sys.executable, "-c", sys.argv[1]])
        print(worker.endpoints[0].connection.recv(), flush=True)
        os._exit(0)
    """
    done = subprocess.run(python(script, child), stdout=subprocess.PIPE, timeout=60)
    assert done.stdout.strip() == b"ready"


def test_the_installation_is_found(tmp_path):
    venv.create(tmp_path)
    assert os.path.isfile(installation.venv_python(tmp_path))
    assert hasattr(ctypes.CDLL(installation.find_libpython()), "Py_Initialize")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no uname")
@pytest.mark.parametrize(
    ("system", "machine", "multiarch", "name"),
    [
        ("darwin", "x86_64", "darwin", "macos-x86_64"),
        ("linux", "x86_64", "x86_64-linux-musl", "linux-musl-x86_64"),
        ("linux", "riscv64", "riscv64-linux-gnu", "linux-riscv64"),
    ],
)
def test_an_unknown_platform_is_named(monkeypatch, system, machine, multiarch, name):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        patch.setattr(sys.implementation, "_multiarch", multiarch, raising=False)
        patch.setattr(os, "uname", lambda: SimpleNamespace(machine=machine))
        elsewhere = runpy.run_path(installation.__file__)
    with pytest.raises(ImportError, match=f"no library for {name}[.]"):
        elsewhere["native_library"]()


def test_a_free_threaded_python_is_refused(monkeypatch):
    monkeypatch.setitem(sysconfig.get_config_vars(), "Py_GIL_DISABLED", 1)
    with pytest.raises(ImportError, match="free-threaded"):
        installation.native_library()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has control groups")
@pytest.mark.parametrize(
    ("contents", "most"),
    [
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, contents, most):
    (tmp_path / "cpu").mkdir()
    for name, text in contents.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(processes, "_CONTROL_GROUPS", tmp_path)
    assert processes.usable_cores() == (most or len(os.sched_getaffinity(0)))
