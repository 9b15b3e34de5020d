"""Memory late in a long run, beside the same run's memory early on."""

import re
import tempfile
from pathlib import Path

from figures import Figure
from measure import java

from support import models

FLAGS = ("-XX:+DisableExplicitGC", "-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch")


def repeat(work: str, kind: object, count: int) -> Figure:
    output = java("bench.Endurance", kind, count, flags=FLAGS).output()
    if not re.search(r"(?m)^left 0$", output):
        raise AssertionError(f"{work} left memory alive: {output}")
    sizes = [int(size) / 2**20 for size in re.findall(r"resident (\d+)", output)]
    last, second = max(sizes[75:]), max(sizes[25:50])
    return Figure(f"{count:,} {work}, last quarter", last, "second quarter", second, 1.05, "MiB")


def measure(pattern: str) -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        dense = models.export_all(Path(scratch)) / "json" / "dense"
        runs = [
            ("predictions of a small model", dense, 200_000),
            ("exports of 1 MB", "exports", 20_000),
            ("LeNet steps", "steps", 2_000),
        ]
        return [repeat(*run) for run in runs if pattern in run[0]]
