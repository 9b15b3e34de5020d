"""Tells a JVM how to start this Python. Java runs it as a script, so it imports no package."""

import os
import runpy
import sys
import sysconfig

LIBRARY_FOLDER = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "lib")
NATIVE_LIBRARY = os.path.join(LIBRARY_FOLDER, "libndbridge.so")


def find_libpython() -> str:
    """Returns the shared library of this interpreter."""
    version = sysconfig.get_config_var("LDVERSION")
    folders = [sysconfig.get_config_var("LIBDIR") or "", os.path.join(sys.base_prefix, "lib")]
    names = [sysconfig.get_config_var("INSTSONAME") or "", f"libpython{version}.so.1.0"]
    for path in (os.path.join(folder, name) for folder in folders for name in names):
        if ".so" in os.path.basename(path) and os.path.isfile(path):
            return path
    raise FileNotFoundError(
        f"it has no shared libpython in {folders[0]}. Install one (on Debian, libpython{version}), "
        "or use a Python that was built with --enable-shared."
    )


def _report() -> None:
    package = os.path.dirname(os.path.dirname(LIBRARY_FOLDER))
    version = runpy.run_path(os.path.join(package, "_version.py"))["__version__"]
    try:
        print("", version, NATIVE_LIBRARY, find_libpython(), sys.executable, "", sep="\0")
    except FileNotFoundError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _report()
