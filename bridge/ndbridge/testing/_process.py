"""Runs a process that may crash or hang, and tells how it ended."""

import contextlib
import ctypes
import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ndbridge.system.installation import native_library
from ndbridge.system.processes import ProcessTree, crash_name

NO_TRACKING = {
    "OPT_OUT_TRACKING": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
"""Without these, DJL and the libraries that engines start report their use."""

_FRAMES_FILE = "NDBRIDGE_FRAMES"
_GRACE_SECONDS = 5
_TAIL_CHARACTERS = 6000
_FRAMES = 12


@dataclass(frozen=True)
class Ending:
    """How a process ended, and what it left."""

    status: int
    timed_out: bool
    output: str
    java_log: str
    logged_frames: str

    @property
    def signal_name(self) -> str | None:
        """The signal that ended it. A JVM aborts after any, so its log knows best."""
        logged = re.search(r"^#\s+((?:SIG|EXCEPTION_)[A-Z_]+) ", self.java_log, re.MULTILINE)
        return logged[1] if logged else crash_name(self.status)

    @property
    def crashed(self) -> bool:
        """Whether it died of a signal or a JVM error, and not of the time limit."""
        return not self.timed_out and bool(crash_name(self.status) or self.java_log)

    @property
    def native_frames(self) -> str:
        """The native stack of the thread that crashed, with a line for each frame."""
        pattern = r"^(?:# Problematic frame:\n(.*)|Native frames:.*((?:\n.+)*))"
        in_java_log = re.findall(pattern, self.java_log, re.MULTILINE)
        return "\n".join(map("".join, in_java_log)) or self.logged_frames

    def describe(self) -> str:
        """Returns the cause, the stacks, and the useful part of the JVM's crash log."""
        if self.timed_out:
            cause = "hung, and was stopped at its time limit"
        elif self.crashed:
            cause = f"crashed with {self.signal_name or 'a fatal JVM error'}"
        else:
            cause = f"exited with status {self.status}"
        before, _, stack = self.output.partition("Fatal Python error")
        lines = stack.partition("\nExtension modules:")[0].splitlines()[1:]
        frames = self.logged_frames.splitlines() if self.crashed and not self.java_log else []
        sections = {
            "Python stack": "\n".join(x for x in lines if not re.search(r"/(_pytest|pluggy)/", x)),
            "JVM crash log": _excerpt(self.java_log),
            "Native frames": "\n".join(frames[:_FRAMES]),
            "Output": before.partition("#\n# A fatal error")[0][-_TAIL_CHARACTERS:],
        }
        shown = [
            f"--- {name} ---\n{text.strip()}" for name, text in sections.items() if text.strip()
        ]
        return "\n\n".join([f"The process {cause}.", *shown])


def run(
    command: Sequence[str], timeout: float, variables: Mapping[str, str], cwd: Path | None = None
) -> Ending:
    """Runs Python with `variables` added to its environment, and leaves no process behind."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as output:
        log, frames = Path(scratch) / "crash.log", Path(scratch) / "frames"
        environment = {
            **os.environ,
            **NO_TRACKING,
            "PYTHONFAULTHANDLER": "1",
            "PYTHONIOENCODING": "utf-8",
            "PYTHONUNBUFFERED": "1",
            **variables,
            _FRAMES_FILE: str(frames),
        }
        java_options = environment.get("JAVA_TOOL_OPTIONS", "")
        environment["JAVA_TOOL_OPTIONS"] = f"{java_options} {_java_options(log, environment)}"
        process = ProcessTree(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=environment,
            cwd=cwd,
        )
        try:
            process.forbid_core_dump()
            timed_out = not _ends_within(process, timeout)
            if timed_out and process.request_stacks():
                _ends_within(process, _GRACE_SECONDS)
        finally:
            process.kill_all()
        output.seek(0)
        text = output.read().decode(errors="replace").replace(os.linesep, "\n")
        text = re.sub(r"Picked up JAVA_TOOL_OPTIONS.*\n", "", text)
        logs = (x.read_text("utf-8", errors="replace") if x.exists() else "" for x in (log, frames))
        return Ending(process.returncode, timed_out, text, *logs)


def log_native_frames() -> None:
    """Has a process that `run` started log its frames at a crash, as only a JVM would."""
    ctypes.CDLL(native_library()).ndbridge_log_native_frames(os.fsencode(os.environ[_FRAMES_FILE]))


def _java_options(log: Path, environment: Mapping[str, str]) -> str:
    """As an agent, our library guards the buffers of a JVM that does not start the engine."""
    options = [f"-XX:ErrorFile={log}"]
    if environment.get("NDBRIDGE_GUARD", "0") not in ("", "0"):
        options.append(f"-agentpath:{native_library()}")
    return " ".join("'" + option.replace("'", "'\"'\"'") + "'" for option in options)


def _ends_within(process: ProcessTree, seconds: float) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def _excerpt(log: str) -> str:
    patterns = (
        r"#  (?:SIG|EXCEPTION_|Internal|fatal).*",
        r"# Problematic frame:\n.*",
        rf"(?:Native|Java) frames:.*(?:\n.+){{0,{_FRAMES}}}",
        r"siginfo:.*",
    )
    return "\n".join(re.findall("^(?:" + "|".join(patterns) + ")", log, re.MULTILINE))
