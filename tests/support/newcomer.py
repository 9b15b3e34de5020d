"""A machine on which nobody has installed ndbridge, and packages for its models to require."""

import shlex
import shutil
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from ndbridge.system.installation import venv_python
from support import run


def settings(folder):
    """Returns the variables of a machine whose only program is a bare Python, with no cache yet."""
    venv.create(folder / "bare", symlinks=sys.platform != "win32")
    return {
        "PATH": Path(venv_python(folder / "bare")).parent,
        "DJL_CACHE_DIR": folder / "a cache",
        "NDBRIDGE_PYTHON": None,
        "VIRTUAL_ENV": None,
        "PYTHONPATH": None,
    }


def write_wheel(folder, name, version, *requires, files=None):
    """Writes a package whose module has its major version as `MAJOR`, or that has `files`."""
    folder.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    fields += [f"Requires-Dist: {requirement}" for requirement in requires]
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for file, text in (files or {f"{name}.py": f"MAJOR = {version.split('.')[0]}"}).items():
            wheel.writestr(file, text)
        wheel.writestr(f"{info}/METADATA", "\n".join(fields))
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any"
        )
        wheel.writestr(f"{info}/RECORD", "")
    return path


def write_model(folder, requirements, module, value="MAJOR", encoding="utf-8"):
    """Writes a model that answers with a value of a module, and 1 if it runs in Java's process."""
    folder.mkdir(exist_ok=True)
    (folder / "requirements.txt").write_bytes(requirements.encode(encoding))
    (folder / "model.py").write_text(
        f"import os, numpy, {module}\n"
        "def load(model_dir, options):\n"
        f"    return lambda pid: numpy.array([int({module}.{value}), pid == os.getpid()])\n"
    )
    return folder


def in_mount_namespace(mounts, command, **settings):
    """Runs a command after some `mount` commands, which no other process sees."""
    tools = {name: shutil.which(name) for name in ("unshare", "sh", "mount")}
    if not all(tools.values()) or run(tools["unshare"], "-rm", "true").returncode:
        pytest.skip("this machine has no mount namespaces")
    steps = [shlex.join([tools["mount"], *map(str, arguments)]) for arguments in mounts]
    script = " && ".join([*steps, 'exec "$@"'])
    return run(tools["unshare"], "-rm", tools["sh"], "-c", script, "sh", *command, **settings)
