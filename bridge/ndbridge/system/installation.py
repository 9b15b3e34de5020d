"""Where a Python installation keeps its files, and what ndbridge's library is called.

This file imports nothing of ndbridge, so a Python that lacks the package can run it.
"""

import os
import sys
import sysconfig


def _platform_name() -> str:
    if sys.platform == "win32":
        system, machine = "windows", sysconfig.get_platform().rpartition("-")[2]
    else:
        system, machine = sys.platform.replace("darwin", "macos"), os.uname().machine
        if "musl" in getattr(sys.implementation, "_multiarch", ""):
            system += "-musl"
    return f"{system}-{machine.replace('amd64', 'x86_64').replace('arm64', 'aarch64')}"


PLATFORM = _platform_name()
"""Such as linux-x86_64, linux-aarch64, windows-x86_64 or macos-aarch64."""

LIBRARY_FOLDER = os.path.join(
    os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "jvm", "lib"
)
NATIVE_FOLDER = os.path.join(LIBRARY_FOLDER, PLATFORM)
NATIVE_LIBRARY_NAME = {"win32": "ndbridge.dll", "darwin": "libndbridge.dylib"}.get(
    sys.platform, "libndbridge.so"
)


def native_library() -> str:
    """Returns the path of ndbridge's C library for this platform."""
    path = os.path.join(NATIVE_FOLDER, NATIVE_LIBRARY_NAME)
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise ImportError("ndbridge needs a Python that has the GIL, and this one is free-threaded")
    if not os.path.isfile(path):
        raise ImportError(
            f"this ndbridge has no library for {PLATFORM}. It is built for Linux with glibc on "
            "x86-64 and Arm, Windows on x86-64, and macOS on Arm. Install the wheel for this "
            "platform, or build ndbridge from source."
        )
    return path


def venv_python(folder: str | os.PathLike[str]) -> str:
    """Returns the executable of the virtual environment in `folder`."""
    if sys.platform == "win32":
        return os.path.join(folder, "Scripts", "python.exe")
    return os.path.join(folder, "bin", "python")


def executable_name(program: str) -> str:
    """Returns the file name of a program, such as `java`."""
    return f"{program}.exe" if sys.platform == "win32" else program


def find_libpython() -> str:
    """Returns the shared library of this interpreter."""
    candidates = _libpython_candidates()
    for path in candidates:
        if os.path.isfile(path):
            return path
    raise FileNotFoundError(
        f"it has no shared libpython in {os.path.dirname(candidates[0])}. Install one (on Debian, "
        f"libpython{_setting('LDVERSION')}), or use a Python that was built with --enable-shared."
    )


def _libpython_candidates() -> list[str]:
    if sys.platform == "win32":
        name = f"python{sys.version_info.major}{sys.version_info.minor}.dll"
        return [os.path.join(sys.base_prefix, name)]
    # A Python that was moved after its build still reports the folder that it was built for.
    folders = [_setting("LIBDIR"), os.path.join(sys.base_prefix, "lib"), sys.base_prefix]
    if sys.platform == "darwin":
        if framework := _setting("PYTHONFRAMEWORK"):
            return [os.path.join(sys.base_prefix, framework)]
        names = [f"libpython{_setting('LDVERSION')}.dylib"]
    else:
        names = [_setting("INSTSONAME"), f"libpython{_setting('LDVERSION')}.so.1.0"]
        names = [name for name in names if ".so" in name]
    return [os.path.join(folder, name) for folder in folders for name in names]


def _setting(name: str) -> str:
    return str(sysconfig.get_config_var(name) or "")
