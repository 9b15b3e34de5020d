"""`ndbridge audit`: starts the audit of the JUnit kit, whose jar the package carries."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ndbridge.jvm.hosting import classpath, runtime
from ndbridge.system.installation import LIBRARY_FOLDER, executable_name
from ndbridge.testing._process import NO_TRACKING

OUR_ENGINES = ("NDBridge", "PaddlePaddle")
_TROUBLE = 2


def kit_jar() -> str:
    """Returns the jar of the JUnit kit."""
    for jar in Path(LIBRARY_FOLDER, "kit").glob("*.jar"):
        return str(jar)
    raise FileNotFoundError(f"{LIBRARY_FOLDER} has no kit: install ndbridge again with pip")


def run(engine: str, entries: Sequence[str], output: Path, cases: Sequence[str]) -> int:
    """Prints the table. Returns 1 if there is a finding, and else 2 if the audit could not run."""
    try:
        # An engine that borrows ops from another must not be judged by ours.
        jars = [
            jar
            for jar in classpath.engine_jars()
            if engine in OUR_ENGINES or not Path(jar).name.startswith("ndbridge-")
        ]
        path = os.pathsep.join([*classpath.resolve(entries), kit_jar(), *jars])
        command = [str(_java()), "-cp", path, "org.ndbridge.junit.AuditCommand"]
        environment = {**NO_TRACKING, "NDBRIDGE_PYTHON": sys.executable, **os.environ}
        arguments = [engine, os.path.abspath(output), *cases]
        return subprocess.run([*command, *arguments], env=environment, check=False).returncode
    except (OSError, ValueError, NotImplementedError) as error:
        print(f"ndbridge: {error}", file=sys.stderr)
        return _TROUBLE


def _java() -> Path:
    """Returns the launcher of the Java that `start_jvm` would start."""
    home = Path(runtime.find_jvm()[0]).parents[2]  # From lib/server/libjvm.so.
    return home / "bin" / executable_name("java")
