"""Runs the long steps of an installation, and logs their progress."""

import contextlib
import logging
import os
import queue
import re
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

_LINES_IN_ERROR = 15
_SECONDS_OF_SILENCE = 10
_DOWNLOADED = re.compile(r"Progress (\d+) of (\d+)")

_log = logging.getLogger("ndbridge.environment")


def run(
    command: Sequence[str], task: str, folder: Path | None = None, variables: Mapping[str, str] = {}
) -> list[str]:
    """Logs and returns the lines that a command prints. If it fails, raises with the last."""
    lines = []
    with subprocess.Popen(
        command,
        cwd=folder,
        env={**os.environ, **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        assert process.stdout is not None
        for line in _follow(process.stdout, task):
            _log.info("%s", line)
            lines.append(line)
    if process.returncode:
        headline = f"{task} failed with status {process.returncode}:"
        raise OSError("\n".join([headline, *lines[-_LINES_IN_ERROR:]]))
    return lines


def _follow(output: IO[str], task: str) -> Iterator[str]:
    """Yields the lines but pip's counts of bytes, and breaks each silence with the last count."""
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()

    def read() -> None:
        with contextlib.suppress(ValueError):  # The caller was interrupted, and has closed it.
            for line in output:
                lines.put(line)
        lines.put("")

    threading.Thread(target=read, name="ndbridge-installer", daemon=True).start()
    started_at = spoke_at = time.monotonic()
    share = ""
    while True:
        if (silence := time.monotonic() - spoke_at) >= _SECONDS_OF_SILENCE:
            spoke_at, silence = time.monotonic(), 0
            _log.info("Still %s, after %d s%s", task, spoke_at - started_at, share)
        try:
            if not (line := lines.get(timeout=_SECONDS_OF_SILENCE - silence)):
                return
        except queue.Empty:
            continue
        if count := _DOWNLOADED.fullmatch(line := line.rstrip()):
            share = f": {int(count[1]) / 1e6:.0f} of {int(count[2]) / 1e6:.0f} MB"
        elif line:
            spoke_at, share = time.monotonic(), ""
            yield line
