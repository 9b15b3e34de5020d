"""Builds of the examples, and the servers that run them."""

import contextlib
import os
import shutil
import signal
import subprocess
import time

from support import ROOT, environment, output_of, run

GRADLE = ["sh", ROOT / "scripts" / "gradle", "--quiet"]


def builder(scratch):
    """Publishes the jar to a scratch repository, and returns a function that builds an example."""
    repository = f"-Dmaven.repo.local={scratch / 'maven'}"
    output_of(run(*GRADLE, repository, "publishToMavenLocal"))

    def build(name, *arguments):
        ignored = shutil.ignore_patterns("build", ".gradle")
        folder = shutil.copytree(ROOT / "examples" / name, scratch / name, ignore=ignored)
        output_of(run(*GRADLE, repository, "-p", folder, *arguments, timeout=900))
        return folder / "build"

    return build


@contextlib.contextmanager
def started(log, *command, **variables):
    with log.open("w") as file:
        options = {"stdout": file, "stderr": file, "cwd": log.parent, "start_new_session": True}
        process = subprocess.Popen(list(map(str, command)), env=environment(**variables), **options)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for(find, process, log, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert process.poll() is None, log.read_text()[-4000:]
        assert time.monotonic() < deadline, log.read_text()[-4000:]
        time.sleep(0.02)
    return found
