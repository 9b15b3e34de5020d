"""The soak test: `make soak JDKS="/path/to/jdk17 /path/to/jdk25"`. It is not part of CI."""

import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from support import JAVA, java_command, models, run

OPS, PREDICTIONS, THREADS = 10_000_000, 100_000, 10_000
# The heap is fixed and touched, and direct buffers are capped, so that growth is not the JVM's.
FLAGS = ["-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch", "-XX:MaxDirectMemorySize=64m"]


def soak(java, collector, model):
    flags = [*FLAGS, f"-XX:+Use{collector}"]
    command = java_command("Soak", model, OPS, PREDICTIONS, THREADS, flags=flags, java=java)
    start = time.monotonic()
    done = run(*command, timeout=1800)
    version = re.search(r'version "(\d+)', run(java, "-version").stderr)[1]
    if done.returncode:
        print(f"| {version} | {collector} | FAILED |\n{done.stdout}{done.stderr}")
        return False
    resident = [int(n) / 2**20 for n in re.findall(r"resident (\d+)", done.stdout)]
    # The first quarter is the warm-up.
    warm, end = statistics.median(resident[5:10]), statistics.median(resident[15:])
    left = sum(
        map(int, re.findall(r"(?:owned_bytes|borrowed_bytes|live_arrays)=(\d+)", done.stdout))
    )
    seconds = time.monotonic() - start
    sizes = f"{warm:.0f} | {end:.0f} ({end / warm - 1:+.1%})"
    print(f"| {version} | {collector} | {sizes} | {left} | {seconds:.0f} |", flush=True)
    return end <= 1.05 * warm and not left


if __name__ == "__main__":
    print(
        "| JDK | Collector | MiB after warm-up | MiB at the end | Left alive | Seconds |\n"
        + "|---" * 6
        + "|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        zoo = models.export_all(Path(scratch))
        javas = [f"{home}/bin/java" for home in sys.argv[1:]] or [JAVA]
        runs = [("G1GC", zoo / "json" / "dense"), ("ZGC", zoo / "pdmodel" / "dense")]
        passed = [soak(java, *setting) for java in javas for setting in runs]
    sys.exit(not all(passed))
