"""Commands as a user would type them."""

import shlex
import subprocess
import sys
from collections.abc import Sequence


def quote(command: Sequence[str]) -> str:
    """Returns a command's words as one line for this system's shell."""
    return subprocess.list2cmdline(command) if sys.platform == "win32" else shlex.join(command)
